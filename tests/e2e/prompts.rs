//! A person approves real agents' prompts, pastes the rule that the collector suggests, and is not
//! asked again.

use hooktrail_tests::{Collector, Engine, Machine, Terminal, eventually, succeed};
use serde_json::{Value, json};

const COMMANDS: [&str; 2] = ["shipit build --for 'the (web) shop'", "shipit build --for tests"];

/// Approves each command in turn, and returns the one group that the ranking then has.
async fn approve_all(
    collector: &Collector,
    terminal: &Terminal,
    question: &str,
    key: &str,
) -> Value {
    for (answered, command) in COMMANDS.into_iter().enumerate() {
        let asked = async || collector.items("tool-calls", "is:asked").await.len() > answered;
        eventually(command, async || asked().await.then_some(())).await;
        terminal.wait_for(question).await;

        // A dialog that has just opened ignores keys, and a second press would answer the next.
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        succeed(terminal.tmux().args(["send-keys", key]));
    }

    eventually("both prompts to be timed and checked", async || {
        let report = collector.text("/api/v1/permission-prompts").await;
        let mut report: Value = serde_json::from_str(&report).unwrap();
        let is_done = report["totals"]["untimed"] == 0 && report["checked"]["complete"] == true;
        is_done.then(|| report["items"][0].take())
    })
    .await
}

#[track_caller]
fn assert_wastes_time(group: &Value, rule: &str) {
    assert_eq!([&group["advice"], &group["rule"]["text"]], ["wastes-time", rule], "{group:#}");
    assert_eq!([&group["prompts"], &group["rule"]["saves"]["prompts"]], [2, 2]);
    assert!(group["lost_ms"].as_f64().unwrap() > 0.0);
}

async fn assert_not_asked_again(collector: &Collector, machine: &Machine) {
    machine.flush(collector).await;
    assert_eq!(collector.items("tool-calls", "program:shipit -outcome:blocked").await.len(), 4);
    assert_eq!(collector.items("events", "event:PermissionRequest").await.len(), 2);
}

#[tokio::test]
#[ignore = "needs Claude Code and tmux; run tests/run"]
async fn claude_code_stops_asking() {
    let (collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
    machine.install(&collector, &[]);
    let steps = json!(COMMANDS.map(|command| json!({"shell": command})));

    let terminal = Terminal::with_claude_code(&machine, "Build.", steps.clone());
    let group = approve_all(&collector, &terminal, "Do you want to proceed", "Enter").await;
    drop(terminal);
    let rules = r"Bash(shipit build --for 'the \(web\) shop'), Bash(shipit build --for tests)";
    assert_wastes_time(&group, rules);

    let pasted = machine.write("pasted.json", group["rule"]["paste"].as_str().unwrap());
    let mut rig = machine.rig("claude", &machine.script(steps));
    succeed(rig.args(["--", "--permission-mode", "default", "--settings"]).arg(pasted));
    assert_not_asked_again(&collector, &machine).await;

    // With an ask rule on the device, no allow rule can work.
    machine.write("shop/.claude/settings.json", r#"{"permissions": {"ask": ["Bash(shipit *)"]}}"#);
    succeed(&mut machine.rig("claude", &machine.script(json!([]))));
    machine.flush(&collector).await;
    let explains =
        async || collector.text("/api/v1/permission-prompts").await.contains("rule-asks");
    eventually("the ask rule to be known", async || explains().await.then_some(())).await;
}

#[tokio::test]
#[ignore = "needs Codex and tmux; run tests/run"]
async fn codex_stops_asking() {
    let (collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
    let project = machine.home().join("shop").display().to_string();
    let config = format!(
        "approval_policy = 'on-request'\nsandbox_mode = 'workspace-write'\n\
         [projects.'{project}']\ntrust_level = 'trusted'\n"
    );
    machine.write(".codex/config.toml", &config);
    machine.install(&collector, &[]);
    let script = machine.script(json!(COMMANDS.map(|command| json!({"tool": "exec_command", "input": {
        "cmd": command, "sandbox_permissions": "require_escalated", "justification": "It needs the network.",
    }}))));
    let flags = ["--", "--dangerously-bypass-hook-trust"];

    let terminal = Terminal::start(
        &machine,
        machine.rig("codex", &script).arg("--interactive").args(flags).arg("Build."),
    );
    let group = approve_all(&collector, &terminal, "Would you like to run", "y").await;
    drop(terminal);
    let rules = r"prefix(shipit build --for tests), prefix(shipit build --for 'the \(web\) shop')";
    assert_wastes_time(&group, rules);

    let file = group["rule"]["file"].as_str().unwrap().strip_prefix("~/").unwrap();
    machine.write(file, group["rule"]["paste"].as_str().unwrap());
    succeed(machine.rig("codex", &script).args(flags).args(["-c", "approval_policy='on-request'"]));
    assert_not_asked_again(&collector, &machine).await;
}
