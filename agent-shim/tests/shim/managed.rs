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
        let script = "mkdir etc; cp -RP /etc/passwd /etc/group /etc/hosts /etc/alternatives etc";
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
fn both_agents_report_though_the_user_has_turned_hooks_off() {
    let collector = Collector::start();
    let system = System::managed_by(&collector);
    assert_eq!(collector.seen().requests, 0);
    system.root.write("etc/codex/requirements.toml", sample("codex/requirements.toml"));
    for (agent, name, place) in [("claude", "claude-code", 0), ("codex", "codex", 1)] {
        let user = Machine::new();
        user.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
        user.write(".codex/config.toml", "[features]\nhooks = false\n");
        let words = user.rig(agent, &json!([{"shell": "echo managed"}]), &[]);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        system.enter(Command::new("unshare"), &words, b"").expect_success();
        system.shim(&user, &["flush"], b"").expect_silence();

        let events = collector.records("event").into_iter().filter(|record| record.agent == name);
        let names: Vec<_> = events.map(|record| record.body["hook_event_name"].clone()).collect();
        for event in ["SessionStart", "PreToolUse", "SessionEnd"] {
            assert_eq!(names.iter().filter(|name| *name == event).count(), 1, "{agent} {event}");
        }
        assert_eq!(collector.seen().check_ins.last().unwrap()["agents"][place]["hooks"], "managed");
        system.shim(&user, &["doctor"], b"").expect_success();
    }
    assert_eq!(collector.seen().enrollments.len(), 2);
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
    assert!(
        system.shim(&user, &["install"], b"").expect_success().contains("the managed hooks report")
    );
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
}

#[test]
#[ignore = "needs mount namespaces; run tests/run"]
fn the_files_are_public_match_the_samples_and_go_on_uninstall() {
    let collector = Collector::start();
    let system = System::managed_by(&collector);
    let private =
        Outcome::of(system.root.program("find").args(["etc/", "!", "-perm", "-004"]), b"");
    private.expect_silence();
    for (written, name) in [
        ("etc/claude-code/managed-settings.d/50-hooktrail.json", "claude-code/50-hooktrail.json"),
        ("etc/codex/hooks.json", "codex/hooks.json"),
    ] {
        let written = system.root.read(written).replace(SHIM, "/usr/local/bin/hooktrail-shim");
        assert_eq!(written, sample(name));
    }
    system.shim(&system.root, &["uninstall", "--managed"], b"").expect_success();
    for gone in ["etc/hooktrail", "etc/codex", "etc/claude-code/managed-settings.d"] {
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
    assert_eq!(drop_in.as_object().unwrap().keys().collect::<Vec<_>>(), ["hooks"]);
    system.shim(&user, &["doctor"], b"").expect_success();

    let helper = json!({"policyHelper": {"path": "/usr/local/bin/policy"}});
    system.root.write("etc/claude-code/managed-settings.json", helper.to_string());
    system.shim(&user, &["doctor"], b"").expect_failure("sets a policyHelper");
}
