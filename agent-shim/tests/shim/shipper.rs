//! The shipper's life: one for each spool, clean, and gone when it has no work.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{
    Collector, Machine, Outcome, SHIM, enrolled, eventually, fake_token, tool_event,
};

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
    hook.args(["-c", r#"exec "$0" hook 7>leaked"#, SHIM]).env("ANTHROPIC_API_KEY", "the agent's");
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

/// Through another process, so that no child of this one inherits the file while it is written.
fn copy_shim(machine: &Machine, relative: &str) -> String {
    let path = machine.write(relative, "").to_str().unwrap().to_owned();
    let copy = ["-m", "755", SHIM, &path];
    Outcome::of(machine.program("install").args(copy), b"").expect_silence();
    path
}

/// Installs with this copy of the shim, and returns the shipper that its first hook starts.
fn start_with(program: &str, collector: &Collector, machine: &Machine) -> i32 {
    let install = ["install", "--url", &collector.url, "--token", &fake_token('e')];
    Outcome::of(machine.program(program).args(install), b"").expect_success();
    let event = tool_event("PreToolUse", "call-1").to_string();
    Outcome::of(machine.program(program).arg("hook"), event.as_bytes()).expect_silence();

    eventually("the event arrives", || collector.records("event").len() == 1);
    machine.shipper_pids()[0]
}

fn wait_for_successor(machine: &Machine, old: i32) {
    eventually(
        "another shipper has taken over",
        || matches!(machine.shipper_pids()[..], [only] if only != old),
    );
}

#[test]
fn it_makes_way_for_a_replacement_that_works_and_for_no_other() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let program = copy_shim(&machine, "bin/hooktrail-shim");
    let old = start_with(&program, &collector, &machine);

    fs::remove_file(&program).unwrap();
    machine.write("bin/hooktrail-shim", "half a download");
    for (count, call) in [(2, "call-2"), (3, "call-3")] {
        machine.hook(&tool_event("PreToolUse", call));
        eventually("the event arrives", || collector.records("event").len() == count);
    }
    // The child that tries the replacement looks like a shipper until it has started.
    eventually("the old shipper is the only one", || machine.shipper_pids() == [old]);

    fs::rename(copy_shim(&machine, "new/hooktrail-shim"), &program).unwrap();
    wait_for_successor(&machine, old);
    machine.hook(&tool_event("PreToolUse", "call-4"));
    eventually("the event arrives", || collector.records("event").len() == 4);
}

#[test]
fn it_makes_way_when_a_package_manager_moves_the_link() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let link = machine.path("hooktrail-shim");
    symlink(copy_shim(&machine, "1/hooktrail-shim"), &link).unwrap();
    let old = start_with(link.to_str().unwrap(), &collector, &machine);

    symlink(copy_shim(&machine, "2/hooktrail-shim"), machine.path("next")).unwrap();
    fs::rename(machine.path("next"), &link).unwrap();
    wait_for_successor(&machine, old);
}

#[test]
fn an_install_with_another_shim_ends_it() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let old = start_with(&copy_shim(&machine, "old/hooktrail-shim"), &collector, &machine);

    machine.install(&collector, &[]).expect_success();
    wait_for_successor(&machine, old);
}
