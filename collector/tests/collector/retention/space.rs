use std::cell::Cell;
use std::collections::HashSet;

use hooktrail::sql;
use hooktrail_tests::{Collector, Device, Engine, on_both_engines};

use super::support::*;

on_both_engines!(the_cap_takes_the_oldest_but_not_what_is_held);

/// Text that does not compress away.
fn noise(bytes: usize) -> String {
    let mut noise = vec![0; bytes / 2];
    hooktrail::base::random::fill(&mut noise);
    hex::encode(noise)
}

async fn upload(device: &Device, batch: &[u8]) {
    assert!(device.upload(batch.to_vec()).send().await.unwrap().status().is_success());
}

async fn the_cap_takes_the_oldest_but_not_what_is_held(engine: Engine) {
    let collector = Collector::start(engine).await;
    collector.await_first_signatures().await;
    let device = collector.device("ana", "laptop").await;
    let mut batches = Vec::new();
    for session in (0..30).map(|number| format!("s{number}")) {
        let calls: Vec<_> = (0..10).flat_map(|_| call(&session, "Bash", &noise(8_000))).collect();
        batches.push(device.batch(&calls));
        upload(&device, batches.last().unwrap()).await;
        succeeds(&collector, &["checkpoint", "create"]);
    }
    succeeds(&collector, &["hold", "add", "session", "s0", "--reason", "case 7"]);
    collector.await_followers().await;
    collector.set_config("[storage]\nmax_size = '3MB'");
    assert!(
        succeeds(&collector, &["retention", "run", "--dry-run"]).contains("over storage.max_size")
    );
    let report = succeeds(&collector, &["retention", "run"]);
    assert!(report.contains("went for storage.max_size") && !report.contains("still"), "{report}");
    for (session, calls) in [("s0", 10), ("s1", 0), ("s29", 10)] {
        assert_eq!(summaries(&collector, &format!("session:{session}")).await.len(), calls);
    }
    assert!(succeeds(&collector, &["retention", "run"]).contains("Removed 0 records"));
    assert_eq!(number(&collector, "SELECT COUNT(*) FROM bridges").await, 1);

    // Its row in the chain has gone too, behind the bridge.
    upload(&device, &batches[1]).await;
    collector.settle().await;
    assert!(summaries(&collector, "session:s1").await.is_empty());

    succeeds(&collector, &["verify"]);
    succeeds(&collector, &["rebuild"]);
    assert_eq!(number(&collector, "SELECT received FROM device_totals").await, 600);

    change(&collector, sql!("UPDATE bridges SET first_record = first_record - 1")).await;
    fails(&collector, &["verify"], "a bridge that has no valid signature");
}

/// Interleaved with records that stay, so that rows move between pages before they go.
#[tokio::test]
async fn removed_text_leaves_the_files_of_a_running_collector_and_its_space_is_reused() {
    let collector = Collector::start(Engine::Sqlite).await;
    let device = collector.device("ana", "laptop").await;
    let send = async |tools: &[&str]| {
        for batch in 0..8 {
            let call = |index: usize| {
                let tool = tools[index % tools.len()];
                let size = [20, 300, 90, 1_200, 40, 600, 20_000][index % 7] >> (index % 5);
                call(&format!("s{batch}"), tool, &format!("secret-of-{tool} {}", noise(size)))
            };
            let (before, after): (Vec<_>, Vec<_>) =
                (0..150).map(call).map(|both| (both[0].clone(), both[1].clone())).unzip();
            device.send(&before).await;
            collector.settle().await;
            device.send(&after).await;
        }
        age(&collector).await;
    };
    send(&["Read", "Bash", "Read", "Write"]).await;
    for (tool, part, condition) in
        [("Read", "facts", "tool = 'Read'"), ("Bash", "content", "tool = 'Bash'")]
    {
        let stored = bodies(&collector, condition).await;
        // A salt is random, and marks the start of a record's compressed content.
        let salts: HashSet<&[u8]> = stored.iter().map(|body| &body[1..17]).collect();
        let found = |files: &[u8]| files.windows(16).filter(|it| salts.contains(it)).count();
        let text = format!("secret-of-{tool}");
        assert!(contains(&files(&collector), &text));
        collector.set_config(&format!("[[retention]]\nfilter = 'tool:{tool}'\n{part} = '1s'"));
        succeeds(&collector, &["retention", "run"]);
        let files = files(&collector);
        assert_eq!((contains(&files, &text), found(&files)), (false, 0), "{tool}");
    }
    let mut db = collector.store.read().await.unwrap();
    assert_eq!(db.value::<String>(sql!("PRAGMA integrity_check")).await.unwrap(), "ok");
    succeeds(&collector, &["verify"]);
    let pages = "SELECT page_count FROM pragma_page_count";
    let before = number(&collector, pages).await;
    device
        .send(&(0..100).flat_map(|_| call("s9", "Bash", &noise(1_000))).collect::<Vec<_>>())
        .await;
    collector.settle().await;
    assert_eq!(number(&collector, pages).await, before);
}

/// A scrub writes into the file behind SQLite's back, so it must never meet a page in motion.
#[tokio::test]
async fn the_database_stays_sound_when_it_is_scrubbed_under_load() {
    let collector = Collector::start(Engine::Sqlite).await;
    let device = collector.device("ana", "laptop").await;
    let send = async || {
        let call = |index: usize| call("s", ["Read", "Bash"][index % 2], &noise(20 << (index % 9)));
        device.send(&Vec::from_iter((0..18).flat_map(call))).await;
    };
    send().await;
    age(&collector).await;
    collector.set_config("[[retention]]\nfilter = 'tool:Read'\nfacts = '1s'");

    let (scrubbing, mut batches) = (Cell::new(true), 1);
    let load = async {
        while scrubbing.get() {
            send().await;
            collector.settle().await;
            batches += 1;
        }
    };
    let passes = async {
        for _ in 0..4 {
            let mut command = collector.command(&["retention", "run"]);
            let output = tokio::task::spawn_blocking(move || command.output().unwrap());
            ended(0, output.await.unwrap());
        }
        scrubbing.set(false);
    };
    tokio::join!(load, passes);

    let mut db = collector.store.read().await.unwrap();
    assert_eq!(db.column::<String>(sql!("PRAGMA integrity_check")).await.unwrap(), ["ok"]);
    let kept = number(&collector, "SELECT COUNT(*) FROM tool_calls WHERE tool = 'Bash'").await;
    assert_eq!(kept, batches * 9);
    succeeds(&collector, &["verify"]);
}
