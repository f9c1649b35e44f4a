//! A collector that runs without the `[capture]` of another on its database.

use hooktrail_tests::{Collector, Engine, Machine, succeed};
use reqwest::Method;
use serde_json::{Value, json};

#[tokio::test]
async fn a_collector_without_a_config_follows_the_policy_that_another_brings() {
    let (first, machine) = (Collector::start(Engine::Sqlite).await, Machine::default());
    succeed(&mut machine.shim(&["install", "--url", &first.url, "--token", &first.enroll_token]));
    let _second = Collector::on(first.database.clone(), "[capture]\nlevel = 'facts'", &[]).await;

    let event =
        json!({"session_id": "s1", "hook_event_name": "UserPromptSubmit", "prompt": "plums"});
    let sent = machine.feed(&["redact"], event.to_string().as_bytes()).stdout;
    assert!(String::from_utf8_lossy(&sent).contains("withheld"));

    let enroll = first.request(Method::POST, "/api/v1/enroll").bearer_auth(&first.enroll_token);
    let reply = enroll.json(&json!({"v": 1, "user": "bo", "host": "b"})).send().await.unwrap();
    assert_eq!(reply.json::<Value>().await.unwrap()["policy"]["level"], "facts");

    let raw = first.request(Method::POST, "/api/v1/hooks/claude-code").json(&event);
    raw.bearer_auth(first.token("ingest")).send().await.unwrap().error_for_status().unwrap();
    let stored = json!(first.items("events", "session:s1").await).to_string();
    assert!(stored.contains("UserPromptSubmit") && !stored.contains("plums"), "{stored}");
}
