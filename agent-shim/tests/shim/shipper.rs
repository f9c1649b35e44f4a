//! The shipper's life: one for each spool, clean, and gone when it has no work.

use std::fs;

use serde_json::json;

use crate::support::{Machine, Outcome, enrolled, eventually, tool_event};

fn wait_for_shippers(machine: &Machine, count: usize) {
    eventually("that many shippers run", || machine.shipper_pids().len() == count);
}

#[test]
fn it_leaves_after_the_session_ends_and_a_hook_brings_it_back() {
    let (collector, machine) = enrolled();
    machine.hook(&tool_event("PreToolUse", "call-1"));
    wait_for_shippers(&machine, 1);
    machine.hook(&json!({"session_id": "s1", "hook_event_name": "SessionEnd"}));
    wait_for_shippers(&machine, 0);
    let last = collector.seen().check_ins.last().cloned().unwrap();
    assert_eq!(json!([last["backlog_records"], last["settled_seq"]]), json!([0, 2]));
    machine.hook(&json!({"hook_event_name": "Notification"}));
    eventually("the next event arrives", || collector.records("event").len() == 3);
}

#[test]
fn it_leaves_when_the_agent_is_killed() {
    let (collector, machine) = enrolled();
    let mut agent = machine.program("sleep").arg("120").spawn().unwrap();
    let event = tool_event("PreToolUse", "call-1").to_string();
    Outcome::of(
        machine
            .shim(&["hook"])
            .env("CLAUDE_CODE_SESSION_ID", "s1")
            .env("CLAUDE_PID", agent.id().to_string()),
        event.as_bytes(),
    )
    .expect_silence();
    eventually("the event arrives", || collector.records("event").len() == 1);
    agent.kill().and_then(|()| agent.wait()).unwrap();
    wait_for_shippers(&machine, 0);
}

#[test]
fn it_leaves_when_its_state_is_deleted() {
    let (collector, machine) = enrolled();
    machine.hook(&tool_event("PreToolUse", "call-1"));
    eventually("the event arrives", || collector.records("event").len() == 1);
    eventually("the state is deleted", || fs::remove_dir_all(machine.path(".hooktrail")).is_ok());
    wait_for_shippers(&machine, 0);
    assert!(!machine.path(".hooktrail").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn it_inherits_nothing_from_the_agent() {
    let (collector, machine) = enrolled();
    let mut hook = machine.program("sh");
    hook.args(["-c", r#"exec "$0" hook 7>leaked"#, crate::support::SHIM])
        .env("ANTHROPIC_API_KEY", "the agent's");
    Outcome::of(&mut hook, tool_event("PreToolUse", "call-1").to_string().as_bytes())
        .expect_silence();
    eventually("the event arrives", || collector.records("event").len() == 1);
    let pid = machine.shipper_pids()[0];
    assert_eq!(fs::read(format!("/proc/{pid}/environ")).unwrap(), b"");
    assert_eq!(fs::read_link(format!("/proc/{pid}/cwd")).unwrap().as_os_str(), "/");
    let mut open = fs::read_dir(format!("/proc/{pid}/fd"))
        .unwrap()
        .flat_map(|entry| fs::read_link(entry?.path()));
    assert!(!open.any(|target| target.ends_with("leaked")));
}
