//! `install` and `uninstall`, on settings as people keep them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::{Collector, Machine, Mood, Outcome, enrolled, fake_token, tool_event};

const CLAUDE: &str = ".claude/settings.json";
const CODEX: &str = ".codex/hooks.json";

const TEAMS: &str = r#"{
    "zebra": 1.50,
    "hooks": {
        "PreToolUse": [
            {"matcher": "Bash", "hooks": [{"type": "command", "command": "~/caf\u00e9.sh"}]}
        ],
        "Stop": [ ]
    },
    "apple": 12345678901234567890123
}"#;

fn mode(machine: &Machine, relative: &str) -> u32 {
    fs::metadata(machine.path(relative)).unwrap().permissions().mode() & 0o777
}

#[test]
fn with_no_agent_on_path_both_get_the_safe_events() {
    let (collector, machine) = enrolled();
    let hooks = &machine.json(CLAUDE)["hooks"];
    for event in [
        "PreToolUse",
        "PostToolBatch",
        "PostToolUseFailure",
        "PermissionRequest",
        "PermissionDenied",
        "StopFailure",
        "Notification",
    ] {
        assert!(hooks[event].is_array(), "{event}");
    }
    for event in [
        "WorktreeCreate",
        "WorktreeRemove",
        "MessageDisplay",
        "PreModelSwitch",
        "PreSkillShellCommand",
    ] {
        assert!(hooks[event].is_null(), "{event}");
    }
    assert_eq!(machine.json(CODEX).as_object().unwrap().keys().collect::<Vec<_>>(), ["hooks"]);
    assert_eq!(
        (mode(&machine, ".hooktrail"), mode(&machine, ".hooktrail/device.json")),
        (0o700, 0o600)
    );
    let agents = &collector.seen().check_ins[0]["agents"];
    assert_eq!([&agents[0]["hooks"], &agents[1]["hooks"]], ["installed", "untrusted"]);
}

#[test]
fn an_older_agent_gets_only_what_it_knows() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.write_script("bin/claude", "#!/bin/sh\necho '2.1.80 (Claude Code)'");
    Outcome::of(machine.installer(&collector).env("PATH", machine.path("bin")), b"")
        .expect_success();
    let hooks = &machine.json(CLAUDE)["hooks"];
    assert!(hooks["StopFailure"].is_array() && hooks["PermissionDenied"].is_null());
    assert!(hooks["Stop"][0]["hooks"][0]["args"].is_null(), "it has no exec form");
    assert!(!machine.path(".codex").exists());
    let agents = collector.seen().check_ins[0]["agents"].clone();
    assert_eq!((&agents[0]["version"], &agents[1]), (&json!("2.1.80"), &json!(null)));
}

#[test]
fn a_second_run_changes_nothing() {
    let (collector, machine) = enrolled();
    let files = || {
        [CLAUDE, CODEX, ".hooktrail/device.json", ".hooktrail/install.json"].map(|file| {
            (machine.read(file), fs::metadata(machine.path(file)).unwrap().modified().unwrap())
        })
    };
    let before = files();
    assert!(machine.install(&collector, &[]).expect_success().contains("no change"));
    assert_eq!(files(), before);
    assert_eq!(collector.seen().enrollments.len(), 1);
}

#[test]
fn uninstall_gives_back_the_very_bytes() {
    let crlf = format!("\u{feff}{}\r\n", TEAMS.replace('\n', "\r\n").replace("    ", "\t"));
    for original in [TEAMS, &crlf, "{}", "{\n}\n", "", " \n", r#"{"hooks":{}}"#, r#"{"a":1,"a":2}"#]
    {
        let (collector, machine) = (Collector::start(), Machine::new());
        machine.write(CLAUDE, original);
        machine.install(&collector, &[]).expect_success();
        assert!(machine.json(CLAUDE)["hooks"]["SessionEnd"].is_array());
        machine.run(&["uninstall"]).expect_success();
        assert_eq!(machine.read(CLAUDE), original);
        assert!(!machine.path(".codex").exists() && !machine.path(".hooktrail").exists());
    }
}

#[test]
fn hooks_are_appended_and_later_edits_survive_uninstall() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.write(CODEX, TEAMS);
    assert!(machine.install(&collector, &["--agent", "codex"]).expect_success().contains("/hooks"));
    assert!(!machine.path(".claude").exists());
    let mut settings = machine.json(CODEX);
    assert_eq!(settings["hooks"]["PreToolUse"][0]["matcher"], "Bash");

    let later = json!({"type": "command", "command": "later.sh"});
    settings["hooks"]["PostToolUse"][0]["hooks"].as_array_mut().unwrap().push(later.clone());
    machine.write(CODEX, serde_json::to_string_pretty(&settings).unwrap());
    machine.run(&["uninstall"]).expect_success();
    let mut expected: Value = serde_json::from_str(TEAMS).unwrap();
    expected["hooks"]["PostToolUse"] = json!([{"hooks": [later]}]);
    assert_eq!(machine.json(CODEX), expected);
}

#[test]
fn links_and_modes_are_kept() {
    let (collector, machine) = (Collector::start(), Machine::new());
    fs::set_permissions(
        machine.write("dotfiles/claude.json", TEAMS),
        Permissions::from_mode(0o640),
    )
    .unwrap();
    fs::create_dir(machine.path(".claude")).unwrap();
    symlink("../dotfiles/claude.json", machine.path(CLAUDE)).unwrap();
    machine.install(&collector, &[]).expect_success();
    assert!(machine.path(CLAUDE).is_symlink());
    assert!(machine.read("dotfiles/claude.json").contains("hooktrail-shim"));
    assert_eq!(mode(&machine, CLAUDE), 0o640);
}

#[test]
fn a_broken_file_is_refused_before_anything_is_done() {
    for (broken, line) in [
        ("{\n  \"a\": 1,\n}", "line 3"),
        ("{\n\"hooks\": {\n\"Stop\": 7}}", "line 3"),
        ("[]", "line 1"),
    ] {
        let (collector, machine) = (Collector::start(), Machine::new());
        machine.write(CODEX, broken);
        let outcome = machine.install(&collector, &[]);
        outcome.expect_failure(CODEX);
        outcome.expect_failure(line);
        assert_eq!(machine.read(CODEX), broken);
        assert!(!machine.path(".claude").exists() && collector.seen().requests == 0);
    }
}

#[test]
fn a_dry_run_shows_the_change_and_makes_none() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let shown = machine.install(&collector, &["--dry-run"]).expect_success();
    assert!(shown.lines().any(|line| line.starts_with('+') && line.contains("PostToolBatch")));
    assert_eq!((fs::read_dir(machine.home()).unwrap().count(), collector.seen().requests), (0, 0));
}

#[test]
fn the_agents_own_variables_move_their_files() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let mut installer = machine.installer(&collector);
    installer.env("CLAUDE_CONFIG_DIR", machine.path("a")).env("CODEX_HOME", machine.path("b"));
    Outcome::of(&mut installer, b"").expect_success();
    assert!(machine.path("a/settings.json").exists() && machine.path("b/hooks.json").exists());
    machine.run(&["uninstall"]).expect_success();
    assert_eq!(fs::read_dir(machine.home()).unwrap().count(), 0);
}

#[test]
fn a_ci_job_enrols_from_a_variable_as_a_device_that_expires() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let mut job = machine.shim(&[
        "install",
        "--url",
        &collector.url,
        "--user",
        "ci",
        "--host",
        "job-7",
        "--expires-in",
        "2h",
    ]);
    Outcome::of(job.env("HOOKTRAIL_ENROLL_TOKEN", fake_token('e')).env("PATH", ""), b"")
        .expect_success();
    let request = collector.seen().enrollments[0].clone();
    assert_eq!(
        json!([request["user"], request["host"], request["expires_in_seconds"]]),
        json!(["ci", "job-7", 7200])
    );
}

#[test]
fn a_token_file_may_be_saved_by_any_editor() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.write("token", format!("\u{feff}{}\r\n", fake_token('e')));
    let mut installer =
        machine.shim(&["install", "--url", &collector.url, "--token-file", "token"]);
    Outcome::of(installer.env("PATH", ""), b"").expect_success();
}

#[test]
fn a_failed_enrolment_leaves_no_hooks() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.install(&collector, &["--token", &fake_token('0')]).expect_failure("unknown token");
    collector.be(Mood::Page(307));
    machine.install(&collector, &[]).expect_failure("redirects");
    assert_eq!((fs::read_dir(machine.home()).unwrap().count(), collector.seen().requests), (0, 2));
}

#[test]
fn plain_http_to_another_machine_needs_the_flag() {
    let machine = Machine::new();
    let planned = |flags: &[&str]| {
        let mut installer =
            machine.shim(&["install", "--dry-run", "--url", "http://collector.invalid"]);
        Outcome::of(installer.args(flags).env("PATH", ""), b"")
    };
    planned(&[]).expect_failure("--allow-http");
    planned(&["--allow-http"]).expect_success();
}

#[test]
fn uninstall_keeps_records_that_it_cannot_deliver() {
    let (collector, machine) = enrolled();
    collector.be(Mood::Refusing(401));
    machine.hook(&tool_event("PreToolUse", "call-1"));
    assert!(machine.run(&["uninstall"]).expect_success().contains("--discard"));
    assert!(!machine.path(CLAUDE).exists() && machine.path(".hooktrail").exists());
    machine.run(&["uninstall", "--discard"]).expect_success();
    assert!(!machine.path(".hooktrail").exists());
}

#[test]
fn an_empty_token_and_a_wrong_url_are_named() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.install(&collector, &["--token", ""]).expect_failure("token is empty");
    collector.be(Mood::Page(404));
    machine.install(&collector, &[]).expect_failure("no collector is at that URL");
}

#[test]
fn a_file_that_cannot_be_written_is_found_before_anything_is_done() {
    let (collector, machine) = (Collector::start(), Machine::new());
    // Unlike a mode, this stops root too: the name leaves no room for that of a draft.
    let target = machine.write(&"n".repeat(250), "{}");
    fs::create_dir(machine.path(".codex")).unwrap();
    symlink(target, machine.path(CODEX)).unwrap();
    machine.install(&collector, &[]).expect_failure("hooks.json cannot be written");
    assert!(!machine.path(".claude").exists() && collector.seen().requests == 0);
}

#[test]
fn a_reader_that_has_left_does_not_stop_it_halfway() {
    let (collector, machine) = (Collector::start(), Machine::new());
    let (_, unread) = std::io::pipe().unwrap();
    let mut installer = machine.installer(&collector);
    installer.stdout(unread.try_clone().unwrap()).stderr(unread);
    assert!(installer.status().unwrap().success());
    assert!(machine.path(CODEX).exists());
}

#[test]
fn uninstall_minds_only_the_files_that_name_the_shim() {
    let (collector, machine) = (Collector::start(), Machine::new());
    machine.write(CODEX, b"{,\xff");
    let by_hand = json!({"type": "command", "command": "hooktrail-shim wrap -- guard.sh"});
    let settings = json!({"hooks": {"Stop": [{"hooks": [by_hand]}]}}).to_string();
    machine.write(CLAUDE, &settings);
    machine.install(&collector, &["--agent", "claude-code", "--wrap"]).expect_success();
    assert!(machine.run(&["uninstall"]).expect_success().contains("still names the shim"));
    assert_eq!(machine.read(CLAUDE), settings);
}
