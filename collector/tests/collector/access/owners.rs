//! A claimed name proves nothing.

use hooktrail::sql;
use hooktrail_core::wire;
use hooktrail_tests::{Collector, Device, Engine, Receiver, event, on_both_engines};
use reqwest::Method;
use serde_json::{Value, json};

use super::browser::Browser;
use super::{logged, printed};
use crate::alerts::{channel, post, rule};

on_both_engines!(
    namesakes_are_nobodys_until_an_admin_says,
    an_erasure_says_what_it_reaches_and_leaves,
    a_merge_can_be_undone,
    rules_and_holds_keep_what_goes_by_a_name,
);

/// A machine with one session, which is called as its host is.
async fn machine(collector: &Collector, token: &str, user: &str, host: &str) -> Device {
    let device = Device::enroll(&collector.http, &collector.url, token, user, host).await;
    device.send(&[event(host, "UserPromptSubmit", json!({"prompt": format!("on {host}")}))]).await;
    collector.settle().await;
    device
}

/// Likewise, with no shim.
async fn hook(collector: &Collector, token: &str, user: &str, session: &str) {
    let body =
        &event(session, "UserPromptSubmit", json!({"prompt": format!("on {session}")}))["body"];
    let request = collector.request(Method::POST, "/api/v1/hooks/claude-code").bearer_auth(token);
    let response = request.header("hooktrail-user", user).json(body).send().await.unwrap();
    response.error_for_status().unwrap();
    collector.settle().await;
}

fn member(collector: &Collector, person: &str) -> String {
    printed(collector, &format!("token create --role member --person {person}"))
}

/// The sessions that a token reads.
async fn read_by(collector: &Collector, token: &str) -> Vec<String> {
    let request = collector.request(Method::GET, "/api/v1/sessions").bearer_auth(token);
    let page: Value = request.send().await.unwrap().json().await.unwrap();
    let id = |item: &Value| item["session_id"].as_str().unwrap().to_owned();
    let mut sessions: Vec<String> = page["items"].as_array().unwrap().iter().map(id).collect();
    sessions.sort();
    sessions
}

async fn prompts(collector: &Collector) -> Vec<String> {
    let events = collector.items("events", "").await;
    let prompts = events.iter().filter_map(|event| event["payload"]["prompt"].as_str());
    let mut prompts: Vec<String> = prompts.map(str::to_owned).collect();
    prompts.sort();
    prompts
}

async fn namesakes_are_nobodys_until_an_admin_says(engine: Engine) {
    let collector = Collector::start(engine).await;
    let shared = collector.token("enroll");
    for (user, host) in [("alex", "one"), ("Alex", "two"), ("bo", "three"), ("ubuntu", "four")] {
        machine(&collector, &shared, user, host).await;
    }
    hook(&collector, &collector.token("ingest"), "alex", "five").await;
    let (alex, bo) = (member(&collector, "alex"), member(&collector, "bo"));
    assert!(read_by(&collector, &alex).await.is_empty());
    assert_eq!(collector.items("sessions", "user:alex").await.len(), 3);
    assert_eq!(collector.items("devices", "user:alex -owner:*").await.len(), 2);

    assert!(printed(&collector, "device accept --all").contains("Left in doubt: 3"));
    assert!(read_by(&collector, &alex).await.is_empty());
    assert_eq!(read_by(&collector, &bo).await, ["three"]);

    // One wrong id undoes the whole form.
    let admin = Browser::sign_in(&collector, &[("token", &collector.admin_token)]).await;
    let ticked = [("device", "1"), ("device", "2"), ("device", "99")];
    assert_eq!(admin.post("/people/accept", &ticked).await.status(), 400);
    assert!(read_by(&collector, &alex).await.is_empty());
    assert_eq!(admin.post("/people/accept", &ticked[..2]).await.status(), 303);
    assert_eq!(read_by(&collector, &alex).await, ["one", "two"]);

    assert_eq!(admin.post("/devices/2/assign", &[("person", "bo")]).await.status(), 303);
    printed(&collector, "device disown 3");
    assert_eq!(read_by(&collector, &alex).await, ["one"]);
    assert_eq!(read_by(&collector, &bo).await, ["two"]);
    assert_eq!(logged(&collector, "device.assigned").await.len(), 5);
    printed(&collector, "verify");

    // Somebody who can write the database gives the machine back to its former owner.
    for statement in [
        "UPDATE devices SET person_id = (SELECT person_id FROM devices WHERE id = 1) WHERE id = 2",
        "UPDATE sessions SET person_id = (SELECT person_id FROM devices WHERE id = 1) WHERE device_id = 2",
    ] {
        collector.store.write_each().await.unwrap().run(sql!(statement)).await.unwrap();
    }
    let output = collector.run(&["verify"]);
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(said.contains("device 2: it was given to another person"), "{said}");
}

#[tokio::test]
async fn only_the_token_can_say_that_a_name_is_managed() {
    let collector = Collector::start(Engine::Sqlite).await;
    let (shared, ana) = (collector.token("enroll"), member(&collector, "ana"));
    let boast = json!({"v": 1, "user": "ana", "host": "h", "managed": true, "person_id": 1});
    let request = collector.request(Method::POST, wire::ENROLL_PATH).bearer_auth(&shared);
    request.json(&boast).send().await.unwrap().error_for_status().unwrap();

    let managed = printed(&collector, "token create --role enroll --managed");
    machine(&collector, &managed, "ana", "fleet").await;
    machine(&collector, &managed, "ubuntu", "build").await;
    assert_eq!(collector.items("devices", "owner:*").await.len(), 1);

    let earlier = machine(&collector, &shared, "ana", "earlier").await;
    for (token, sessions) in [(&shared, 1), (&ana, 1), (&managed, 2)] {
        let check_in = earlier.post(wire::CHECK_IN_PATH).json(&json!({"managed_token": token}));
        check_in.send().await.unwrap().error_for_status().unwrap();
        assert_eq!(read_by(&collector, &ana).await.len(), sessions);
    }

    for (order, user, session) in [
        ("--managed", "ana", "gateway"),
        ("--person ana", "bo", "tied"),
        ("--name x", "ana", "shared"),
    ] {
        let token = printed(&collector, &format!("token create --role ingest {order}"));
        hook(&collector, &token, user, session).await;
    }
    assert_eq!(read_by(&collector, &ana).await, ["earlier", "fleet", "gateway", "tied"]);
    printed(&collector, "verify");
}

#[tokio::test]
async fn the_first_machine_is_its_developers_until_a_namesake_comes() {
    let collector = Collector::start(Engine::Sqlite).await;
    machine(&collector, &collector.enroll_token, "ana", "one").await;
    machine(&collector, &collector.enroll_token, "bo", "two").await;
    let ana = member(&collector, "ana");
    assert_eq!(read_by(&collector, &ana).await, ["one"]);
    assert!(read_by(&collector, &member(&collector, "bo")).await.is_empty());

    machine(&collector, &collector.enroll_token, "ana", "three").await;
    assert!(read_by(&collector, &ana).await.is_empty());
    printed(&collector, "verify");
}

#[tokio::test]
async fn a_personal_alert_does_not_follow_a_claimed_name() {
    let pager = Receiver::start(|_| (200, Vec::new()));
    let config = [
        channel("pager", "webhook", &pager.url, "address = '{user}@example.com'"),
        rule("broke", "failed", "channels = ['pager']"),
    ];
    let collector = Collector::with_config(Engine::Sqlite, &config.concat()).await;
    let namesake = machine(&collector, &collector.token("enroll"), "ana", "one").await;
    namesake.send(&[event("one", "StopFailure", json!({"error": "overloaded"}))]).await;
    hooktrail_tests::eventually("the delivery to be skipped", async || {
        let alerts = collector.items("alerts", "user:ana").await;
        (alerts.first()?["deliveries"][0]["state"] == "skipped").then_some(())
    })
    .await;
}

async fn an_erasure_says_what_it_reaches_and_leaves(engine: Engine) {
    let collector = Collector::start(engine).await;
    let shared = collector.token("enroll");
    for host in ["one", "two", "three"] {
        machine(&collector, &shared, "alex", host).await;
    }
    hook(&collector, &collector.token("ingest"), "alex", "four").await;
    assert!(!collector.run(&["erase", "alex", "--yes"]).status.success());

    // The third was theirs by mistake, and the log must still explain it when they are gone.
    printed(&collector, "device accept 3");
    printed(&collector, "device assign 3 bo");
    assert!(!collector.run(&["erase", "alex", "--device=3", "--yes"]).status.success());
    assert!(!collector.run(&["erase", "alex", "--device=2"]).status.success());
    let said = printed(&collector, "erase alex --device 1 --yes");
    for line in
        ["Reaches device 1 (alex on one)", "Leaves device 2", "Leaves device 3", "--unverified"]
    {
        assert!(said.contains(line), "{said}");
    }
    assert_eq!(prompts(&collector).await, ["on four", "on three", "on two"]);
    assert_eq!(collector.items("sessions", "user:alex").await.len(), 3);
    printed(&collector, "verify");

    printed(&collector, "erase alex --device 2 --unverified --yes");
    assert_eq!(prompts(&collector).await, ["on three"]);
    printed(&collector, "verify");
}

async fn a_merge_can_be_undone(engine: Engine) {
    let slack = Receiver::start(|_| (200, Vec::new()));
    let config = channel("chat", "slack", &slack.url, "personal = true");
    let collector = Collector::with_config(engine, &config).await;
    let managed = printed(&collector, "token create --role enroll --managed");
    machine(&collector, &managed, "ana", "hers").await;
    machine(&collector, &managed, "bo", "his").await;
    machine(&collector, &collector.token("enroll"), "bo", "namesake").await;
    let (ana, bo) = (member(&collector, "ana"), member(&collector, "bo"));
    post(
        &collector,
        &bo,
        "/alerts/mine",
        json!({"channel": "chat", "address": "UBO1", "user": ""}),
    )
    .await;

    printed(&collector, "person merge bo ana");
    machine(&collector, &managed, "bo", "later").await;
    assert_eq!(read_by(&collector, &bo).await, ["hers", "his", "later"]);
    assert!(collector.text("/people").await.contains("Undo"));
    printed(&collector, "verify");

    assert!(!collector.run(&["person", "unmerge", "ana"]).status.success());
    printed(&collector, "person unmerge BO");
    assert_eq!(read_by(&collector, &ana).await, ["hers"]);
    assert_eq!(read_by(&collector, &bo).await, ["his", "later"]);
    assert!(collector.text("/alerts/mine?user=bo").await.contains("UBO1"));
    assert!(!collector.text("/alerts/mine?user=ana").await.contains("UBO1"));
    printed(&collector, "verify");
}

async fn rules_and_holds_keep_what_goes_by_a_name(engine: Engine) {
    let collector = Collector::start(engine).await;
    let shared = collector.token("enroll");
    machine(&collector, &shared, "ana", "ruled").await;
    machine(&collector, &shared, "cy", "unkept").await;
    printed(&collector, "person merge a.lima ana");
    member(&collector, "bo");
    printed(&collector, "hold add person bo --reason case");
    machine(&collector, &shared, "bo", "held").await;
    hook(&collector, &collector.token("ingest"), "ana", "ruled-hook").await;
    hook(&collector, &collector.token("ingest"), "bo", "held-hook").await;
    printed(&collector, "device assign 1 dara");
    printed(&collector, "device assign 3 dara");

    collector.set_config(
        "[[retention]]\nfilter = 'user:a.lima'\ncontent = 'forever'\n[[retention]]\ncontent = '1s'",
    );
    let kept = hooktrail_tests::eventually("the unkept prompt to go", async || {
        crate::retention::support::age(&collector).await;
        printed(&collector, "retention run");
        Some(prompts(&collector).await).filter(|prompts| prompts.len() < 5)
    });
    assert_eq!(kept.await, ["on held", "on held-hook", "on ruled", "on ruled-hook"]);
}
