//! `hook`, and the way of an event to the collector.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Machine, Outcome, enrolled, eventually, shared_tests, tool_event};

#[test]
fn an_event_arrives_without_a_flush() {
    let (collector, machine) = enrolled();
    fs::create_dir_all(machine.path("shop/.git")).unwrap();
    let mut event = tool_event("PreToolUse", "call-1");
    event["cwd"] = json!(machine.path("shop/src"));
    machine.hook(&event);

    eventually("the event arrives", || !collector.records("event").is_empty());
    let record = &collector.records("event")[0];
    assert_eq!(record.body, event);
    assert_eq!(record.agent, "claude-code");
    assert_eq!(record.session_id.as_deref(), Some("s1"));
    assert_eq!(record.project.as_deref(), Some("shop"));
    assert!(record.cost_us.is_some());
}

#[test]
fn a_machine_that_is_not_enrolled_stays_untouched() {
    let machine = Machine::new();
    machine.hook(&tool_event("PreToolUse", "call-1"));
    assert_eq!(fs::read_dir(machine.home()).unwrap().count(), 0);
    machine.run(&["flush"]).expect_failure("not enrolled");
}

#[test]
fn no_arguments_can_make_it_speak_or_fail() {
    let (collector, machine) = enrolled();
    let event = tool_event("PreToolUse", "call-1").to_string();
    let cases: [&[&str]; 6] = [
        &[],
        &["hook", "--new=1", "x"],
        &["hook", "--agent"],
        &["hook", "-h"],
        &["--agent", "codex"],
        &["hook", "--"],
    ];
    for arguments in cases {
        Outcome::of(&mut machine.shim(arguments), event.as_bytes()).expect_silence();
    }
    machine.flush();
    assert_eq!(collector.records("event").len(), cases.len());
}

#[test]
fn the_agent_is_told_from_the_payload() {
    for (recording, agent) in [("claude-guarded", "claude-code"), ("codex-code-mode", "codex")] {
        let (collector, machine) = enrolled();
        let events = shared_tests().join("recordings").join(recording).join("hook-events.jsonl");
        let events = fs::read_to_string(events).unwrap();
        for line in events.lines() {
            let mut event: Value = serde_json::from_str(line).unwrap();
            event["transcript_path"] = "/nowhere/copy.jsonl".into();
            machine.hook(&event);
        }
        machine.flush();
        let agents: Vec<_> =
            collector.records("event").into_iter().map(|record| record.agent).collect();
        assert_eq!(agents, vec![agent; events.lines().count()]);
    }
}

#[test]
fn a_batch_event_repeats_only_the_calls_that_had_no_result() {
    let (collector, machine) = enrolled();
    let call = |id| json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": id, "tool_response": "no"});
    machine.hook(&tool_event("PostToolUse", "ran"));
    machine.hook(&tool_event("PostToolUseFailure", "failed"));
    machine.flush();
    let calls = [call("ran"), call("failed"), call("refused")];
    machine.hook(
        &json!({"session_id": "s1", "hook_event_name": "PostToolBatch", "tool_calls": calls}),
    );
    machine.flush();
    let cut = |id| json!({"tool_name": "Bash", "tool_use_id": id});
    assert_eq!(
        collector.bodies("event")[2]["tool_calls"],
        json!([cut("ran"), cut("failed"), call("refused")])
    );
}
