//! A person approves a command in each real agent's terminal, and then the agent is killed.

use std::process::Command;

use hooktrail_tests::{Collector, Engine, Machine, Terminal, eventually, succeed};
use serde_json::{Value, json};

/// It runs until the scratch home goes, or for as long as a test can take.
const COMMAND: &str =
    "touch started && timeout 200 sh -c 'while test -e started; do sleep 1; done'";

async fn wait_for_state(collector: &Collector, state: &str) {
    let filter = format!("state:{state}");
    eventually(&filter, async || collector.items("sessions", &filter).await.pop()).await;
}

fn children(pid: &str) -> Vec<String> {
    let output = Command::new("pgrep").args(["-P", pid.trim()]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

async fn approve_and_kill(
    machine: &Machine,
    agent: &str,
    steps: Value,
    flags: &[&str],
    question: &str,
) {
    let collector = Collector::start(Engine::Sqlite).await;
    let name = if agent == "claude" { "claude-code" } else { agent };
    machine.install(&collector, &["--agent", name]);
    let mut rig = machine.rig(agent, &machine.script(steps));
    let terminal = Terminal::start(machine, rig.args(["--interactive", "--"]).args(flags));

    terminal.wait_for(question).await;
    wait_for_state(&collector, "waiting").await;
    let has_started = async || machine.home().join("shop/started").exists();
    terminal.press_until("Enter", "the command to start", has_started).await;

    // The command cannot have ended, so only the shim or a transcript can have told of the answer.
    let timed = async || collector.items("tool-calls", "wait:>0ms").await.pop();
    let call = eventually("the wait to be timed", timed).await;
    assert!(call["ended"].is_null(), "{call}");

    let mut doomed = children(&succeed(terminal.tmux().args(["display", "-p", "#{pane_pid}"])));
    doomed.extend(Vec::from_iter(doomed.iter().flat_map(|pid| children(pid))));
    Command::new("kill").arg("-9").args(doomed).status().unwrap();
    wait_for_state(&collector, "silent").await;
}

#[tokio::test]
#[ignore = "needs Claude Code and tmux; run tests/run"]
async fn claude_code_is_seen_to_be_answered_and_to_die() {
    let machine = Machine::default();
    let project = machine.home().join("shop").display().to_string();
    let projects = json!({project: {"hasTrustDialogAccepted": true}});
    machine.write(
        ".claude.json",
        &json!({"hasCompletedOnboarding": true, "projects": projects}).to_string(),
    );
    machine.write(".claude/settings.json", r#"{"permissions": {"defaultMode": "default"}}"#);

    approve_and_kill(
        &machine,
        "claude",
        json!([{"shell": COMMAND}]),
        &["Build it."],
        "Do you want",
    )
    .await;
}

#[tokio::test]
#[ignore = "needs Codex and tmux; run tests/run"]
async fn codex_is_seen_to_be_answered_and_to_die() {
    let machine = Machine::default();
    let project = machine.home().join("shop").display().to_string();
    machine
        .write(".codex/config.toml", &format!("[projects.{project:?}]\ntrust_level = 'trusted'\n"));

    // Its request for a title takes a step too.
    let input = json!({"cmd": COMMAND, "sandbox_permissions": "require_escalated", "justification": "Build"});
    let step = json!({"tool": "exec_command", "input": input});
    let flags =
        ["--dangerously-bypass-hook-trust", "-s", "read-only", "-a", "on-request", "Build it."];
    approve_and_kill(&machine, "codex", json!([step, step]), &flags, "Would you like").await;
}

#[tokio::test]
#[ignore = "needs Gemini CLI and tmux; run tests/run"]
async fn gemini_is_seen_to_be_answered_and_to_die() {
    let machine = Machine::default();
    machine.write(
        ".gemini/settings.json",
        r#"{"security": {"auth": {"selectedType": "gemini-api-key"}}}"#,
    );

    approve_and_kill(
        &machine,
        "gemini",
        json!([{"shell": COMMAND}]),
        &["-i", "Build it."],
        "Allow once",
    )
    .await;
}

#[tokio::test]
#[ignore = "needs Copilot CLI and tmux; run tests/run"]
async fn copilot_is_seen_to_be_answered_and_to_die() {
    let machine = Machine::default();
    let trusted = json!({"trustedFolders": [machine.home().join("shop")]});
    machine.write(".copilot/config.json", &trusted.to_string());

    approve_and_kill(
        &machine,
        "copilot",
        json!([{"shell": COMMAND}]),
        &["-i", "Build it."],
        "Do you want",
    )
    .await;
}

#[tokio::test]
#[ignore = "needs Claude Code; run tests/run"]
async fn parallel_subagents_find_their_calls_with_no_content_at_all() {
    let collector = Collector::with_config(Engine::Sqlite, "[capture]\nlevel = 'facts'").await;
    let machine = Machine::default();
    machine.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash", "Agent"]}}"#);
    machine.install(&collector, &["--agent", "claude-code"]);

    let agent = |kind| {
        let input = json!({"description": kind, "prompt": "Look", "subagent_type": kind, "run_in_background": true});
        json!({"tool": "Agent", "input": input})
    };
    let steps = json!([{"parallel": [agent("Explore"), agent("general-purpose")]}]);
    succeed(&mut machine.rig("claude", &machine.script(steps)));
    machine.flush(&collector).await;

    let session = collector.items("sessions", "").await.remove(0);
    assert_eq!(session["prompts"], 1);
    let page = collector.text(&format!("/sessions/{}", session["id"])).await;
    let mut after_calls = page.split("<li class=\"step").skip(1);
    assert!(after_calls.all(|rest| rest.matches("class=\"subagent\"").count() == 1), "{page}");
    assert_eq!(page.matches("class=\"subagent\"").count(), 2);
}
