//! `hook`, and the way of an event to the collector.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Machine, Outcome, enrolled, eventually, shared_tests, tool_event};

#[test]
fn an_event_arrives_without_a_flush() {
    let (collector, machine) = enrolled();
    fs::create_dir_all(machine.path("shop/.git")).unwrap();
    fs::write(machine.path("shop/.git/HEAD"), "ref: refs/heads/main").unwrap();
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

#[test]
fn an_odd_event_is_still_an_event() {
    let (collector, machine) = enrolled();
    let deep = format!(
        r#"{{"hook_event_name":"Deep","tool_input":{}1{}}}"#,
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    let huge = format!(
        r#"{{"hook_event_name":"Huge","tool_response":"{}"}}"#,
        "a line\\n".repeat(3 << 20)
    );
    let cases: [(&str, &[u8]); 7] = [
        ("NextYears", br#"{"hook_event_name":"NextYears"}"#),
        ("Escapes", br#"{"hook_event_name":"Escapes","prompt":"\u0000 \ud83d"}"#),
        ("Marked", b"\xef\xbb\xbf{\"hook_event_name\":\"Marked\"}\r\n"),
        ("Latin", b"{\"hook_event_name\":\"Latin\",\"prompt\":\"caf\xe9\"}"),
        ("Typed", br#"{"hook_event_name":"Typed","session_id":7,"cwd":null,"tool_input":"x","agent_id":[]}"#),
        ("Deep", deep.as_bytes()),
        ("Huge", huge.as_bytes()),
    ];
    for (_, input) in cases {
        Outcome::of(&mut machine.shim(&["hook"]), input).expect_silence();
    }
    machine.flush();
    let names: Vec<_> =
        collector.bodies("event").iter().map(|body| body["hook_event_name"].clone()).collect();
    assert_eq!(names, cases.map(|(name, _)| name));
}

#[test]
fn what_cannot_be_parsed_is_reported() {
    let (collector, machine) = enrolled();
    let inputs: [&[u8]; 4] = [b"", b"not json", b"[1]", b"\xff\xfe\x00"];
    for input in inputs {
        Outcome::of(&mut machine.shim(&["hook"]), input).expect_silence();
    }
    machine.flush();
    let sizes: Vec<_> =
        collector.bodies("unparsed").iter().map(|body| body["bytes"].clone()).collect();
    assert_eq!(sizes, inputs.map(<[u8]>::len));
}
