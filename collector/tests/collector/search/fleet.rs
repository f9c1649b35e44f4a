//! Two people's sessions, small enough that a test can name every row that it expects.

use hooktrail::base::clock::DAY_US;
use hooktrail_tests::{Collector, Device, event, record};
use serde_json::{Value, json};

/// A call's PreToolUse event, and its PostToolUse if `ran`.
pub fn call(session: &str, id: &str, tool: &str, input: Value, ran: bool) -> Vec<Value> {
    let fields = json!({"tool_use_id": id, "tool_name": tool, "tool_input": input,
                        "permission_mode": "default", "duration_ms": ran.then_some(40)});
    let events = ["PreToolUse", "PostToolUse"].into_iter().take(1 + usize::from(ran));
    events.map(|name| event(session, name, fields.clone())).collect()
}

pub fn shell(session: &str, id: &str, command: &str) -> Vec<Value> {
    call(session, id, "Bash", json!({"command": command}), true)
}

pub fn run(session: &str, id: &str, hook: &str, verdict: &str, reason: Option<&str>) -> Value {
    let duration_us = if verdict == "error" { 900_500 } else { 12_000 };
    let body = json!({"name": hook, "hook_event_name": "PreToolUse", "tool_use_id": id,
                      "verdict": verdict, "reason": reason, "duration_us": duration_us});
    record("hook-run", "claude-code", session, body)
}

/// Ana's session `Ses-A` is today's, and Émile's `ses-b` is ten days old.
pub async fn send(collector: &Collector) -> Device {
    let a = "Ses-A";
    let ana = [
        vec![event(a, "UserPromptSubmit", json!({"prompt": "Räume die STRASSE auf"}))],
        call(a, "rm", "Bash", json!({"command": "rm -rf /srv"}), false),
        vec![run(a, "rm", "guard.sh", "block", Some("Zu GEFÄHRLICH"))],
        vec![run(a, "rm", "Prüfung.sh", "error", None)],
        shell(a, "percent", "echo 100%_done ÉCOLE"),
        vec![run(a, "percent", "guard.sh", "none", None)],
        shell(a, "plain", "echo 100 x done"),
        call(a, "env", "Read", json!({"file_path": "C:\\new\\Shop\\.env"}), true),
        vec![run(a, "env", "guard.sh", "error", None)],
        call(a, "mcp", "mcp__github__create_issue", json!({"title": "bug"}), true),
        vec![event(a, "Stop", json!({}))],
    ];
    let device = collector.device("ana", "laptop-1").await;
    device.send(&ana.concat()).await;

    let patch = "*** Begin Patch\n*** Add File: src/a.rs\n*** Update File: lib/b.py\n*** End Patch";
    let mut emile = call("ses-b", "patch", "apply_patch", json!({"command": patch}), false);
    emile[0]["body"]["permission_mode"] = Value::Null;
    emile[0]["body"]["agent_id"] = "sub-1".into();
    emile[0]["agent"] = "codex".into();
    emile[0]["project"] = "Café".into();
    emile[0]["time_us"] = (hooktrail::base::clock::now_us() - 10 * DAY_US).into();
    collector.device("Émile", "BÜRO-2").await.send(&emile).await;
    collector.settle().await;
    device
}

/// One field of each item, sorted, with spaces between.
pub fn each(items: &[Value], field: &str) -> String {
    let mut values: Vec<_> = items.iter().map(|it| it[field].as_str().unwrap_or("null")).collect();
    values.sort_unstable();
    values.join(" ")
}
