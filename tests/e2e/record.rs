//! The record is right where guards overlap, on older agents, and on unusual machines.

use std::process::Command;

use hooktrail_tests::answers::call;
use hooktrail_tests::{Collector, Engine, Machine, binary, on_both_engines, succeed};
use serde_json::{Value, json};

on_both_engines!(every_guard_that_blocked_is_shown, a_device_says_that_it_was_uninstalled);

async fn installed(engine: Engine) -> (Collector, Machine) {
    let (collector, machine) = (Collector::start(engine).await, Machine::default());
    machine.install(&collector, &[]);
    (collector, machine)
}

fn event(name: &str, command: &str) -> Value {
    json!({
        "session_id": command, "hook_event_name": name, "tool_name": "Bash",
        "tool_input": {"command": command}, "tool_use_id": command,
    })
}

fn guard(machine: &Machine, name: &str, script: &str, command: &str) {
    let input = event("PreToolUse", command).to_string();
    machine.feed(&["wrap", "--name", name, "--", "sh", "-c", script], input.as_bytes());
}

async fn every_guard_that_blocked_is_shown(engine: Engine) {
    let (collector, machine) = installed(engine).await;
    machine.hook(&event("PreToolUse", "push"));
    guard(&machine, "first", "echo not on Fridays >&2; exit 2", "push");
    guard(&machine, "second", "echo needs a review >&2; exit 2", "push");
    machine.flush(&collector).await;

    let page = collector.text("/blocks").await;
    assert!(page.contains("not on Fridays") && page.contains("needs a review"), "{page}");
    assert_eq!(collector.items("tool-calls", "hook:first hook:second").await.len(), 1);

    let counts = collector.text("/api/v1/tool-calls/counts?q=outcome:blocked&by=hook").await;
    let counts: Value = serde_json::from_str(&counts).unwrap();
    let counts = counts["items"].as_array().unwrap().iter();
    let mut counts =
        Vec::from_iter(counts.map(|hook| format!("{} {}", hook["key"], hook["count"])));
    counts.sort();
    assert_eq!(counts, [r#""first" 1"#, r#""second" 1"#]);
}

async fn a_device_says_that_it_was_uninstalled(engine: Engine) {
    let (collector, machine) = installed(engine).await;
    succeed(&mut machine.shim(&["uninstall", "--agent", "codex"]));
    machine.flush(&collector).await;
    assert_eq!(collector.items("devices", "").await[0]["state"], "active");

    succeed(&mut machine.shim(&["uninstall"]));
    let device = &collector.items("devices", "state:uninstalled").await[0];
    assert_eq!(device["problems"], json!(["hooks"]));
}

#[tokio::test]
async fn a_guard_has_failed_open_only_once_its_call_has_run() {
    let (collector, machine) = installed(Engine::Sqlite).await;
    for command in ["undecided", "abandoned", "ran"] {
        machine.hook(&event("PreToolUse", command));
        guard(&machine, "guard", "exit 1", command);
    }
    machine.hook(&json!({"session_id": "abandoned", "hook_event_name": "SessionEnd"}));
    machine.hook(&event("PostToolUse", "ran"));
    machine.flush(&collector).await;

    let failed_open = collector.items("tool-calls", "is:failed-open").await;
    assert_eq!(Vec::from_iter(failed_open.iter().map(|call| &call["summary"])), ["ran"]);
}

#[tokio::test]
async fn a_codex_that_writes_no_items_still_gives_outcomes() {
    let (collector, machine) = installed(Engine::Sqlite).await;
    let outputs = [
        (
            "unified",
            "Chunk ID: 1\nWall time: 0 seconds\nProcess exited with code 3\nOutput:\n",
            "failed",
        ),
        ("plain", "Exit code: 0\nWall time: 0 seconds\nOutput:\nExit code: 1", "succeeded"),
        ("json", r#"{"output":"","metadata":{"exit_code":1}}"#, "failed"),
        ("running", "Wall time: 9 seconds\nOutput:\nProcess exited with code 0", "pending"),
    ];
    for (command, output, _) in outputs {
        let payload = json!({"type": "function_call_output", "call_id": command, "output": output});
        let row = json!({"type": "response_item", "payload": payload});
        let mut before = event("PreToolUse", command);
        before["transcript_path"] =
            json!(machine.write(&format!("rollout-{command}.jsonl"), &row.to_string()));
        machine.hook(&before);
    }
    machine.flush(&collector).await;

    let calls = collector.items("tool-calls", "").await;
    for (command, _, outcome) in outputs {
        assert_eq!(call(&calls, command)["outcome"], outcome, "{command}");
    }
}

#[tokio::test]
#[cfg(target_os = "linux")]
#[ignore = "needs unshare"]
async fn hosts_that_share_a_home_each_report_as_themselves() {
    let (collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
    let on = |host: &str, arguments: &str| {
        let script = format!("hostname {host} && \"$0\" {arguments}");
        let mut command = Command::new("unshare");
        command.args(["-r", "-u", "sh", "-c", &script]).arg(binary("hooktrail-shim"));
        succeed(command.env_clear().env("HOME", machine.home()).env("PATH", "/usr/bin:/bin"));
    };
    let hosts = ["login1", "login2"];
    for host in hosts.iter().chain(&hosts) {
        on(host, &format!("install --url {} --token {}", collector.url, collector.enroll_token));
    }
    for host in hosts {
        on(host, &format!("hook <<'END'\n{}\nEND", event("PreToolUse", host)));
    }
    on("login1", "uninstall");
    collector.settle().await;

    let calls = collector.items("tool-calls", "").await;
    assert_eq!(hosts.map(|host| call(&calls, host)["host"].clone()), hosts);
    assert_eq!(collector.items("devices", "").await.len(), 2);
}
