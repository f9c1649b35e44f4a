//! `doctor` names what is wrong, and how to mend it.

use serde_json::{Value, json};

use crate::support::rig::TRUST_ALL;
use crate::support::{Collector, Machine, Mood, Outcome, SHIM, enrolled, eventually};

const SETTINGS: &str = ".claude/settings.json";

fn claude_code_only() -> (Collector, Machine) {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.install(&collector, &["--agent", "claude-code"]).expect_success();
    (collector, machine)
}

#[test]
fn a_healthy_machine_passes_and_its_test_event_arrives() {
    let (collector, machine) = claude_code_only();
    let said = machine.run(&["doctor"]).expect_success();
    assert!(said.lines().all(|line| line.starts_with("ok")), "{said}");
    let record = &collector.records("event")[0];
    assert_eq!(
        (&record.body, &record.session_id),
        (&json!({"hook_event_name": "HooktrailDoctor"}), &None)
    );
}

#[test]
fn a_machine_that_is_not_enrolled_is_told_to_install() {
    Machine::new().run(&["doctor"]).expect_failure("install --url URL --token TOKEN");
}

#[test]
fn a_revoked_token_is_named() {
    let (collector, machine) = claude_code_only();
    collector.be(Mood::Refusing(403));
    machine.run(&["doctor"]).expect_failure("the token is not accepted");
}

#[test]
fn a_clock_that_is_hours_off_is_named() {
    let (collector, machine) = claude_code_only();
    collector.seen().clock_ahead_us = 3 * 3_600_000_000 + 600_000_000;
    assert!(machine.run(&["doctor"]).expect_success().contains("3h "));
}

#[test]
fn hooks_that_would_not_run_are_named() {
    let (collector, machine) = claude_code_only();
    let healthy = machine.read(SETTINGS);
    for (settings, cause, state) in [
        (
            healthy.replacen('{', r#"{"disableAllHooks": true,"#, 1),
            "sets disableAllHooks",
            "disabled",
        ),
        (healthy.replace(SHIM, "/gone/hooktrail-shim"), "which is gone", "missing"),
        (
            healthy.replace("\"PostToolBatch\"", "\"Other\""),
            "no hook on PostToolBatch",
            "installed",
        ),
        (healthy.replace("/.hooktrail", "/other"), "not this user's state", "missing"),
        (healthy.replacen('{', r#"{"model": 5,"#, 1), "ignores all of", "disabled"),
        (healthy.replace(r#""timeout":10"#, r#""timeout":"10""#), "under PreToolUse", "disabled"),
        ("{}".to_owned(), "the hooks are gone", "missing"),
        ("{\n,".to_owned(), "line 2", "missing"),
    ] {
        machine.write(SETTINGS, settings);
        machine.run(&["doctor"]).expect_failure(cause);
        assert_eq!(
            collector.seen().check_ins.last().unwrap()["agents"][0]["hooks"],
            state,
            "{cause}"
        );
    }
}

/// Each makes Claude Code skip its whole settings file.
fn flawed_settings() -> Vec<(&'static str, Value)> {
    vec![
        ("statusLine", json!({"command": "x"})),
        ("permissions", json!({"defaultMode": "yolo"})),
        ("cleanupPeriodDays", json!(-1)),
        ("sandbox", json!({"enabled": "yes"})),
        ("availableModels", json!([1])),
        ("feedbackSurveyRate", json!(2)),
    ]
}

fn change_setting(machine: &Machine, key: &str, value: Value) {
    let mut settings = machine.json(SETTINGS);
    settings[key] = value;
    machine.write(SETTINGS, settings.to_string());
}

#[test]
fn a_setting_that_voids_the_file_is_named() {
    let (_collector, machine) = claude_code_only();
    let healthy = machine.read(SETTINGS);
    for (key, value) in flawed_settings() {
        machine.write(SETTINGS, &healthy);
        change_setting(&machine, key, value);
        machine.run(&["doctor"]).expect_failure(key);
    }

    machine.write(SETTINGS, &healthy);
    change_setting(&machine, "permissions", json!({"defaultMode": "ofALaterVersion"}));
    eventually("a hook has run since the change", || {
        machine.hook(&json!({"hook_event_name": "Stop", "session_id": "s1"}));
        machine.run(&["doctor"]).status.success()
    });
}

#[test]
#[ignore = "needs the agents; run tests/run"]
fn claude_code_agrees_on_which_settings_are_flawed() {
    let (collector, machine) = claude_code_only();
    for (key, value) in [
        ("permissions", json!({"defaultMode": "manual", "allow": [1]})),
        ("statusLine", json!({"type": "command", "command": "true"})),
        ("attribution", json!(false)),
        ("effortLevel", json!("odd")),
        ("allowedMcpServers", json!(1)),
    ] {
        change_setting(&machine, key, value);
    }
    machine.run(&["doctor"]).expect_success();
    machine.run_agent("claude", &json!([]), &[]);
    machine.flush();
    assert!(collector.records("event").iter().any(|event| event.session_id.is_some()));

    machine.write(SETTINGS, Value::from_iter(flawed_settings()).to_string());
    let said = machine.run_agent("claude", &json!([]), &["--interactive", "--", "doctor"]);
    for (key, _) in flawed_settings() {
        assert!(said.contains(&format!("› {key}")), "{key}: {said}");
    }
}

#[test]
fn a_variable_that_leads_to_a_folder_without_hooks_is_named() {
    let (collector, machine) = enrolled();
    for (variable, agent) in [("CLAUDE_CONFIG_DIR", "claude-code"), ("CODEX_HOME", "codex")] {
        let moved = |command: &mut std::process::Command| {
            Outcome::of(command.env(variable, machine.path(agent)).env("PATH", ""), b"")
        };
        moved(&mut machine.shim(&["doctor"])).expect_failure(&format!("{variable} leads to"));

        moved(machine.installer(&collector).args(["--agent", agent])).expect_success();
        moved(&mut machine.shim(&["doctor"])).expect_success();
    }
}

#[test]
fn a_repository_that_turns_hooks_off_is_named() {
    let (_collector, machine) = claude_code_only();
    machine.write("shop/.claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    let outcome = Outcome::of(machine.shim(&["doctor"]).current_dir(machine.path("shop")), b"");
    outcome.expect_failure("settings.local.json sets disableAllHooks");
}

#[test]
fn codex_is_told_to_trust_and_to_switch_on() {
    let (_collector, machine) = enrolled();
    let doctor = || Outcome::of(machine.shim(&["doctor"]).env("PATH", ""), b"");
    assert!(doctor().expect_success().contains("not found here; if you use it, 12 hook(s) await"));
    machine.write(".codex/auth.json", "{}");
    doctor().expect_failure("await your trust");
    machine.write(".codex/config.toml", "[features]\nhooks = false\n");
    machine.run(&["doctor"]).expect_failure("turns hooks off");
}

#[test]
fn a_hooks_file_that_codex_would_ignore_is_named() {
    for (text, flaw) in [
        ("\u{feff}{\"description\": \"mine\"}", "a byte-order mark"),
        (r#"{"$schema": "x"}"#, r#"the key "$schema""#),
        (r#"{"hooks": {"Stop": [{"hooks": [{"type": "http"}]}]}}"#, r#"type "http""#),
        (r#"{"hooks": {"Stop": [{"hooks": [{"type": "mcp_tool"}]}]}}"#, r#"no "server""#),
        (
            r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "x", "timeout": 1.5}]}]}}"#,
            "not a whole number",
        ),
    ] {
        let (collector, machine) = (Collector::start(), Machine::new());
        machine.write(".codex/hooks.json", text);
        assert!(machine.install(&collector, &[]).expect_success().contains(flaw), "{flaw}");
        assert_eq!(collector.seen().check_ins[0]["agents"][1]["hooks"], "disabled");
        machine.run(&["doctor"]).expect_failure(flaw);
    }
}

#[test]
fn only_a_finished_turn_with_no_hook_after_it_raises_the_alarm() {
    let (collector, machine) = claude_code_only();
    let write_row = |stop_reason: &str| {
        let now = humantime::format_rfc3339_micros(std::time::SystemTime::now()).to_string();
        let row = json!({"timestamp": now, "message": {"stop_reason": stop_reason}});
        machine.write(".claude/projects/shop/s1.jsonl", format!("{row}\n"));
    };

    write_row("tool_use");
    machine.run(&["doctor"]).expect_success();

    write_row("end_turn");
    machine.run(&["doctor"]).expect_failure("it ran no hook for the turn in");
    assert_eq!(collector.seen().check_ins.last().unwrap()["agents"][0]["hooks"], "disabled");
    let said = machine.install(&collector, &["--agent", "claude-code"]).expect_success();
    assert!(said.contains("Claude Code is not covered"), "{said}");

    change_setting(&machine, "model", json!("another"));
    machine.run(&["doctor"]).expect_failure("it ran no hook for the turn in");

    machine.hook(&json!({"hook_event_name": "Stop", "session_id": "s1"}));
    machine.run(&["doctor"]).expect_success();
}

#[test]
#[ignore = "needs the agents; run tests/run"]
fn a_real_session_without_hooks_is_noticed_and_one_with_them_is_not() {
    let codex_without_hooks = &["--", "--disable", "hooks"][..];
    for (agent, name, with_hooks, without_hooks) in [
        (
            "claude",
            "claude-code",
            &[][..],
            &["--", "--continue", "--setting-sources", "project"][..],
        ),
        ("codex", "codex", TRUST_ALL, codex_without_hooks),
    ] {
        let (collector, machine) = (Collector::start(), Machine::new());
        machine.install(&collector, &["--agent", name]).expect_success();
        if agent == "codex" {
            machine.trust_codex_hooks();
        }

        machine.run_agent(agent, &json!([]), with_hooks);
        machine.run(&["doctor"]).expect_success();

        machine.run_agent(agent, &json!([]), without_hooks);
        machine.run(&["doctor"]).expect_failure("it ran no hook for the turn in");
    }
}
