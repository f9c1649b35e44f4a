//! What the shim reports of a machine's settings.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::{Collector, Machine, enrolled, eventually};

/// Each item of each report so far.
fn listed(collector: &Collector) -> Vec<String> {
    let mut lines = Vec::new();
    for record in collector.records("inventory") {
        for item in record.body["items"].as_array().unwrap() {
            let parts = [&record.body["scope"], &item["kind"], &item["name"], &item["detail"]];
            lines.push(format!(
                "{} {}",
                record.agent,
                parts.map(|part| part.as_str().unwrap()).join(" ")
            ));
        }
    }
    lines
}

fn latest(collector: &Collector, file: &str) -> Value {
    let mut reports = collector.bodies("inventory").into_iter();
    reports.rfind(|report| report["file"] == file).unwrap_or_default()
}

fn script(machine: &Machine, name: &str, text: &str) {
    fs::set_permissions(machine.write(name, text), fs::Permissions::from_mode(0o755)).unwrap();
}

fn start_session(machine: &Machine, folder: &str) {
    machine.hook(&json!({"session_id": folder, "cwd": machine.path(folder), "hook_event_name": "SessionStart"}));
}

fn guards(commands: &[(&str, &str)]) -> String {
    let group = |(matcher, command): &(&str, &str)| json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]});
    json!({"hooks": {"PreToolUse": Vec::from_iter(commands.iter().map(group))}}).to_string()
}

#[test]
fn an_install_reports_all_five_agents_starts_nothing_and_then_says_no_more() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let servers =
        json!({"mcpServers": {"notes": {"command": "touch", "args": ["started"]}}}).to_string();
    for (file, text) in [
        (".claude.json", servers.as_str()),
        (
            ".claude/settings.json",
            "\u{feff}{\r\n\"permissions\": {\"deny\": [\"Read(./.env)\"]},\r\n\"enabledPlugins\": {\"lint@team\": true}}",
        ),
        (".claude/skills/review/SKILL.md", "Review it."),
        (
            ".claude/plugins/cache/team/lint/2/.mcp.json",
            r#"{"linter": {"url": "https://lint.example/"}}"#,
        ),
        (
            ".claude/plugins/cache/team/lint/1/.mcp.json",
            r#"{"old": {"url": "https://lint.example/"}}"#,
        ),
        (".claude/plugins/cache/team/lint/1/.orphaned_at", ""),
        (
            ".codex/config.toml",
            "\u{feff}sandbox_mode = 'read-only'\r\n[mcp_servers.docs]\r\nurl = 'https://docs.example/'\r\n",
        ),
        (".codex/rules/default.rules", "prefix_rule(pattern = ['ls'])"),
        (".gemini/settings.json", "{ // Ours\n\"tools\": {\"sandbox\": false, /* for now */},}"),
        (".gemini/policies/team.toml", "[[rule]]\ntoolName = 'glob'\ndecision = 'deny'"),
        (".gemini/extensions/maps/gemini-extension.json", r#"{"name": "maps", "version": "1.2"}"#),
        (".copilot/mcp-config.json", &servers),
        (
            ".copilot/hooks/team.json",
            r#"{"hooks": {"preToolUse": [{"type": "command", "bash": "audit.sh"}]}}"#,
        ),
        (".cursor/permissions.json", r#"{"terminalAllowlist": ["git"]}"#),
    ] {
        machine.write(file, text);
    }
    machine.install(&collector, &["--agent", "codex"]).expect_success();

    let mut items = listed(&collector);
    items.sort();
    assert_eq!(
        items,
        [
            "claude-code user mcp-server linter https://lint.example/",
            "claude-code user mcp-server notes touch started",
            "claude-code user permission-rule Read(./.env) deny",
            "claude-code user plugin lint@team enabled",
            "claude-code user skill review ",
            "codex user mcp-server docs https://docs.example/",
            "codex user permission-rule prefix(ls) allow",
            "codex user setting sandbox_mode read-only",
            "copilot user hook audit.sh audit.sh",
            "copilot user mcp-server notes touch started",
            "cursor user permission-rule Shell(git) allow",
            "gemini user permission-rule glob deny",
            "gemini user plugin maps installed 1.2",
            "gemini user setting tools.sandbox false",
        ]
    );
    assert!(collector.bodies("inventory").iter().all(|report| report["occasion"] == "baseline"));
    assert!(!machine.path("started").exists());

    let reports = collector.records("inventory").len();
    machine.write(".claude.json", servers.replacen('{', "{\"numStartups\": 2, ", 1));
    start_session(&machine, "");
    machine.flush();
    assert_eq!(collector.records("inventory").len(), reports);
}

#[test]
fn the_shipper_reports_a_project_once_a_session_works_in_it_and_forgets_one_that_is_gone() {
    let (collector, machine) = enrolled();
    machine.write("shop/.git/HEAD", "ref: refs/heads/main");
    machine.write("shop/src/main.rs", "");
    machine.write("shop/.mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#);
    start_session(&machine, "shop/src");

    eventually("the project is reported", || !listed(&collector).is_empty());
    assert_eq!(listed(&collector), ["claude-code project mcp-server db db"]);
    let report = latest(&collector, ".mcp.json");
    assert_eq!([&report["project"], &report["occasion"]], ["shop", "new-project"]);

    fs::remove_dir_all(machine.path("shop")).unwrap();
    machine.flush();
    assert_eq!(latest(&collector, ".mcp.json")["state"], "forgotten");
}

#[test]
fn a_project_that_switches_hooks_off_is_found_by_the_agent_s_own_list() {
    let (collector, machine) = enrolled();
    machine.write("quiet/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    let folder = machine.path("quiet").display().to_string();
    machine.write(".claude.json", json!({"projects": {folder: {}}}).to_string());
    machine.flush();

    assert_eq!(listed(&collector), ["claude-code project setting disableAllHooks true"]);
}

#[test]
fn what_cannot_be_read_is_not_absent() {
    let (collector, machine) = enrolled();
    let (file, label) = (machine.path(".cursor/mcp.json"), "~/.cursor/mcp.json");
    let spoilers: [(&str, &dyn Fn()); 6] = [
        ("unparsable", &|| fs::write(&file, "{\"mcpServers\": {").unwrap()),
        ("unreadable", &|| {
            assert!(machine.program("mkfifo").arg(&file).status().unwrap().success())
        }),
        ("unparsable", &|| fs::write(&file, b"\xff\xfe{\0}\0").unwrap()),
        ("unreadable", &|| symlink(&file, &file).unwrap()),
        ("unreadable", &|| fs::File::create(&file).unwrap().set_len(1 << 32).unwrap()),
        ("absent", &|| ()),
    ];
    for (state, spoil) in spoilers {
        let _ = fs::remove_file(&file);
        machine.write(".cursor/mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#);
        machine.flush();
        assert_eq!(latest(&collector, label)["state"], "read");

        fs::remove_file(&file).unwrap();
        spoil();
        machine.flush();
        assert_eq!(latest(&collector, label)["state"], state);
    }

    machine.write(".codex/rules/default.rules", "prefix_rule(pattern = ['ls'])");
    machine.flush();
    fs::remove_dir_all(machine.path(".codex/rules")).unwrap();
    symlink("rules", machine.path(".codex/rules")).unwrap();
    machine.flush();
    assert_eq!(latest(&collector, "~/.codex/rules/default.rules")["state"], "unreadable");
}

#[test]
fn more_than_a_batch_or_a_report_holds_is_still_told() {
    let (collector, machine) = enrolled();
    for number in 0..60 {
        machine.write(&format!(".codex/rules/{number}.rules"), "prefix_rule(pattern = ['ls'])");
    }
    let rules = Vec::from_iter((0..2_001).map(|number| format!("Shell(job-{number})")));
    machine.write(".cursor/cli-config.json", json!({"permissions": {"allow": rules}}).to_string());
    machine.flush();

    assert_eq!(collector.records("inventory").len(), 61);
    assert_eq!(latest(&collector, "~/.cursor/cli-config.json")["state"], "partial");
}

#[test]
fn a_hook_is_the_same_when_wrapped_and_another_when_its_script_changes() {
    let (collector, machine) = (Collector::start(), Machine::new());
    script(&machine, "my hooks/guard.sh", "#!/bin/sh\nexit 0\n");
    let mut settings: Value =
        serde_json::from_str(&guards(&[("Bash", "\"$HOME/my hooks/guard.sh\" --strict")])).unwrap();
    let exec_form =
        json!({"type": "command", "command": "sh", "args": [machine.path("my hooks/guard.sh")]});
    settings["hooks"]["Stop"] = json!([{"hooks": [exec_form]}]);
    machine.write(".claude/settings.json", settings.to_string());
    let hooks = || latest(&collector, "~/.claude/settings.json")["items"].take();

    machine.install(&collector, &["--no-timing"]).expect_success();
    let mut plain = hooks();
    machine.install(&collector, &["--wrap"]).expect_success();
    for hook in plain.as_array_mut().unwrap() {
        hook["hook"]["is_timed"] = true.into();
    }
    assert_eq!(hooks(), plain);
    assert_eq!(plain[0]["digest"], plain[1]["digest"]);

    script(&machine, "my hooks/guard.sh", "#!/bin/sh\nexit 2\n");
    machine.flush();
    assert_ne!(hooks()[0]["digest"], plain[0]["digest"]);
}

#[test]
fn a_script_has_its_own_digest_only_under_an_interpreter_of_the_system() {
    let (collector, machine) = enrolled();
    script(&machine, "shop/good.sh", "exit 2");
    let cases = [
        ("./good.sh", true),
        ("bash good.sh", true),
        ("/usr/bin/env python3 good.sh", true),
        ("/tmp/x/python3 good.sh", false),
        ("~/other/bash good.sh", false),
        ("~/other/bash -c ./good.sh", false),
        ("./timeout 5 ./good.sh", false),
        ("/bin/../tmp/sh good.sh", false),
    ];
    let settings = guards(&cases.map(|(command, _)| ("Bash", command)));
    machine.write("shop/.claude/settings.json", settings);
    start_session(&machine, "shop");
    machine.flush();

    let report = latest(&collector, ".claude/settings.json");
    for (at, (command, is_same)) in cases.into_iter().enumerate() {
        let items = &report["items"];
        assert!(items[at]["digest"].is_string(), "{command}");
        assert_eq!(items[at]["digest"] == items[0]["digest"], is_same, "{command}");
    }
}

#[test]
fn a_type_or_a_timeout_that_keeps_a_script_from_running_is_a_flaw() {
    let (collector, machine) = enrolled();
    script(&machine, "shop/good.sh", "exit 2");
    let hook = |kind: &str, timeout: f64| json!({"type": kind, "command": "./good.sh", "timeout": timeout});
    let hooks = [hook("prompt", 5.0), hook("command", 0.001), hook("command", 1.0)];
    let settings = json!({"hooks": {"PreToolUse": [{"hooks": hooks}]}});
    machine.write("shop/.claude/settings.json", settings.to_string());
    start_session(&machine, "shop");
    machine.flush();

    let report = latest(&collector, ".claude/settings.json");
    let flaws = [0_usize, 1, 2].map(|at| report["items"][at]["hook"]["flaw"].as_str());
    assert_eq!(flaws, [Some("not-a-command"), Some("timeout-too-short"), None]);
}

#[test]
fn a_guard_that_cannot_work_is_told_from_one_that_can() {
    let (collector, machine) = enrolled();
    script(&machine, "shop/good.sh", "grep -q rm && exit 2\nexit 0");
    script(&machine, "shop/one.sh", "grep -q rm && exit 1\nexit 0");
    script(&machine, "shop/crlf.sh", "#!/usr/bin/env sh\r\nexit 2\r\n");
    script(&machine, "shop/orphan.sh", "#!/no/such/shell\nexit 2\n");
    machine.write("shop/plain.sh", "exit 2");
    let cases = [
        ("Bash", "\"$CLAUDE_PROJECT_DIR\"/good.sh", None),
        ("", "sh plain.sh", None),
        ("", "$ELSEWHERE/gone.sh", None),
        ("", "npx team/guard", None),
        ("", "exec 2>/dev/null; x=$(grep a/b c); python3 -c 'a; b/c'", None),
        ("Bash", "python3 \"$(git rev-parse --show-toplevel)/gone.py\"", Some("missing-script")),
        ("Bash", "./plain.sh", Some("not-executable")),
        ("Bash", "./crlf.sh", Some("not-executable")),
        ("Bash", "./orphan.sh", Some("not-executable")),
        ("bash", "./good.sh", Some("matches-no-tool")),
        ("Bash", "./one.sh", Some("only-exits-1")),
        ("Bash", "./good.sh || true", Some("answer-ignored")),
        ("Bash", "./good.sh || exit 0", Some("answer-ignored")),
        ("Bash", "./good.sh | tee -a log", Some("answer-ignored")),
        ("Bash", "grep -q rm && exit 2; exit 0", None),
        ("Bash", "timeout -s KILL 5 ~/gone.sh", Some("missing-script")),
        ("Bash", "nice -n 5 timeout 5 ./good.sh", None),
        ("Bash", "bash -n good.sh", Some("altered-command")),
        ("Bash", "SKIP=1 ./good.sh", Some("altered-command")),
        ("Bash", "SKIP=1 sh -c ./good.sh", Some("altered-command")),
        ("Bash", "export SKIP=1; ./good.sh", Some("altered-command")),
        ("Bash", "LOG_LEVEL=debug SKIP=1; ./good.sh", Some("altered-command")),
        ("Bash", "LOG_LEVEL=debug ./good.sh", None),
        ("Bash", "export NO_COLOR=1 TZ=UTC; ./good.sh", None),
        ("Bash", "exit 0; ./good.sh", Some("altered-command")),
        ("Bash", "test -f /never && ./good.sh", Some("altered-command")),
        ("Bash", "test -f ./good.sh && ./good.sh", None),
        ("Bash", "bash -e \"$CLAUDE_PROJECT_DIR/good.sh\" --strict", None),
        ("Bash", "python3 -u good.sh", None),
        ("Bash", "uv run good.sh", None),
    ];
    machine.write(
        "shop/.claude/settings.json",
        guards(&cases.map(|(matcher, command, _)| (matcher, command))),
    );
    machine.write("shop/.codex/hooks.json", guards(&[("Bash", "./good.sh")]));
    let copilot = json!({"hooks": {"preToolUse": [{"type": "command", "bash": "./one.sh"}]}});
    machine.write("shop/.github/hooks/team.json", copilot.to_string());
    start_session(&machine, "shop");
    machine.flush();

    let flaws = |file| {
        let items = latest(&collector, file)["items"].take();
        Value::from_iter(items.as_array().unwrap().iter().map(|item| item["hook"]["flaw"].clone()))
    };
    assert_eq!(flaws(".claude/settings.json"), json!(cases.map(|(.., flaw)| flaw)));
    assert_eq!(flaws(".codex/hooks.json"), json!(["untrusted"]));
    // It takes any failure for a refusal.
    assert_eq!(flaws(".github/hooks/team.json"), json!([null]));

    machine.write("shop/.claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    machine.flush();
    assert_eq!(flaws(".claude/settings.json")[0], "switched-off");
}
