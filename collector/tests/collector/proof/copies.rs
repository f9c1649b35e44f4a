use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hooktrail_tests::recordings::Recording;
use hooktrail_tests::{Collector, Database, Engine, on_both_engines};

use crate::retention::support::*;

on_both_engines!(verify_passes_while_records_arrive_and_two_runs_remove_them);

/// Runs a command off the test's thread, so that the test can send meanwhile.
async fn beside(database: &Database, arguments: &[&str]) -> String {
    ended(0, tokio::process::Command::from(database.command(arguments)).output().await.unwrap())
}

async fn verify_passes_while_records_arrive_and_two_runs_remove_them(engine: Engine) {
    let often = "[storage]\nrun_every = '1s'\nmax_size = '1MB'\n[proof]\ncheckpoint_every = '1s'";
    let config = format!("{often}\n{ALL_GOES}");
    let first = Collector::with_config(engine, &config).await;
    let second = Collector::on(first.database.clone(), &config, &[]).await;
    let (device, done) = (first.device("ana", "laptop").await, AtomicBool::new(false));
    let send = async {
        while !done.load(Ordering::Relaxed) {
            let calls = (0..10).flat_map(|number| call(&format!("s{number}"), "Bash", "make"));
            device.send(&calls.collect::<Vec<_>>()).await;
            first.settle().await;
        }
    };
    let verify = async {
        hooktrail_tests::eventually("many removals", async || {
            beside(&first.database, &["verify"]).await;
            let removed = "SELECT last_record - (SELECT COUNT(*) FROM records) FROM chain_head";
            (number(&first, removed).await > 1_000).then_some(())
        })
        .await;
        done.store(true, Ordering::Relaxed);
    };
    tokio::join!(send, verify);
    succeeds(&first, &["verify"]);
    assert!(!(first.output() + &second.output()).contains("ERROR"), "{}", second.output());
}

#[tokio::test]
async fn a_backup_of_a_running_collector_can_be_restored() {
    let mut collector = Collector::start(Engine::Sqlite).await;
    let device = collector.device("ana", "laptop").await;
    device.send(&call("s1", "Bash", "before")).await;
    let folder = tempfile::TempDir::new().unwrap();
    let backup = folder.path().join("copy.db");
    let command = ["backup", backup.to_str().unwrap()];
    let send = async {
        for _ in 0..20 {
            device.send(&call("s2", "Bash", "meanwhile")).await;
        }
    };
    assert!(
        tokio::join!(beside(&collector.database, &command), send).0.contains("key is not in it")
    );
    fails(&collector, &command, "exists already");
    fails(&collector, &["backup", &format!("{}/x.db", backup.display())], "there is no folder");
    let (before, url) = (fs::read(&backup).unwrap(), format!("sqlite:{}", backup.display()));
    succeeds(&collector, &["verify", "--database-url", &url]);
    assert!(fs::read(&backup).unwrap() == before, "verify changed the backup");
    device.send(&call("s1", "Bash", "after")).await;
    collector.terminate();
    succeeds(&collector, &["verify", "--database-url", &url]);

    collector.store.close().await;
    for suffix in ["", "-wal", "-shm"] {
        let _ =
            fs::remove_file(collector.database.data_dir().join(format!("hooktrail.db{suffix}")));
    }
    fs::copy(&backup, collector.database.data_dir().join("hooktrail.db")).unwrap();
    fails(&collector, &["verify"], "an older copy was restored");
    succeeds(&collector, &["checkpoint", "accept"]);
    collector.restart().await;
    collector.store = collector.database.open().await;
    device.send(&call("s1", "Bash", "restored")).await;
    collector.settle().await;
    assert_eq!(summaries(&collector, "session:s1").await, ["before", "restored"]);
    assert!(succeeds(&collector, &["verify"]).contains("an operator accepted the log"));
}

#[tokio::test]
#[ignore = "needs Postgres; run tests/run"]
async fn the_move_to_postgres_keeps_the_chain_the_tokens_and_the_holds() {
    let mut old = Collector::start(Engine::Sqlite).await;
    let mut device = old.device("ana", "laptop").await;
    device.send(&Recording::load("claude-guarded").records()).await;
    device.send(&call("gone", "Bash", "make")).await;
    age(&old).await;
    old.set_config("[[retention]]\nfilter = 'session:gone'\nfacts = '1s'");
    succeeds(&old, &["retention", "run"]);
    succeeds(&old, &["hold", "add", "person", "ana", "--reason", "case 7"]);
    let calls = old.items("tool-calls", "").await;

    let target = Arc::new(Database::new(Engine::Postgres));
    let command = ["move", "--to", &target.url().unwrap()];
    fails(&old, &command, "stop the collector first");
    old.terminate();
    assert!(succeeds(&old, &command).contains("The log is whole"));
    fails(&old, &command, "it is in use");
    let [from, to] = [&old.database, &target].map(|it| it.data_dir().join("signing.key"));
    fs::copy(from, to).unwrap();
    let mut new = Collector::on(target, "", &[]).await;
    new.admin_token = old.admin_token.clone();
    assert_eq!(new.items("tool-calls", "").await, calls);
    device.url = new.url.clone();
    device.send(&call("next", "Bash", "make")).await;
    new.device("bo", "b").await;
    assert_eq!(number(&new, "SELECT id FROM sessions WHERE external_id = 'next'").await, 3);
    assert!(succeeds(&new, &["hold", "list"]).contains("person ana"));
    succeeds(&new, &["verify"]);
}
