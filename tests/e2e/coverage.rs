//! "Who is not reporting?", with the real shim and the real agents behind the answer.

use std::fs;
use std::process::Command;

use hooktrail_tests::{Collector, Engine, Machine, binary, eventually, succeed};
use serde_json::{Value, json};

fn import_roster(collector: &Collector, machine: &Machine) {
    let roster = machine.write("roster.csv", "Name;Login\r\nAna Lima;ana\r\nBo Berg;bo\r\n");
    succeed(collector.command(&["roster", "import"]).arg(roster));
}

async fn expect(collector: &Collector, user: &str, state: &str) -> Value {
    let filter = format!("user:{user} state:{state}");
    eventually(&filter, async || collector.items("coverage", &filter).await.pop()).await
}

async fn only_device(collector: &Collector) -> Value {
    let mut devices = collector.items("devices", "-state:replaced").await;
    assert_eq!(devices.len(), 1, "{devices:?}");
    devices.remove(0)
}

#[tokio::test]
#[ignore = "needs the agents; run tests/run"]
async fn an_idle_laptop_differs_from_one_whose_agent_ran_unrecorded() {
    let (collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
    import_roster(&collector, &machine);
    machine.install(&collector, &["--agent", "claude-code"]);
    assert_eq!(expect(&collector, "ana", "covered").await["devices"][0]["idle"], true);

    let script = machine.script(json!([]));
    succeed(machine.rig("claude", &script).args(["--", "--setting-sources", "project"]));
    machine.flush(&collector).await;
    let ana = expect(&collector, "ana", "unrecorded").await;
    assert_eq!(ana["devices"][0]["unrecorded_agent"], "claude-code");
    let page = collector.text("/coverage").await;
    for news in ["Ana Lima", "ran unrecorded", "Bo Berg", "No machine has enrolled", "0 of 2"] {
        assert!(page.contains(news), "{news}");
    }

    // A session with hooks does not make up for the one without.
    succeed(&mut machine.rig("claude", &script));
    machine.flush(&collector).await;
    assert_eq!(only_device(&collector).await["problems"], json!(["unrecorded"]));

    succeed(&mut machine.shim(&["import"]));
    machine.flush(&collector).await;
    assert_eq!(expect(&collector, "ana", "covered").await["devices"][0]["idle"], false);
    assert_eq!(collector.items("sessions", "").await.len(), 2);
}

#[tokio::test]
#[ignore = "needs the agents; run tests/run"]
async fn a_recorded_session_of_any_agent_raises_no_alarm() {
    let (collector, machine) =
        (Collector::start(Engine::Sqlite).await, Machine::of_team("guarded"));
    machine.install(&collector, &[]);

    let script = machine.script(json!([]));
    succeed(machine.rig("codex", &script).args(["--", "--dangerously-bypass-hook-trust"]));
    succeed(&mut machine.rig("gemini", &script));
    succeed(&mut machine.rig("copilot", &script));
    machine.flush(&collector).await;

    assert_eq!(collector.items("sessions", "").await.len(), 3);
    assert_eq!(only_device(&collector).await["unrecorded_agent"], Value::Null);
}

#[tokio::test]
async fn an_absent_agent_raises_no_alarm_and_an_uninstall_shows_without_any_agent() {
    for has_folders in [true, false] {
        let (collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
        for folder in [".claude", ".codex"].into_iter().filter(|_| !has_folders) {
            fs::remove_dir(machine.home().join(folder)).unwrap();
        }

        machine.install(&collector, &[]);
        assert_eq!(only_device(&collector).await["problems"], json!([]));
        assert!(collector.text("/").await.contains("Nothing needs attention"));

        succeed(&mut machine.shim(&["uninstall"]));
        assert_eq!(only_device(&collector).await["state"], "uninstalled");
        expect(&collector, "ana", "uninstalled").await;
    }
}

#[tokio::test]
async fn a_machine_that_a_ci_job_sets_up_is_known_as_such() {
    let (collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
    let mut install = machine.shim(&["install", "--url", &collector.url]);
    succeed(install.args(["--token", &collector.enroll_token]).env("CI", "true"));
    assert_eq!(only_device(&collector).await["short_lived"], true);

    succeed(&mut machine.shim(&["uninstall"]));
    assert_eq!(only_device(&collector).await["state"], "retired");
}

#[tokio::test]
#[ignore = "needs mount namespaces; run tests/run"]
async fn a_managed_install_and_its_removal_show_at_once() {
    let (collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
    for name in ["passwd", "group", "hosts"] {
        machine.write(&format!("etc/{name}"), &fs::read_to_string(format!("/etc/{name}")).unwrap());
    }
    let shim = |arguments: &[&str]| {
        let mut inside = Command::new("unshare");
        inside.env_clear().env("HOME", machine.home()).env("PATH", "/usr/bin:/bin");
        inside.args(["-rm", "sh", "-c", r#"mount --bind "$HOME/etc" /etc && "$@""#, "sh"]);
        succeed(inside.arg(binary("hooktrail-shim")).args(arguments))
    };
    import_roster(&collector, &machine);
    let tied =
        succeed(&mut collector.command(&["token", "create", "--role=enroll", "--person=ana"]));

    // An image is built where no collector answers.
    let nowhere = format!("http://127.0.0.1:{}", hooktrail_tests::free_port());
    let said = shim(&["install", "--managed", "--url", &nowhere, "--token", tied.trim()]);
    assert!(said.contains("could not be told"), "{said}");

    for _ in 0..2 {
        shim(&["install", "--managed", "--url", &collector.url]);
    }
    assert_eq!(collector.items("devices", "hooks:managed state:active").await.len(), 1);
    assert_eq!(expect(&collector, "ana", "covered").await["devices"][0]["whole_machine"], true);

    shim(&["flush"]);
    assert_eq!(only_device(&collector).await["whole_machine"], false);

    shim(&["uninstall", "--managed"]);
    assert_eq!(only_device(&collector).await["state"], "uninstalled");
    expect(&collector, "ana", "uninstalled").await;
}
