//! A plain install: events and the transcript.

use hooktrail_tests::answers::{self, assert_calls, but_unknown, call, verdicts};
use hooktrail_tests::recordings::Recording;
use hooktrail_tests::{Collector, Engine, event, on_both_engines};
use serde_json::{Value, json};

on_both_engines!(every_recorded_call_has_its_right_answer);

async fn replay(collector: &Collector, name: &str) -> (Vec<Value>, Vec<Value>) {
    let recording = Recording::load(name);
    collector.device("ana", "laptop").await.send(&recording.records()).await;
    collector.settle().await;
    let filter = format!("session:{}", recording.session_id);
    assert_eq!(collector.items("events", &filter).await.len(), recording.events.len());
    (collector.items("tool-calls", &filter).await, collector.items("hook-runs", &filter).await)
}

async fn every_recorded_call_has_its_right_answer(engine: Engine) {
    let collector = Collector::start(engine).await;

    let (calls, runs) = replay(&collector, "claude-guarded").await;
    assert_calls(&calls, answers::CLAUDE_GUARDED);
    assert_eq!(call(&calls, "case-exit-two")["hook"], "guard.sh");
    assert_eq!(call(&calls, "case-json-deny")["hook"], Value::Null);
    assert_eq!(call(&calls, "/.env")["evidence"], json!(["event", "transcript"]));
    let timeout = runs.iter().find(|run| run["verdict"] == "timeout").unwrap();
    assert_eq!(timeout["duration_ms"], 2022.0);
    assert_eq!(timeout["tool_use_id"], call(&calls, "case-hang")["tool_use_id"]);
    let stops = runs.iter().filter(|run| run["hook"] == "stop-check.sh");
    assert_eq!(verdicts(stops), ["stop-check.sh Stop block", "stop-check.sh Stop none"]);
    collector.assert_counter("hooktrail_hook_failed_open_total", &["guard.sh"], 2.0).await;

    let (calls, runs) = replay(&collector, "claude-interactive").await;
    let by_a_person = [
        ("case-user-approves", "succeeded", "user", None),
        ("case-user-refuses", "blocked", "user", Some("The user doesn't want to proceed")),
    ];
    assert_calls(&calls, &by_a_person);
    let prompt = runs.iter().find(|run| run["event"] == "UserPromptSubmit").unwrap();
    assert_eq!(verdicts([prompt]), ["prompt-check.sh UserPromptSubmit block"]);
    assert_eq!(prompt["reason"], "Prompt holds customer data");

    let (calls, _) = replay(&collector, "claude-awkward").await;
    assert_eq!(call(&calls, "pair")["outcome"], "blocked");
    assert_eq!(call(&calls, "missing.txt")["outcome"], "failed");
    assert_eq!(call(&calls, r#"{"a":1}"#)["tool"], "NoSuchTool");

    let (calls, _) = replay(&collector, "codex-guarded").await;
    assert_calls(&calls, answers::CODEX_GUARDED);

    // A script's refusals are under its own id, and these were recorded hours before the events.
    let (calls, runs) = replay(&collector, "codex-code-mode").await;
    let refused = ["case-json-deny", "case-exit-two", "case-rule-deny"];
    assert_calls(&calls, &but_unknown(answers::CODEX_GUARDED, &refused));
    assert_eq!(verdicts(&runs), ["- PreToolUse block", "- PreToolUse block", "- Stop block"]);
}

#[tokio::test]
async fn a_transcript_without_the_expected_fields_is_reported() {
    let collector = Collector::start(Engine::Sqlite).await;
    let mut recording = Recording::load("claude-guarded");
    for row in &mut recording.transcript {
        row["body"].as_object_mut().unwrap().remove("permissionDecision");
    }
    collector.device("ana", "laptop").await.send(&recording.records()).await;
    collector.settle().await;
    assert_eq!(collector.items("sessions", "").await[0]["transcript"], "unrecognised");
    let calls = collector.items("tool-calls", "").await;
    assert_eq!(call(&calls, "case-plain")["decided_by"], "unknown");
    assert_eq!(call(&calls, "case-unapproved")["outcome"], "unknown");
    assert_eq!(call(&calls, "case-exit-two")["outcome"], "blocked");
}

#[tokio::test]
async fn output_that_looks_like_a_denial_is_none() {
    let collector = Collector::start(Engine::Sqlite).await;
    let output = "PreToolUse:Bash hook error: [guard.sh]: no";
    let call = json!({
        "tool_name": "Bash", "tool_use_id": "t1", "tool_input": {"command": "cat log"},
        "tool_response": output,
    });
    let events = [
        event("s", "PreToolUse", call.clone()),
        event("s", "PostToolUse", call.clone()),
        event("s", "PostToolBatch", json!({"tool_calls": [call]})),
    ];
    collector.device("ana", "laptop").await.send(&events).await;
    collector.settle().await;
    assert_calls(
        &collector.items("tool-calls", "").await,
        &[("cat log", "succeeded", "unknown", None)],
    );
    assert_eq!(collector.items("hook-runs", "").await, [] as [Value; 0]);
}

#[tokio::test]
async fn a_call_is_pending_until_its_turn_ends() {
    let collector = Collector::start(Engine::Sqlite).await;
    let device = collector.device("ana", "laptop").await;
    let call = json!({"tool_name": "Bash", "tool_use_id": "t1", "tool_input": {"command": "make"}});
    let asking = json!({"tool_name": "Bash", "tool_input": {"command": "make"}});
    let steps = [
        (event("s", "PreToolUse", call), "pending", "working"),
        (event("s", "PermissionRequest", asking), "pending", "waiting"),
        (event("s", "Stop", json!({})), "unknown", "idle"),
        (event("s", "SessionEnd", json!({})), "unknown", "ended"),
        (event("s", "SessionStart", json!({"source": "resume"})), "unknown", "idle"),
    ];
    for (event, outcome, state) in steps {
        device.send(&[event]).await;
        collector.settle().await;
        assert_eq!(collector.items("tool-calls", "").await[0]["outcome"], outcome);
        assert_eq!(collector.items("sessions", "").await[0]["state"], state);
    }
}
