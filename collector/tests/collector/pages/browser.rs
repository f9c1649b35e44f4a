//! Starts collectors for the scripts in `tests/browser`, which drive Chromium.

use std::process::Stdio;

use hooktrail::log::Audit;
use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, PATIENCE, binary, event, eventually, record};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::call;

struct Demo {
    process: Child,
    url: String,
    token: String,
    /// Its home and temporary folder.
    scratch: TempDir,
}

impl Demo {
    async fn start() -> Self {
        let scratch = TempDir::new().unwrap();
        let mut command = Command::new(binary("hooktrail"));
        command.args(["demo", "--days", "1"]).stdout(Stdio::piped()).kill_on_drop(true);
        command.envs(["HOME", "TMPDIR", "HOOKTRAIL_DATA_DIR"].map(|name| (name, scratch.path())));
        let mut process = command.spawn().unwrap();
        let (mut output, mut text) =
            (BufReader::new(process.stdout.as_mut().unwrap()), String::new());
        while !text.contains("Ctrl-C") {
            let read = tokio::time::timeout(2 * PATIENCE, output.read_line(&mut text)).await;
            assert!(read.unwrap().unwrap() > 0, "the demo stopped: {text}");
        }
        let word = |lead| text.split_whitespace().find(|it| it.starts_with(lead)).unwrap().into();
        Self { url: word("http://127.0.0.1:"), token: word("hooktrail_"), process, scratch }
    }
}

pub async fn run_script(name: &str, url: &str, token: &str, more: &[(&str, &str)]) {
    let mut node = Command::new("node");
    node.arg(hooktrail_tests::path("browser").join(name)).envs(more.iter().copied());
    let output =
        node.env("DASHBOARD_URL", url).env("DASHBOARD_TOKEN", token).output().await.unwrap();
    let printed = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&printed));
}

#[tokio::test]
async fn the_demo_is_alive_and_leaves_nothing_behind() {
    let mut demo = Demo::start().await;
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let page = async |path: &str| {
        let response = http.get(format!("{}{path}", demo.url)).bearer_auth(&demo.token).send();
        response.await.unwrap().error_for_status().unwrap().text().await.unwrap()
    };
    let overview = page("/").await;
    for news in ["Guards failed open", "sessions waiting", "12 dropped"] {
        assert!(overview.contains(news), "{news}");
    }
    for filter in ["agent:codex", "is:rewritten", "is:unverified", "subagent:*", "decider:user"] {
        assert!(page(&format!("/calls?q={filter}")).await.contains("data-row"), "{filter}");
    }
    let coverage = page("/coverage").await;
    for news in ["ran unrecorded", "No machine has enrolled", "last heard from", "was uninstalled"]
    {
        assert!(coverage.contains(news), "{news}");
    }
    let silent: Value =
        serde_json::from_str(&page("/api/v1/devices?q=state:silent").await).unwrap();
    let time = |name: &str| silent["items"][0][name].as_str().unwrap();
    assert!(time("enrolled") < time("last_seen"), "{silent}");
    let later = format!(
        "/calls?q=since:{}",
        hooktrail::base::clock::rfc3339(hooktrail::base::clock::now_us())
    );
    eventually("a new call", async || page(&later).await.contains("data-row").then_some(())).await;
    let id = demo.process.id().unwrap().to_string();
    assert!(Command::new("kill").arg(id).status().await.unwrap().success());
    assert!(demo.process.wait().await.unwrap().success());
    assert_eq!(demo.scratch.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
#[ignore = "needs Chromium and npm packages; run tests/run"]
async fn an_investigator_finds_the_way_in_chromium() {
    let demo = Demo::start().await;
    run_script("demo.test.js", &demo.url, &demo.token, &[]).await;
    run_script("fleet.test.js", &demo.url, &demo.token, &[]).await;
}

#[tokio::test]
#[ignore = "needs Chromium and npm packages; run tests/run"]
async fn forms_and_lists_forgive_in_chromium() {
    let demo = Demo::start().await;
    run_script("forms.test.js", &demo.url, &demo.token, &[]).await;
}

#[tokio::test]
#[ignore = "needs Chromium and npm packages; run tests/run"]
async fn hostile_text_and_the_live_tail_behave_in_chromium() {
    let collector = Collector::start(Engine::Sqlite).await;
    let name = "\u{202e}<img src=x onerror=alert(1)>\"'</title><script>alert(2)</script>\u{1b}[2J";
    let long = format!("{name}{}", "W".repeat(1_000_000));
    let device = collector.device(name, &long[..180]).await;
    let mut records = vec![event(name, "UserPromptSubmit", json!({"prompt": long}))];
    records.extend(call(name, "1", &long, Some((name, &long))));
    let run = json!({"name": name, "hook_event_name": name, "verdict": "error", "reason": long});
    records.push(record("hook-run", "claude-code", name, run));
    let input = json!({"old_string": name, "new_string": long, name: name});
    let edit = json!({"tool_name": &long[..180], "tool_use_id": name, "tool_input": input});
    records.push(event(name, "PreToolUse", edit));
    records.iter_mut().for_each(|record| record["project"] = long[..180].into());
    assert_eq!(device.send(&records).await.set_aside, 0);
    collector.settle().await;
    let (ingest, viewer) = (collector.token("ingest"), collector.token("auditor"));
    let newest = sql!("SELECT MAX(id) FROM tokens");
    let id: i64 = collector.store.read().await.unwrap().value(newest).await.unwrap();
    let data_dir = collector.database.data_dir();
    let revoke =
        json!([binary("hooktrail"), "token", "revoke", id.to_string(), "--data-dir", data_dir]);
    let more = [("INGEST_TOKEN", ingest.as_str()), ("REVOKE_COMMAND", &revoke.to_string())];
    run_script("hostile.test.js", &collector.url, &viewer, &more).await;
}

#[tokio::test]
#[ignore = "needs Chromium and npm packages; run tests/run"]
async fn scans_and_counts_go_on_in_chromium() {
    let collector = Collector::start(Engine::Sqlite).await;
    let entry = |actor| Audit { action: "token.created", actor, details: json!({}) }.into_batch();
    let actors = ["needle"].into_iter().chain(std::iter::repeat_n("hay", 10_000));
    let mut db = collector.store.write().await.unwrap();
    hooktrail::log::append(&mut db, actors.map(entry).collect()).await.unwrap();
    db.commit().await.unwrap();

    let device = collector.device("ana", "laptop").await;
    let block = |index: i32| call("long", &index.to_string(), "rm x", Some(("guard", "no")));
    for batch in Vec::from_iter((0..2_001).flat_map(block)).chunks(1_500) {
        device.send(batch).await;
    }
    collector.settle().await;
    run_script("search.test.js", &collector.url, &collector.admin_token, &[]).await;
}
