//! Plants a secret on every path that free text takes, and then looks for it everywhere.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use hooktrail::log::content;
use hooktrail::sql;
use hooktrail_tests::Machine;
use hooktrail_tests::{Collector, Engine, on_both_engines};
use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

on_both_engines!(no_planted_secret_is_written_anywhere);

#[derive(Default)]
struct Secrets(Vec<(&'static str, String)>);

impl Secrets {
    /// A token in a well-known format, remembered by where it is planted.
    fn plant(&mut self, place: &'static str) -> String {
        let random =
            hex::encode(hooktrail::base::random::bytes::<18>()).replace(['a', 'c', 'e'], "Q");
        self.0.push((place, random.clone()));
        ["ghp", &random].join("_")
    }

    #[track_caller]
    fn assert_absent(&self, from: &str, bytes: &[u8]) {
        for (place, secret) in &self.0 {
            assert!(!holds(bytes, &secret[..12]), "the secret in {place} reached {from}");
        }
    }
}

fn holds(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

/// The bytes, and what every gzip stream among them holds.
fn with_unzipped(bytes: &[u8]) -> Vec<u8> {
    let mut all = bytes.to_vec();
    for start in memchr::memmem::find_iter(bytes, b"\x1f\x8b\x08") {
        let _ = std::io::copy(&mut flate2::read::GzDecoder::new(&bytes[start..]), &mut all);
    }
    all
}

fn everything_under(folder: &Path) -> Vec<u8> {
    let read = |path: &Path| match path.is_dir() {
        true => everything_under(path),
        // A shipper may remove a file while we look.
        false => with_unzipped(&fs::read(path).unwrap_or_default()),
    };
    fs::read_dir(folder).into_iter().flatten().flatten().flat_map(|it| read(&it.path())).collect()
}

/// Passes connections on to the collector, and keeps what the client sent.
async fn tap(collector: &Collector) -> (String, Arc<Mutex<Vec<u8>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let target = collector.url.replace("http://", "");
    let sent = Arc::new(Mutex::new(Vec::new()));
    let kept = sent.clone();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let Ok(server) = TcpStream::connect(&target).await else { continue };
            let (mut from_client, mut to_client) = client.into_split();
            let (mut from_server, mut to_server) = server.into_split();
            tokio::spawn(async move { tokio::io::copy(&mut from_server, &mut to_client).await });
            let kept = kept.clone();
            tokio::spawn(async move {
                let mut buffer = vec![0; 1 << 20];
                while let Ok(count @ 1..) = from_client.read(&mut buffer).await {
                    kept.lock().unwrap().extend(&buffer[..count]);
                    let _ = to_server.write_all(&buffer[..count]).await;
                }
            });
        }
    });
    (url, sent)
}

fn plant_through_shim(machine: &Machine, secrets: &mut Secrets, transcript: &Path) {
    let denial = json!({
        "type": "tool_result", "tool_use_id": "t2", "is_error": true,
        "content": format!("PreToolUse:Bash hook error: {}", secrets.plant("a transcript's reason")),
    });
    let attachment = json!({
        "type": "hook_non_blocking_error", "hookEvent": "PreToolUse", "toolUseID": "t1",
        "command": format!("check.sh {}", secrets.plant("a transcript's hook command")),
        "stderr": secrets.plant("a transcript's stderr"),
    });
    let decision = json!({"decision": "reject", "source": "hook"});
    let rows = [
        json!({"type": "user", "permissionDecision": decision, "message": {"content": [denial]}}),
        json!({"type": "attachment", "attachment": attachment}),
    ];
    fs::write(transcript, format!("{}\n{}\n", rows[0], rows[1])).unwrap();
    let events = [
        json!({"hook_event_name": "UserPromptSubmit", "prompt": secrets.plant("a prompt")}),
        json!({"hook_event_name": "Notification", "message": secrets.plant("a notification")}),
        json!({"hook_event_name": "Stop", "last_assistant_message": secrets.plant("a last message")}),
        json!({"hook_event_name": "StopFailure", "error": secrets.plant("a failure's cause")}),
        json!({"hook_event_name": "NextYearsEvent", "deep": [{"er": secrets.plant("a new field")}]}),
        json!({
            "hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "tool_use_id": "t1",
            "tool_input": {"command": format!("deploy {}", secrets.plant("an input"))},
            "error": secrets.plant("an error"),
        }),
        json!({
            "hook_event_name": "PostToolUse", "tool_name": "mcp__vault__list", "tool_use_id": "t3",
            "tool_input": {secrets.plant("an object's key"): true},
            "tool_response": format!("{} {}", "x ".repeat(200_000), secrets.plant("a long output")),
        }),
    ];
    for mut event in events {
        event["session_id"] = "s".into();
        event["transcript_path"] = json!(transcript);
        machine.hook(&event);
    }
    let cut = format!(r#"{{"prompt": "{} and th"#, secrets.plant("input that is no JSON"));
    machine.feed(&["hook"], cut.as_bytes());
    let guard = format!("cat >/dev/null; echo {} >&2; exit 2", secrets.plant("a wrapped hook"));
    let event = br#"{"session_id":"s","hook_event_name":"PreToolUse","tool_use_id":"t4"}"#;
    assert_eq!(machine.feed(&["wrap", "--", "sh", "-c", &guard], event).status.code(), Some(2));
}

async fn plant_without_shim(collector: &Collector, secrets: &mut Secrets) {
    let attributes = [
        ("event.name", "codex.tool_result".to_owned()),
        ("conversation.id", "other".to_owned()),
        ("tool_name", "exec_command".to_owned()),
        ("call_id", "t5".to_owned()),
        ("arguments", json!({"cmd": secrets.plant("OTLP arguments")}).to_string()),
        ("output", secrets.plant("OTLP output")),
        ("source", secrets.plant("an OTLP code")),
    ];
    let attributes =
        attributes.map(|(key, text)| json!({"key": key, "value": {"stringValue": text}}));
    let logs =
        json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [{"attributes": attributes}]}]}]});
    let event =
        json!({"hook_event_name": "UserPromptSubmit", "prompt": secrets.plant("an HTTP hook")});
    let token = collector.token("ingest");
    for (path, body) in [("/v1/logs", logs), ("/api/v1/hooks/claude-code", event)] {
        let request = collector.request(Method::POST, path).bearer_auth(&token).json(&body);
        request.send().await.unwrap().error_for_status().unwrap();
    }
    let line = format!("no record {}", secrets.plant("a malformed record"));
    collector.device("ben", "desktop").await.send(&[line]).await;
}

async fn no_planted_secret_is_written_anywhere(engine: Engine) {
    let database = Arc::new(hooktrail_tests::Database::new(engine));
    let mut collector = Collector::on(database, "", &[("HOOKTRAIL_LOG", "debug")]).await;
    let (url, wire) = tap(&collector).await;
    let (machine, elsewhere) = (Arc::new(Machine::default()), tempfile::TempDir::new().unwrap());
    // The tap runs on this thread, so the shim must not be waited for on it.
    let mut install = machine.shim(&["install", "--url", &url, "--token", &collector.enroll_token]);
    tokio::task::spawn_blocking(move || hooktrail_tests::succeed(&mut install)).await.unwrap();

    collector.kill();
    let mut secrets = Secrets::default();
    plant_through_shim(&machine, &mut secrets, &elsewhere.path().join("transcript.jsonl"));
    let spool = hooktrail_tests::eventually("the spool to hold the events", async || {
        Some(everything_under(machine.home())).filter(|spool| holds(spool, "deploy [redacted:"))
    });
    secrets.assert_absent("the spool", &spool.await);

    collector.restart().await;
    plant_without_shim(&collector, &mut secrets).await;
    machine.flush(&collector).await;
    let wire = with_unzipped(&wire.lock().unwrap());
    assert!(holds(&wire, "deploy [redacted:") && holds(&wire, "check.sh [redacted:"));
    secrets.assert_absent("the wire", &wire);

    let mut db = collector.store.read().await.unwrap();
    let bodies: Vec<(Vec<u8>,)> = db.all(sql!("SELECT body FROM contents")).await.unwrap();
    let contents: Vec<u8> =
        bodies.iter().flat_map(|(body,)| content::unpack(body).unwrap().json).collect();
    secrets.assert_absent("the stored content", &contents);
    // A marker for each shows that its path was taken.
    assert!(memchr::memmem::find_iter(&contents, "[redacted:").count() >= secrets.0.len());
    let tables = match collector.database.url() {
        Some(url) => {
            hooktrail_tests::succeed(std::process::Command::new("pg_dump").arg(url)).into_bytes()
        }
        None => everything_under(collector.database.data_dir()),
    };
    assert!(holds(&tables, "deploy [redacted:"));
    secrets.assert_absent("the tables", &tables);
    secrets.assert_absent("the collector's log", collector.output().as_bytes());
    secrets.assert_absent("the metrics", collector.text("/metrics").await.as_bytes());
    secrets.assert_absent("the shim's state", &everything_under(machine.home()));
}

#[tokio::test]
async fn a_changed_policy_reaches_the_shim_at_check_in() {
    let (mut collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
    machine.install(&collector, &[]);
    let event = json!({"session_id": "s", "hook_event_name": "UserPromptSubmit", "prompt": "See CUST-12345678"});
    let preview = || machine.feed(&["redact"], event.to_string().as_bytes()).stdout;
    assert!(holds(&preview(), "CUST-12345678"));

    collector.kill();
    collector.set_config("[[capture.pattern]]\nname = 'customer'\nregex = 'CUST-\\d{8}'");
    collector.restart().await;
    machine.flush(&collector).await;
    machine.hook(&event);
    machine.flush(&collector).await;
    let previewed: serde_json::Value = serde_json::from_slice(&preview()).unwrap();
    assert!(previewed["prompt"].as_str().unwrap().starts_with("See [redacted:customer"));
    assert_eq!(collector.items("events", "").await[0]["payload"], previewed);
}

#[test]
#[ignore = "needs Python; run tests/run"]
fn both_sets_of_cases_reach_their_rates() {
    for cases in ["redaction/cases.py", "redaction/more_cases.py"] {
        let machine = Machine::default();
        let mut score = std::process::Command::new(hooktrail_tests::path("redaction/score.py"));
        score.arg("--cases").arg(hooktrail_tests::path(cases)).args(["--", "env"]);
        score.arg(format!("HOME={}", machine.home().display()));
        hooktrail_tests::succeed(
            score.arg(hooktrail_tests::binary("hooktrail-shim")).arg("redact"),
        );
    }
}
