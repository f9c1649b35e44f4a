//! The real shim shows whose its machine is.

use hooktrail_tests::{Collector, Engine, Machine, succeed};
use reqwest::Method;
use serde_json::{Value, json};

fn token(collector: &Collector, role: &str, person: &str) -> String {
    let mut create = collector.command(&["token", "create", "--role", role, "--person", person]);
    succeed(&mut create).trim().to_owned()
}

fn install(machine: &Machine, collector: &Collector, token: &str) -> String {
    let mut install = machine.shim(&["install", "--url", &collector.url, "--token", token]);
    succeed(install.args(["--user", "alex", "--agent", "claude-code"]))
}

/// Of every device, the newest first.
async fn owners(collector: &Collector) -> Value {
    collector.items("devices", "").await.iter().map(|device| device["owner"].clone()).collect()
}

#[tokio::test]
async fn a_reinstall_with_a_tied_token_takes_effect_and_takes_nobodys_sessions() {
    let (collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
    let shared = collector.token("enroll");
    install(&machine, &collector, &shared);
    assert_eq!(owners(&collector).await, json!([null]));

    let said = install(&machine, &collector, &token(&collector, "enroll", "ana"));
    assert!(said.contains("belongs to ana"), "{said}");
    install(&machine, &collector, &shared);
    assert_eq!(owners(&collector).await, json!(["ana"]));

    machine.hook(&json!({"session_id": "hers", "hook_event_name": "Stop"}));
    install(&machine, &collector, &token(&collector, "enroll", "bo"));
    machine.hook(&json!({"session_id": "his", "hook_event_name": "Stop"}));
    machine.flush(&collector).await;
    assert_eq!(owners(&collector).await, json!(["bo", "ana"]));
    for (session, user) in [("session:hers", "ana"), ("session:his", "bo")] {
        assert_eq!(collector.items("sessions", session).await[0]["user"], user);
    }
    succeed(&mut collector.command(&["verify"]));
}

#[tokio::test]
async fn a_code_from_the_account_page_claims_one_machine() {
    let collector = Collector::start(Engine::Sqlite).await;
    let (first, second) = (Machine::default(), Machine::default());
    for machine in [&first, &second] {
        install(machine, &collector, &collector.token("enroll"));
    }
    let (ana, bo) = (token(&collector, "member", "ana"), token(&collector, "member", "bo"));
    let page = collector.request(Method::POST, "/account/claim-code").bearer_auth(&ana);
    let page = page.send().await.unwrap().text().await.unwrap();
    let code = page.split("hooktrail-shim claim ").nth(1).unwrap().split('<').next().unwrap();

    succeed(&mut first.shim(&["claim", code]));
    for (machine, secret, complaint) in [
        (&second, code, "unknown, used or expired"),
        (&second, &collector.admin_token, "tied to nobody"),
        (&first, &bo, "somebody else's"),
    ] {
        let output = machine.shim(&["claim", secret]).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(complaint), "{said}");
    }
    assert_eq!(owners(&collector).await, json!([null, "ana"]));
    succeed(&mut collector.command(&["verify"]));
}
