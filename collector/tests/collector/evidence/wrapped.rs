//! What `wrap` adds, and that a run which two sources saw counts once.

use hooktrail_tests::answers::{assert_calls, verdicts};
use hooktrail_tests::{Collector, Engine, on_both_engines, record};
use serde_json::json;

use super::story;

on_both_engines!(a_run_that_two_sources_saw_counts_once);

async fn a_run_that_two_sources_saw_counts_once(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    for record in [story::claude_code(), story::codex()].concat() {
        device.send(&[record]).await;
        collector.settle().await;
    }

    let calls = collector.items("tool-calls", "agent:claude-code").await;
    let newest_first = [
        ("touch a", "succeeded", "hook", None),
        ("touch b", "succeeded", "hook", None),
        ("touch a", "blocked", "hook", Some("Not yet")),
        ("rm -rf build", "blocked", "hook", Some("No")),
    ];
    assert_calls(&calls, &newest_first);
    let hooks: Vec<_> = calls.iter().map(|call| call["hook"].as_str().unwrap()).collect();
    assert_eq!(hooks, ["ask.sh", "ask.sh", "ask.sh", "guard.sh"]);
    let runs = collector.items("hook-runs", "agent:claude-code").await;
    let expected = [
        "ask.sh PermissionRequest allow",
        "ask.sh PermissionRequest allow",
        "ask.sh PermissionRequest block",
        "bell.sh Stop none",
        "guard.sh PreToolUse block",
        "log.sh PreToolUse error",
        "stop.sh Stop block",
        "stop.sh Stop none",
    ];
    assert_eq!(verdicts(&runs), expected);
    for run in runs.iter().filter(|run| run["hook"] == "stop.sh") {
        assert_eq!(run["evidence"], json!(["transcript", "wrap"]));
        assert_eq!(run["duration_ms"], 20.5);
    }
    assert_eq!(collector.items("hook-runs", "is:failed-open").await.len(), 0);

    let newest_first = [
        ("git push 'my branch'", "blocked", "rule", Some("Use a review")),
        ("sleep 100", "unknown", "unknown", None),
        ("rm -rf build", "blocked", "hook", Some("No")),
    ];
    assert_calls(&collector.items("tool-calls", "agent:codex").await, &newest_first);
    let runs = collector.items("hook-runs", "agent:codex").await;
    assert_eq!(verdicts(&runs), ["guard.sh PreToolUse block"]);

    collector.assert_counter("hooktrail_hook_duration_seconds_count", &[], 9.0).await;
    collector.assert_counter("hooktrail_hook_verdicts_total", &[], 9.0).await;
    collector.assert_counter("hooktrail_tool_calls_total", &["blocked"], 4.0).await;
}

#[tokio::test]
async fn a_silent_hook_does_not_take_the_run_of_one_with_a_status_message() {
    let collector = Collector::start(Engine::Sqlite).await;
    let run = json!({
        "type": "hook_success", "hookEvent": "Stop", "toolUseID": "f", "command": "Uploading...",
        "exitCode": 0, "durationMs": 30,
    });
    let hooks = json!([
        {"command": "~/bell.sh", "durationMs": 5},
        {"command": "Uploading...", "durationMs": 30},
    ]);
    let rows = [
        json!({"type": "attachment", "attachment": run}),
        json!({"type": "system", "subtype": "stop_hook_summary", "toolUseID": "f", "hookInfos": hooks}),
    ];
    let records = rows.map(|row| record("transcript", "claude-code", "s", row));
    collector.device("ana", "laptop").await.send(&records).await;
    collector.settle().await;

    let runs = collector.items("hook-runs", "").await;
    assert_eq!(verdicts(&runs), ["Uploading... Stop none", "bell.sh Stop none"]);
}
