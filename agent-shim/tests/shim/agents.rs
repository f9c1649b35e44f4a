//! Setting up Gemini CLI, Copilot CLI and Cursor, and recording each agent once.

use std::fs;

use serde_json::{Value, json};

use crate::support::rig::guarded;
use crate::support::{Collector, Machine, Outcome, SHIM};

const GEMINI: &str = ".gemini/settings.json";
const COPILOT: &str = ".copilot/hooks/hooktrail.json";
const CURSOR: &str = ".cursor/hooks.json";

fn install_with_nothing_on_path(machine: &Machine, collector: &Collector) -> String {
    Outcome::of(machine.installer(collector).env("PATH", ""), b"").expect_success()
}

#[test]
fn only_the_agents_that_are_present_are_set_up_and_every_byte_comes_back() {
    let (collector, machine) = (Collector::start(), Machine::new());
    assert!(install_with_nothing_on_path(&machine, &collector).contains("no agent was found"));
    assert_eq!(fs::read_dir(machine.home()).unwrap().count(), 1);

    let originals = [
        (GEMINI, "// Mine\r\n{\"hooks\": {/* none */}, \"url\": \"a://b\" // last\r\n}\r\n"),
        (".copilot/settings.json", r#"{"hooks": {"agentStop": [{"command": "\u0074rue"}]}}"#),
        (".copilot/hooks/team.json", r#"{"version":1,"hooks":{"preToolUse":[{"bash":"true"}]}}"#),
        (".copilot/hooks/broken.json", "{"),
        (CURSOR, r#"{"version": 1, "hooks": {"stop": [{"command": "./audit.sh"}]}}"#),
    ];
    for (file, text) in originals {
        machine.write(file, text);
    }

    let said = install_with_nothing_on_path(&machine, &collector);
    assert!(said.contains("hooktrail.json; 2 of your hooks wrapped"), "{said}");
    assert!(!machine.path(".claude").exists() && !machine.path(".codex").exists());
    assert!(machine.json(CURSOR)["hooks"]["preToolUse"].is_null());
    assert_eq!(install_with_nothing_on_path(&machine, &collector).matches("no change").count(), 3);

    let report = machine.run(&["doctor"]).expect_success();
    assert!(report.contains("2 of your 2 hook(s)") && report.contains("0 of your 1 hook(s)"));

    machine.run(&["uninstall"]).expect_success();
    assert!(!machine.path(COPILOT).exists());
    for (file, text) in originals {
        assert_eq!(machine.read(file), text);
    }
}

#[test]
fn an_agents_variable_moves_its_files_and_the_folders_that_were_made_go_again() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let mut installer = machine.installer(&collector);
    installer.args(["--agent", "gemini", "--agent", "copilot"]);
    installer.env("GEMINI_CLI_HOME", machine.path("g")).env("COPILOT_HOME", machine.path("c"));
    Outcome::of(&mut installer, b"").expect_success();
    assert!(machine.path("g").join(GEMINI).exists());
    assert!(machine.path("c/hooks/hooktrail.json").exists());

    machine.run(&["uninstall"]).expect_success();
    assert_eq!(fs::read_dir(machine.home()).unwrap().count(), 0);
}

#[test]
fn doctor_finds_the_settings_that_turn_hooks_off() {
    for (file, settings, cause) in [
        (GEMINI, json!({"hooksConfig": {"enabled": false}}), "turns hooks off"),
        (GEMINI, json!({"hooksConfig": {"disabled": ["hooktrail"]}}), "disables Hooktrail's"),
        (".copilot/settings.json", json!({"disableAllHooks": true}), "sets disableAllHooks"),
    ] {
        let (collector, machine) = (Collector::start(), Machine::new());
        machine.write(file, settings.to_string());
        assert!(install_with_nothing_on_path(&machine, &collector).contains(cause));
        machine.run(&["doctor"]).expect_failure(cause);
    }
}

/// The payloads are made from Cursor's documents.
#[test]
fn an_agent_that_runs_anothers_hooks_is_recorded_once_under_its_own_name() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let agents = ["--agent", "claude-code", "--agent", "cursor"];
    machine.install(&collector, &agents).expect_success();
    let (borrowed, own) = (machine.json(".claude/settings.json"), machine.json(CURSOR));

    for (name, in_claude_code) in [("preToolUse", "PreToolUse"), ("postToolUse", "PostToolUse")] {
        let event = json!({
            "hook_event_name": name, "conversation_id": "c1", "cursor_version": "2.4.1",
            "tool_name": "Shell", "tool_use_id": "call-1", "tool_input": {"command": "ls"},
        });
        let hooks = [&borrowed["hooks"][in_claude_code][0]["hooks"][0], &own["hooks"][name][0]];
        for line in hooks.iter().filter_map(|hook| hook["command"].as_str()) {
            let input = event.to_string();
            Outcome::of(machine.program("sh").args(["-c", line]), input.as_bytes())
                .expect_silence();
        }
    }

    machine.flush();
    let events = collector.records("event");
    let seen = events.iter().map(|event| json!([event.agent, event.body["hook_event_name"]]));
    assert_eq!(
        Value::from_iter(seen),
        json!([["cursor", "preToolUse"], ["cursor", "postToolUse"]])
    );
}

#[test]
#[ignore = "needs the agents; run tests/run"]
fn without_the_shim_gemini_and_copilot_run_their_tools_and_obey_their_guards() {
    let (collector, machine) = (Collector::start(), Machine::new());
    // Only bash, in which both agents run a hook, can run this.
    let guard = "[[ $(cat) == *forbidden* ]] || exit 0; echo No >&2; exit 2";
    let mut gemini: Value =
        serde_json::from_slice(&fs::read(guarded("gemini-settings.json")).unwrap()).unwrap();
    gemini["hooks"]["BeforeTool"] = json!([{"hooks": [{"type": "command", "command": guard}]}]);
    machine.write(GEMINI, gemini.to_string());
    let copilot = json!({"version": 1, "hooks": {"preToolUse": [{"bash": guard}]}});
    machine.write(".copilot/hooks/team.json", copilot.to_string());

    fs::create_dir(machine.path("bin")).unwrap();
    std::os::unix::fs::symlink(SHIM, machine.path("bin/hooktrail-shim")).unwrap();
    let said = machine.install(&collector, &[]).expect_success();
    assert_eq!(said.matches("1 of your hooks wrapped").count(), 2, "{said}");
    fs::remove_file(machine.path("bin/hooktrail-shim")).unwrap();

    for (agent, flag) in [("gemini", "--yolo"), ("copilot", "--allow-all-tools")] {
        let steps = ["forbidden", agent].map(|name| json!({"shell": format!("touch {name}")}));
        let said = machine.run_agent(agent, &json!(steps), &["--", flag]);
        assert!(!said.contains("hooktrail-shim hook") && !said.contains("No such file"), "{said}");
        assert!(machine.path("shop").join(agent).exists(), "{said}");
    }
    assert!(!machine.path("shop/forbidden").exists());
}
