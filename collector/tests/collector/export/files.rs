use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hooktrail_tests::recordings::rows;
use hooktrail_tests::{Collector, Engine, event, eventually, on_both_engines};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{caught_up, of_type};
use crate::search::fleet::{self, each};

on_both_engines!(a_call_goes_out_once_resolved_and_again_with_new_evidence);

pub(super) fn config(folder: &TempDir, name: &str, more: &str) -> String {
    let path = folder.path().join(name);
    format!("[[export]]\nname = '{name}'\nkind = 'file'\npath = {path:?}\ndelay = '0s'\n{more}\n")
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    files.sort();
    files
}

pub(super) async fn written(collector: &Collector, folder: &TempDir, name: &str) -> Vec<Value> {
    caught_up(collector, name).await;
    files(&folder.path().join(name)).iter().flat_map(|file| rows(file)).collect()
}

async fn a_call_goes_out_once_resolved_and_again_with_new_evidence(engine: Engine) {
    let folder = TempDir::new().unwrap();
    let collector = Collector::with_config(engine, &config(&folder, "all", "")).await;
    let device = collector.device("ana", "laptop").await;
    let calls = async || of_type(&written(&collector, &folder, "all").await, "tool_call");
    device.send(&fleet::call("s", "c", "Bash", json!({"command": "ls"}), false)).await;
    assert!(calls().await.is_empty());

    device.send(&[event("s", "Stop", json!({}))]).await;
    assert_eq!(each(&calls().await, "outcome"), "unknown");
    device.send(&[fleet::run("s", "c", "guard.sh", "block", Some("No"))]).await;
    let sent = calls().await;
    assert_eq!((sent.len(), &sent[1]["outcome"]), (2, &json!("blocked")));
    assert!(
        sent[0]["id"] == sent[1]["id"]
            && sent[0]["revision"].as_i64() < sent[1]["revision"].as_i64()
    );

    assert!(collector.run(&["rebuild"]).status.success());
    device.send(&[event("s", "SessionEnd", json!({}))]).await;
    assert_eq!(calls().await, sent);
}

#[tokio::test]
async fn settings_choose_what_goes_out_but_checkpoints_always_do() {
    let folder = TempDir::new().unwrap();
    let mut collector = Collector::start(Engine::Sqlite).await;
    let device = fleet::send(&collector).await;
    let sections = [
        config(&folder, "blocks", "filter = 'outcome:blocked'\ninclude = ['tool-calls']"),
        config(&folder, "facts", "content = false"),
        config(&folder, "new", "start = 'now'"),
        config(&folder, "ocsf", "format = 'OCSF'"),
    ];
    collector.set_config(&sections.concat());
    collector.terminate();
    collector.restart().await;
    device.send(&[event("later", "Stop", json!({}))]).await;
    let checkpoint =
        hooktrail::log::Audit { action: "checkpoint", actor: "test", details: json!(7) };
    let mut db = collector.store.write().await.unwrap();
    checkpoint.append(&mut db).await.unwrap();
    db.commit().await.unwrap();

    let mut blocks = written(&collector, &folder, "blocks").await;
    assert!(blocks.iter().any(|entry| entry["content"]["body"]["details"] == 7));
    blocks.retain(|entry| entry["type"] != "checkpoint");
    assert_eq!(each(&blocks, "summary"), "rm -rf /srv");
    let facts = json!(written(&collector, &folder, "facts").await).to_string();
    assert!(facts.contains("guard.sh") && facts.contains("\"details\":7"));
    assert!(!["/srv", "GEFÄHRLICH", "STRASSE"].iter().any(|text| facts.contains(text)));
    let new = written(&collector, &folder, "new").await;
    assert_eq!(each(&of_type(&new, "event"), "session_id"), "later");

    let ocsf = written(&collector, &folder, "ocsf").await;
    let blocked = ocsf.iter().find(|event| event["status_code"] == "blocked").unwrap();
    for (pointer, expected) in [
        ("/type_uid", json!(600_399)),
        ("/category_uid", json!(6)),
        ("/metadata/version", json!("1.8.0")),
        ("/actor/user/name", json!("ana")),
        ("/src_endpoint/hostname", json!("laptop-1")),
        ("/api/operation", json!("Bash")),
        ("/action_id", json!(2)),
        ("/disposition_id", json!(2)),
        ("/policy/name", json!("guard.sh")),
        ("/message", json!("rm -rf /srv")),
    ] {
        assert_eq!(blocked.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[tokio::test]
async fn files_rotate_hold_only_whole_lines_and_are_removed_when_old() {
    let folder = TempDir::new().unwrap();
    let settings = config(&folder, "all", "max_file_mb = 1\ninclude = ['events']");
    let collector = Collector::with_config(Engine::Sqlite, &settings).await;
    let device = collector.device("ana", "laptop").await;
    let large = event("s", "Large", json!({"text": "x".repeat(400_000)})).to_string();
    for _ in 0..3 {
        device.send(&[&large; 15]).await;
    }
    assert_eq!(of_type(&written(&collector, &folder, "all").await, "event").len(), 45);
    let files = files(&folder.path().join("all"));
    assert!(files.iter().all(|file| file.metadata().unwrap().len() <= 1_000_000));

    let open = |file| fs::File::options().append(true).open(file).unwrap();
    open(files.last().unwrap()).write_all(b"{\"v\":1,\"ty").unwrap();
    open(&files[0]).set_modified(SystemTime::now() - Duration::from_secs(8 * 86_400)).unwrap();
    device.send(&[event("s", "Stop", json!({}))]).await;
    assert!(written(&collector, &folder, "all").await.iter().any(|it| it["event"] == "Stop"));
    eventually("the old file to go", async || (!files[0].exists()).then_some(())).await;
    assert!(files[1].exists());
}
