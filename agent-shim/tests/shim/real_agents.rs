//! The shim under the real Claude Code and Codex.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::rig::{TRUST_ALL, guarded};
use crate::support::{Collector, Machine, Outcome, enrolled, eventually};

fn guarded_run(agent: &str, install_flag: &str, flags: &[&str]) -> Collector {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.join_guarded_team();
    machine.install(&collector, &[install_flag]).expect_success();
    let script = fs::read_to_string(guarded(&format!("{agent}-script.json"))).unwrap();
    machine.run_agent(agent, &serde_json::from_str(&script).unwrap(), flags);
    machine.flush();
    collector
}

/// For each `echo case-…`: the guard's one verdict, and what the agent then ran.
fn cases(collector: &Collector) -> Value {
    let (events, runs) = (collector.bodies("event"), collector.bodies("hook-run"));
    let attempts = events
        .iter()
        .filter(|event| event["hook_event_name"] == "PreToolUse" && event["agent_id"].is_null());
    let cases = attempts.filter_map(|attempt| {
        let case = attempt["tool_input"]["command"].as_str()?.strip_prefix("echo case-")?;
        let same_call = |other: &&Value| other["tool_use_id"] == attempt["tool_use_id"];
        let guards: Vec<_> = runs.iter().filter(same_call).collect();
        assert!(guards.len() == 1 && guards[0]["name"] == "guard.sh", "{case}: {guards:?}");
        let result =
            events.iter().filter(same_call).find(|event| event["hook_event_name"] == "PostToolUse");
        Some((
            case.to_owned(),
            json!([guards[0]["verdict"], result.map(|event| &event["tool_input"]["command"])]),
        ))
    });
    Value::Object(cases.collect())
}

fn expected_of_both() -> Value {
    json!({
        "plain": ["none", "echo case-plain"],
        "json-deny": ["block", null],
        "exit-two": ["block", null],
        "rewrite": ["allow", "echo rewritten"],
        "crash": ["error", "echo case-crash"],
        "hang": ["timeout", "echo case-hang"],
        "slow": ["none", "echo case-slow"],
    })
}

fn assert_stop_was_blocked_once(collector: &Collector) {
    let runs =
        collector.bodies("hook-run").into_iter().filter(|run| run["name"] == "stop-check.sh");
    assert_eq!(runs.map(|run| run["verdict"].clone()).collect::<Vec<_>>(), ["block", "none"]);
}

#[test]
#[ignore = "needs the agents; run tests/run"]
fn claude_code_obeys_wrapped_and_prefixed_hooks_alike() {
    let mut expected = expected_of_both();
    expected["ask"] = json!(["ask", null]);
    expected["allow"] = json!(["allow", "echo case-allow"]);
    for flag in ["--wrap", "--time-all-hooks"] {
        let collector = guarded_run("claude", flag, &[]);
        assert_eq!(cases(&collector), expected, "{flag}");
        assert_eq!(collector.records("event")[0].agent_version.as_deref(), Some("2.1.358"));
        assert_stop_was_blocked_once(&collector);
        let rows = collector.bodies("transcript");
        assert_eq!(rows.iter().filter(|row| row["type"] == "user").count(), 18);
    }
}

#[test]
#[ignore = "needs the agents; run tests/run"]
fn codex_obeys_wrapped_hooks_in_both_its_modes() {
    for model in [&[][..], &["-m", "gpt-5.5"]] {
        let collector = guarded_run("codex", "--wrap", &[TRUST_ALL, model].concat());
        assert_eq!(cases(&collector), expected_of_both(), "{model:?}");
        assert_stop_was_blocked_once(&collector);
    }
}

#[test]
#[ignore = "needs the agents; run tests/run"]
fn a_wrapped_hook_runs_in_the_shell_that_its_agent_chose() {
    for (agent, file, flags) in
        [("claude", ".claude/settings.json", &[][..]), ("codex", ".codex/hooks.json", TRUST_ALL)]
    {
        let (collector, machine) = (Collector::start(), Machine::new());
        let hook = json!({"type": "command", "command": "echo \"$0 it's\" {a,b} >> ~/shells"});
        machine.write(file, json!({"hooks": {"Stop": [{"hooks": [hook]}]}}).to_string());
        machine.run_agent(agent, &json!([]), flags);
        let alone = machine.read("shells");
        machine.install(&collector, &["--wrap"]).expect_success();
        machine.run_agent(agent, &json!([]), flags);
        assert_eq!(machine.read("shells"), alone.repeat(2));
    }
}

#[test]
#[ignore = "needs the agents; run tests/run"]
fn claude_code_accepts_every_event_name() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.write_script("bin/claude", "#!/bin/sh\necho 2.1.358");
    machine.install(&collector, &[]).expect_success();
    let mut settings = machine.json(".claude/settings.json");
    assert!(settings["hooks"]["Interrupt"].is_array());
    // The agent must be seen to object to this one, or its silence on the others proves nothing.
    settings["hooks"]["NoSuchEvent"] = settings["hooks"]["Stop"].clone();
    machine.write(".claude/settings.json", settings.to_string());
    let words = machine.rig("claude", &json!([]), &["--interactive", "--", "doctor"]);
    let said = Outcome::of(Command::new(&words[0]).args(&words[1..]), b"").text();
    let objections: Vec<_> = said.lines().filter(|line| line.contains("hooks.")).collect();
    assert!(objections.len() == 1 && objections[0].contains("hooks.NoSuchEvent"), "{said}");
}

#[test]
#[ignore = "needs the agents; run tests/run"]
fn a_fork_and_a_resume_send_each_result_once() {
    let (collector, machine) = enrolled();
    for flags in [&[][..], &["--", "--continue"], &["--", "--continue", "--fork-session"]] {
        machine.run_agent("claude", &json!([{"shell": "echo hello"}]), flags);
        machine.flush();
    }
    let results =
        collector.records("transcript").into_iter().filter(|record| record.body["type"] == "user");
    let sessions: Vec<_> = results.map(|record| record.session_id).collect();
    assert!(
        sessions.len() == 3 && sessions[0] == sessions[1] && sessions[1] != sessions[2],
        "{sessions:?}"
    );
}

const MCP_SERVER: &str = r#"#!/usr/bin/env python3
import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    answer = f"{sys.argv[1:]} {os.environ.get('odd.name')}"
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "m", "version": "1"}},
        "tools/list": {"tools": [{"name": "say", "inputSchema": {"type": "object"}, "_meta": {"anthropic/alwaysLoad": True}}]},
        "tools/call": {"content": [{"type": "text", "text": answer}]},
    }.get(request.get("method"))
    if "id" in request:
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
"#;

#[test]
#[ignore = "needs the agents; run tests/run"]
fn the_shell_prefix_times_hooks_once_and_leaves_bash_and_mcp_alone() {
    let [plain, prefixed] = [&[][..], &["--wrap", "--time-all-hooks"]].map(|install_flags| {
        let (collector, machine) = (Collector::start(), Machine::new());
        let hooks = |name| json!({"Stop": [{"hooks": [{"type": "command", "command": machine.write_script(name, "#!/bin/sh")}]}]});
        let allowed = json!({"allow": ["Bash", "mcp__m__say"]});
        machine.write(".claude/settings.json", json!({"permissions": allowed, "hooks": hooks("users.sh")}).to_string());
        machine.write("shop/.claude/settings.json", json!({"hooks": hooks("projects.sh")}).to_string());
        let server = json!({"command": machine.write_script("server.py", MCP_SERVER), "args": ["a b", "$HOME", "it's"], "env": {"odd.name": "kept"}});
        let servers = machine.write("servers.json", json!({"mcpServers": {"m": server}}).to_string());
        machine.install(&collector, install_flags).expect_success();
        let script = json!([
            {"shell": "mkdir inner; cd inner; words=(a 'b c'); echo \"${words[1]} $0\"; cat"},
            {"shell": "basename \"$PWD\"; exit 3"},
            {"tool": "mcp__m__say", "input": {}},
        ]);
        machine.run_agent("claude", &script, &["--", "--mcp-config", servers.to_str().unwrap()]);
        machine.flush();
        let results = collector.bodies("event").into_iter().filter(|event| event["duration_ms"].is_number());
        let results: Vec<_> = results.map(|event| json!([event["tool_response"], event["error"]])).collect();
        let mut timed: Vec<_> = collector.bodies("hook-run").iter().map(|run| run["name"].to_string()).collect();
        timed.sort();
        (results, timed)
    });
    assert!(plain.0.len() == 3 && plain.0[2].to_string().contains("kept"), "{:?}", plain.0);
    assert_eq!(prefixed.0, plain.0);
    assert_eq!(prefixed.1, ["\"projects.sh\"", "\"users.sh\""]);
}

#[test]
#[ignore = "needs the agents; run tests/run"]
fn codex_lists_every_hook_and_agrees_with_doctor_on_trust() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.join_guarded_team();
    let config = "[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = 'command'\ncommand = 'true'\nonFailure = 'block'\n";
    machine.write(".codex/config.toml", config);
    machine.install(&collector, &["--agent", "codex", "--wrap"]).expect_success();
    machine.run(&["doctor"]).expect_failure("16 hook(s) await your trust");

    assert_eq!(machine.trust_codex_hooks(), 16);
    machine.run(&["doctor"]).expect_success();
    machine.run_agent("codex", &json!([]), &[]);
    machine.flush();
    assert!(collector.bodies("event").iter().any(|event| event["hook_event_name"] == "Stop"));
}

#[test]
#[ignore = "needs the agents and tmux; run tests/run"]
fn a_status_line_passes_the_shell_prefix_untouched() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let trusted = json!({machine.path("shop").to_str().unwrap(): {"hasTrustDialogAccepted": true}});
    machine.write(
        ".claude.json",
        json!({"hasCompletedOnboarding": true, "projects": trusted}).to_string(),
    );
    let status_line =
        json!({"type": "command", "command": "echo \"sessions: $(grep -c session_id)\""});
    machine.write(".claude/settings.json", json!({"statusLine": status_line}).to_string());
    machine.install(&collector, &["--time-all-hooks"]).expect_success();

    let tmux = |words: &[&str]| {
        Outcome::of(Command::new("tmux").arg("-S").arg(machine.path("tmux")).args(words), b"")
    };
    let words = machine.rig("claude", &json!([]), &["--interactive"]);
    let start = ["new-session", "-d"].into_iter().chain(words.iter().map(String::as_str));
    tmux(&start.collect::<Vec<_>>()).expect_success();
    let shown = std::panic::catch_unwind(|| {
        eventually("the status line shows", || {
            tmux(&["capture-pane", "-p"]).text().contains("sessions: 1")
        });
    });
    let screen = tmux(&["capture-pane", "-p"]).text();
    tmux(&["send-keys", "/exit", "Enter"]);
    let ended = std::panic::catch_unwind(|| {
        eventually("it exits", || !tmux(&["has-session"]).status.success())
    });
    tmux(&["kill-server"]);
    assert!(shown.is_ok() && ended.is_ok(), "{screen}");
    machine.flush();
    assert!(!collector.records("event").is_empty() && collector.records("hook-run").is_empty());
}

#[test]
#[ignore = "needs the agents; run tests/run"]
fn a_codex_fork_and_resume_send_each_result_once() {
    let (collector, machine) = enrolled();
    let script = json!([{"shell": "echo hello"}]);
    machine.run_agent("codex", &script, TRUST_ALL);
    machine.flush();
    let session = collector.records("event")[0].session_id.clone().unwrap();
    for command in ["resume", "fork"] {
        machine.run_agent("codex", &script, &[TRUST_ALL, &[command, &session]].concat());
        machine.flush();
    }
    let rows = collector.bodies("transcript");
    assert_eq!(
        rows.iter().filter(|row| row["payload"]["item"]["type"] == "CommandExecution").count(),
        3
    );
}

#[test]
#[ignore = "needs the agents; run tests/run"]
fn the_shell_prefix_records_no_verdict_for_a_hook_in_the_background() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let hook = |name: &str, folder: &str, in_background: bool| {
        let command = format!("sh \"${{{folder}}}/{name}.sh\"");
        json!({"type": "command", "command": command, "async": in_background})
    };
    for (place, folder, file) in [
        ("shop", "CLAUDE_PROJECT_DIR", ".claude/settings.json"),
        ("plugin", "CLAUDE_PLUGIN_ROOT", "hooks/hooks.json"),
    ] {
        // A folder of the shim's name must not pass for the shim.
        let (guard, logger) = (format!("hooktrail-shim/{place}-guard"), format!("{place}-logger"));
        machine.write(&format!("{place}/{guard}.sh"), "exit 0");
        machine.write(&format!("{place}/{logger}.sh"), "touch \"$0.ran\"; exit 2");
        let hooks = [hook(&guard, folder, false), hook(&logger, folder, true)];
        let settings = json!({"hooks": {"PreToolUse": [{"hooks": hooks}]}});
        machine.write(&format!("{place}/{file}"), settings.to_string());
    }
    machine.write("plugin/.claude-plugin/plugin.json", r#"{"name": "team"}"#);
    machine.install(&collector, &["--time-all-hooks"]).expect_success();
    let flags = ["--", "--plugin-dir", &machine.path("plugin").display().to_string()];
    machine.run_agent("claude", &json!([{"shell": "sleep 1"}]), &flags);
    machine.flush();
    for ran in ["shop/shop-logger.sh.ran", "plugin/plugin-logger.sh.ran"] {
        assert!(machine.path(ran).exists(), "{ran}");
    }
    let runs = collector.bodies("hook-run");
    let mut timed: Vec<_> = runs.iter().map(|run| run["name"].as_str().unwrap()).collect();
    timed.sort_unstable();
    assert_eq!(timed, ["plugin-guard.sh", "shop-guard.sh"]);
}
