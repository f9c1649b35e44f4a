//! `model:`, `version:` and `sandbox:`, in a session that changes all three.

use hooktrail_tests::{Collector, Engine, event, on_both_engines, record};
use serde_json::{Value, json};

use super::{lines, used};
use crate::search::fleet::each;

on_both_engines!(a_call_ran_under_what_was_in_force_at_its_moment);

fn turn(model: &str, version: &str, sandbox: &str) -> [Value; 2] {
    let mut prompt = event("s", "UserPromptSubmit", json!({"prompt": model, "model": model}));
    prompt["agent_version"] = version.into();
    let context = json!({"type": "turn_context", "payload": {"sandbox_policy": {"type": sandbox}}});
    [prompt, record("transcript", "codex", "s", context)]
}

fn call(session: &str, tool: &str, id: &str, subagent: Option<&str>) -> Value {
    event(
        session,
        "PreToolUse",
        json!({"tool_name": tool, "tool_use_id": id, "agent_id": subagent}),
    )
}

async fn a_call_ran_under_what_was_in_force_at_its_moment(engine: Engine) {
    let collector = Collector::start(engine).await;
    let mut records = Vec::from(turn("first", "1.0.0", "read-only"));
    records.push(call("s", "Bash", "one", None));
    records.extend(turn("second", "1.1.0", "danger-full-access"));
    let mut of_subagent = used("s", "helper", &[("1", [9, 0, 0, 0, 0])]);
    of_subagent["body"]["subagent"] = "sub".into();
    records.extend([
        of_subagent,
        call("s", "Read", "sub", Some("sub")),
        call("s", "Read", "two", None),
    ]);
    let run = json!({"name": "guard", "hook_event_name": "PreToolUse", "tool_use_id": "sub", "verdict": "none"});
    records.extend([record("hook-run", "codex", "s", run), call("other", "Bash", "none", None)]);

    // The last comes first, and each in a round of its own.
    let device = collector.device("ana", "a").await;
    for mut record in records.into_iter().rev() {
        record["agent"] = "codex".into();
        device.send(&[record]).await;
        collector.settle().await;
    }

    for (list, filter, key, expected) in [
        ("tool-calls", "model:first", "tool_use_id", "one"),
        ("tool-calls", "model:SEC*", "tool_use_id", "two"),
        ("tool-calls", "model:helper", "tool_use_id", "sub"),
        ("tool-calls", "-model:first", "tool_use_id", "none sub two"),
        ("tool-calls", "version:1.1.*", "tool_use_id", "sub two"),
        ("tool-calls", "sandbox:read-only", "tool_use_id", "one"),
        ("hook-runs", "model:helper", "hook", "guard"),
        ("hook-runs", "model:second", "hook", ""),
        ("events", "model:first", "event", "PreToolUse UserPromptSubmit"),
        ("sessions", "model:first model:second", "session_id", "s"),
        ("sessions", "model:first tool:Bash", "session_id", "s"),
        ("sessions", "model:second tool:Bash", "session_id", ""),
        ("sessions", "-sandbox:*", "session_id", "other"),
        ("findings", "model:third", "rule", ""),
    ] {
        assert_eq!(each(&collector.items(list, filter).await, key), expected, "{list} {filter}");
    }
    assert_eq!(lines(&collector, "q=version:1.1.0+sandbox:danger*").await, "s=9");
    assert_eq!(lines(&collector, "q=version:1.0.0").await, "");

    for list in ["tool-calls", "sessions", "events", "records"] {
        let counts = collector.text(&format!("/api/v1/{list}/counts?by=model")).await;
        let counts: Value = serde_json::from_str(&counts).unwrap();
        assert_eq!(
            each(counts["items"].as_array().unwrap(), "key"),
            "first helper second",
            "{list}"
        );
    }
}
