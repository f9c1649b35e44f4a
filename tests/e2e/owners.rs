//! The real shim shows whose its machine is.

use std::fs::File;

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

fn record_without_shipper(machine: &Machine, session: &str) -> File {
    let lock = File::open(machine.write(".hooktrail/spool/shipper.lock", "")).unwrap();
    lock.lock().unwrap();
    machine.hook(&json!({"session_id": session, "hook_event_name": "Stop"}));
    lock
}

fn install_at(machine: &Machine, url: &str, token: &str) {
    let mut install = machine.shim(&["install", "--url", url, "--token", token]);
    succeed(install.args(["--user", "alex", "--agent", "claude-code"]));
}

#[tokio::test]
async fn waiting_records_never_go_to_the_machines_next_owner() {
    let (collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
    let elsewhere = Collector::start(Engine::Sqlite).await;
    let by_name = collector.url.replace("127.0.0.1", "localhost");
    install(&machine, &collector, &token(&collector, "enroll", "ana"));

    let no_shipper = record_without_shipper(&machine, "anas");
    install_at(&machine, &by_name, &token(&collector, "enroll", "bo"));

    machine.hook(&json!({"session_id": "bos", "hook_event_name": "Stop"}));
    let revoke = collector.request(Method::POST, "/devices/2/revoke");
    revoke.bearer_auth(&collector.admin_token).send().await.unwrap().error_for_status().unwrap();
    install_at(&machine, &by_name, &token(&collector, "enroll", "cy"));

    machine.hook(&json!({"session_id": "cys", "hook_event_name": "Stop"}));
    install(&machine, &elsewhere, &elsewhere.enroll_token);
    install(&machine, &collector, &token(&collector, "enroll", "di"));
    drop(no_shipper);

    let flushed = machine.shim(&["flush"]).output().unwrap();
    let said = String::from_utf8_lossy(&flushed.stderr);
    assert!(said.contains("2 record(s) were made for another collector or owner"), "{said}");
    collector.settle().await;
    let sessions = collector.items("sessions", "").await;
    assert_eq!(Vec::from_iter(sessions.iter().map(|session| &session["user"])), ["ana"]);
}

#[tokio::test]
async fn a_machine_that_enrols_again_keeps_its_owner_and_a_namesake_gets_none() {
    let (collector, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
    let by_name = collector.url.replace("127.0.0.1", "localhost");
    install(&machine, &collector, &collector.enroll_token);
    install_at(&machine, &by_name, &collector.enroll_token);
    succeed(&mut machine.shim(&["uninstall"]));
    install(&machine, &collector, &collector.enroll_token);
    assert_eq!(owners(&collector).await, json!(["alex", "alex", "alex"]));

    succeed(&mut collector.command(&["device", "assign", "3", "ana"]));
    let managed =
        succeed(&mut collector.command(&["token", "create", "--role=enroll", "--managed"]));
    install_at(&machine, &by_name, managed.trim());
    install(&Machine::default(), &collector, &collector.token("enroll"));
    assert_eq!(owners(&collector).await, json!([null, "ana", "ana", null, null]));
    succeed(&mut collector.command(&["verify"]));
}
