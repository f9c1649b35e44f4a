//! `install --managed`, in a mount namespace whose /etc is a scratch copy.

use std::process::Command;

use serde_json::json;

use crate::support::{
    Collector, Machine, Outcome, SHIM, eventually, fake_token, shared_tests, tool_event,
};

fn sample(name: &str) -> String {
    std::fs::read_to_string(shared_tests().join("../deploy/managed-settings").join(name)).unwrap()
}

struct System {
    root: Machine,
}

impl System {
    fn managed_by(collector: &Collector) -> Self {
        let system = Self { root: Machine::new() };
        let script = "mkdir -p etc/ssl/certs; cp /etc/ssl/certs/ca-certificates.crt etc/ssl/certs; \
                      cp -RP /etc/passwd /etc/group /etc/hosts /etc/alternatives etc";
        Outcome::of(system.root.program("sh").args(["-c", script]), b"").expect_silence();
        let token = fake_token('e');
        system
            .shim(
                &system.root,
                &["install", "--managed", "--url", &collector.url, "--token", &token],
                b"",
            )
            .expect_success();
        system
    }

    fn enter(&self, mut unshare: Command, words: &[&str], input: &[u8]) -> Outcome {
        // The shell stays, as an agent does, so that a hook has a parent with this home.
        unshare.args(["-rm", "sh", "-c", r#"mount --bind "$0" /etc && "$@"; exit $?"#]);
        Outcome::of(unshare.arg(self.root.path("etc")).args(words), input)
    }

    fn shim(&self, user: &Machine, arguments: &[&str], input: &[u8]) -> Outcome {
        self.enter(user.program("unshare"), &[&[SHIM], arguments].concat(), input)
    }
}

#[test]
#[ignore = "needs mount namespaces and the agents; run tests/run"]
fn the_agents_report_though_the_user_has_turned_hooks_off() {
    let collector = Collector::start();
    let system = System::managed_by(&collector);
    assert_eq!(collector.seen().enrollments[0]["whole_machine"], true);
    system.root.write("etc/codex/requirements.toml", sample("codex/requirements.toml"));
    let agents = [
        ("claude", "claude-code"),
        ("codex", "codex"),
        ("gemini", "gemini"),
        ("copilot", "copilot"),
    ];
    for (agent, name) in agents {
        let user = Machine::new();
        user.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
        user.write(".codex/config.toml", "[features]\nhooks = false\n");
        user.write(".copilot/settings.json", r#"{"disableAllHooks": true}"#);
        // Its users can turn every hook off, unless the system's settings say otherwise.
        let sign_in = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}});
        user.write(".gemini/settings.json", sign_in.to_string());

        let flags = if agent == "gemini" { &["--", "--yolo"][..] } else { &[] };
        let words = user.rig(agent, &json!([{"shell": "echo managed"}]), flags);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        system.enter(Command::new("unshare"), &words, b"").expect_success();
        system.shim(&user, &["flush"], b"").expect_silence();

        let events = collector.records("event").into_iter().filter(|record| record.agent == name);
        let names: Vec<_> = events.map(|record| record.body["hook_event_name"].clone()).collect();
        let before_tool = if agent == "gemini" { "BeforeTool" } else { "PreToolUse" };
        for event in ["SessionStart", before_tool, "SessionEnd"] {
            assert_eq!(names.iter().filter(|name| *name == event).count(), 1, "{agent} {event}");
        }
        let statuses = collector.seen().check_ins.last().unwrap()["agents"].clone();
        let status = statuses.as_array().unwrap().iter().find(|status| status["agent"] == name);
        assert_eq!(status.unwrap()["hooks"], "managed");
        system.shim(&user, &["doctor"], b"").expect_success();
    }
    assert_eq!(collector.seen().enrollments.len(), 1 + agents.len());
}

#[test]
#[ignore = "needs mount namespaces and the agents; run tests/run"]
fn claude_codes_hooks_are_timed_unedited_and_a_users_own_prefix_still_runs() {
    let collector = Collector::start();
    let system = System::managed_by(&collector);
    let steps = json!([{"shell": "touch case-json-deny"}, {"shell": "touch case-allow"}]);

    for own_prefix in ["none", "in the settings", "exported"] {
        let user = Machine::new();
        user.join_guarded_team();
        let script = "#!/bin/sh\necho \"$1\" >>~/prefixed; exec bash -c \"$2\"";
        let prefix = user.write_script("my prefix", script) + " --mine";

        let mut settings = user.json(".claude/settings.json");
        if own_prefix == "in the settings" {
            settings["env"] = json!({"CLAUDE_CODE_SHELL_PREFIX": prefix});
        }
        user.write(".claude/settings.json", settings.to_string());
        let exported = ["--env", &format!("CLAUDE_CODE_SHELL_PREFIX={prefix}")];
        let words =
            user.rig("claude", &steps, if own_prefix == "exported" { &exported } else { &[] });
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        system.enter(Command::new("unshare"), &words, b"").expect_success();
        system.shim(&user, &["flush"], b"").expect_silence();

        let made = ["shop/case-json-deny", "shop/case-allow"].map(|file| user.path(file).exists());
        assert_eq!(made, [false, true], "{own_prefix}");
        assert_eq!(user.json(".claude/settings.json"), settings);
        if own_prefix != "none" {
            // Two runs each of the guard and the Stop hook, and the command.
            assert_eq!(user.read("prefixed"), "--mine\n".repeat(5), "{own_prefix}");
        }
    }

    let runs = collector.bodies("hook-run").into_iter().filter(|run| run["name"] == "guard.sh");
    assert_eq!(Vec::from_iter(runs.map(|run| run["verdict"].clone())), ["block", "allow"]);
}

#[test]
#[ignore = "needs mount namespaces; run tests/run"]
fn doctor_tells_of_the_events_of_a_newer_agent_and_an_option_adds_them() {
    let collector = Collector::start();
    let (system, user) = (System::managed_by(&collector), Machine::new());
    user.write_script("bin/claude", "#!/bin/sh\necho 2.1.358");
    let path = format!("PATH={}", user.path("bin").display());
    let doctor = || system.enter(user.program("unshare"), &["env", &path, SHIM, "doctor"], b"");
    assert!(doctor().expect_success().contains("--agent-version claude-code=2.1.358"));

    let install = ["install", "--managed", "--agent-version", "claude-code=2.1.358"];
    system.shim(&system.root, &install, b"").expect_success();
    system.shim(&system.root, &install[..2], b"").expect_success();
    let report = doctor().expect_success();
    assert!(report.contains("30 events, managed") && !report.contains("warn"), "{report}");
}

#[test]
#[ignore = "needs mount namespaces; run tests/run"]
fn the_first_event_obeys_the_policy_and_ignores_the_hooks_own_home() {
    let collector = Collector::start();
    collector.seen().policy["level"] = "facts".into();
    let (system, user, planted) = (System::managed_by(&collector), Machine::new(), Machine::new());
    let planted_home = format!("HOME={}", planted.home().display());
    let event = tool_event("PreToolUse", "call-1").to_string();
    let hook = ["env", &planted_home, SHIM, "hook", "--agent", "claude-code", "--managed"];
    system.enter(user.program("unshare"), &hook, event.as_bytes()).expect_silence();
    eventually("the event arrives", || collector.records("event").len() == 1);
    assert!(!collector.bodies("event")[0].to_string().contains("make test"));
    assert!(user.path(".hooktrail/device.json").exists() && !planted.path(".hooktrail").exists());
}

#[test]
#[ignore = "needs mount namespaces; run tests/run"]
fn a_user_cannot_report_elsewhere_or_twice() {
    let (collector, other) = (Collector::start(), Collector::start());
    let (system, user) = (System::managed_by(&collector), Machine::new());
    system
        .shim(&user, &["install", "--url", &other.url], b"")
        .expect_failure("this machine is managed");
    let said = system.shim(&user, &["install", "--agent", "claude-code"], b"").expect_success();
    assert!(said.contains("the managed hooks report"), "{said}");
    assert!(!user.path(".claude").exists());
}

#[test]
#[ignore = "needs mount namespaces; run tests/run"]
fn a_higher_source_of_managed_settings_is_warned_of() {
    let collector = Collector::start();
    let system = System::managed_by(&collector);
    system.root.write(".claude/remote-settings.json", r#"{"model": "opus"}"#);
    let said = system.shim(&system.root, &["install", "--managed"], b"").expect_success();
    assert!(said.contains("no change") && said.contains("outranks"), "{said}");

    let agents = collector.seen().check_ins.last().unwrap()["agents"].clone();
    let status = agents.as_array().unwrap().iter().find(|status| status["agent"] == "claude-code");
    assert_eq!(status.unwrap()["hooks"], "disabled");
}

#[test]
#[ignore = "needs mount namespaces; run tests/run"]
fn the_files_are_public_match_the_samples_and_go_on_uninstall() {
    let collector = Collector::start();
    let system = System::managed_by(&collector);
    let private =
        Outcome::of(system.root.program("find").args(["etc/", "!", "-perm", "-004"]), b"");
    assert_eq!(private.expect_success().trim(), "etc/hooktrail/machine.json");
    let prefix = "etc/claude-code/managed-settings.d/hooktrail-prefix";
    let runnable = Outcome::of(system.root.program("find").args([prefix, "-perm", "-005"]), b"");
    assert_eq!(runnable.expect_success().trim(), prefix);

    system.shim(&system.root, &["install", "--managed", "--no-timing"], b"").expect_success();
    for (written, name) in [
        ("etc/claude-code/managed-settings.d/50-hooktrail.json", "claude-code/50-hooktrail.json"),
        ("etc/codex/hooks.json", "codex/hooks.json"),
        ("etc/gemini-cli/settings.json", "gemini/settings.json"),
        ("etc/github-copilot/policy.d/50-hooktrail.json", "copilot/50-hooktrail.json"),
        ("etc/cursor/hooks.json", "cursor/hooks.json"),
    ] {
        let written = system.root.read(written).replace(SHIM, "/usr/local/bin/hooktrail-shim");
        assert_eq!(written, sample(name));
    }
    system.shim(&system.root, &["uninstall", "--managed"], b"").expect_success();
    for gone in ["etc/hooktrail", "etc/codex", "etc/claude-code", "etc/github-copilot"] {
        assert!(!system.root.path(gone).exists(), "{gone}");
    }
}

#[test]
#[ignore = "needs mount namespaces and the agents; run tests/run"]
fn the_policy_of_a_host_holds_and_an_administrators_choice_is_not_overridden() {
    let collector = Collector::start();
    let (system, user) = (System::managed_by(&collector), Machine::new());
    let policy = json!({"permissions": {"deny": ["Bash(touch:*)"]}}).to_string();
    let flags = ["--", "--allowedTools", "Bash", "--managed-settings", &policy];
    let words = user.rig("claude", &json!([{"shell": "touch a"}, {"shell": "mkdir b"}]), &flags);
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    system.enter(Command::new("unshare"), &words, b"").expect_success();
    assert_eq!(["shop/a", "shop/b"].map(|made| user.path(made).exists()), [false, true]);

    system.root.write("etc/claude-code/managed-settings.json", r#"{"model": "opus"}"#);
    system.shim(&user, &["doctor"], b"").expect_failure("sets parentSettingsBehavior");
    system.shim(&system.root, &["install", "--managed"], b"").expect_success();
    let drop_in = system.root.json("etc/claude-code/managed-settings.d/50-hooktrail.json");
    assert_eq!(drop_in.as_object().unwrap().keys().collect::<Vec<_>>(), ["hooks", "env"]);
    system.shim(&user, &["doctor"], b"").expect_success();

    let helper = json!({"policyHelper": {"path": "/usr/local/bin/policy"}});
    system.root.write("etc/claude-code/managed-settings.json", helper.to_string());
    system.shim(&user, &["doctor"], b"").expect_failure("sets a policyHelper");
}

#[test]
#[ignore = "needs mount namespaces; run tests/run"]
fn an_administrator_s_settings_are_in_the_inventory_and_can_bar_the_user_s_hooks() {
    let collector = Collector::start();
    let (system, user) = (System::managed_by(&collector), Machine::new());
    let hooks = json!({"Stop": [{"hooks": [{"type": "command", "command": "audit"}]}]});
    let policy = json!({"allowManagedHooksOnly": true, "hooks": hooks});
    system.root.write("etc/claude-code/managed-settings.d/10-team.json", policy.to_string());
    system.root.write("etc/codex/requirements.toml", "allowed_sandbox_modes = ['read-only']");
    user.write(".claude/settings.json", json!({"hooks": hooks}).to_string());
    system.shim(&user, &["flush"], b"").expect_success();

    let told = collector.bodies("inventory").into_iter().map(|report| {
        let last = report["items"].as_array().unwrap().last().unwrap().clone();
        json!([report["scope"], last["name"], last["hook"]["flaw"]])
    });
    let expected = json!([
        ["managed", "audit", null],
        ["user", "audit", "switched-off"],
        ["managed", "allowed_sandbox_modes", null],
    ]);
    assert_eq!(serde_json::Value::from_iter(told), expected);
}
