//! What needs attention is the same on the Overview, in the API and in `/metrics`.

use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, Receiver, event, eventually, on_both_engines};
use reqwest::Method;
use serde_json::{Value, json};

use crate::alerts::{bash, channel, come_to_rest, member_token, rule};

on_both_engines!(
    a_critical_finding_outlasts_lesser_ones_and_comes_first,
    a_dead_channel_and_a_failing_export_are_listed_until_they_work,
    a_failed_verification_and_a_failed_check_are_no_all_clear,
);

const ALL_CLEAR: &str = "Nothing needs attention";

async fn listed(collector: &Collector, token: &str) -> Vec<Value> {
    let request = collector.request(Method::GET, "/api/v1/health").bearer_auth(token);
    let mut page: Value = request.send().await.unwrap().json().await.unwrap();
    serde_json::from_value(page["items"].take()).unwrap()
}

/// Waits until exactly these kinds are listed, and checks that all three places agree.
async fn expect(collector: &Collector, kinds: &[&str]) {
    let concerns = eventually(&format!("the concerns {kinds:?}"), async || {
        let concerns = listed(collector, &collector.admin_token).await;
        concerns.iter().map(|concern| &concern["kind"]).eq(kinds).then_some(concerns)
    })
    .await;

    let overview = collector.text("/").await;
    assert_eq!(overview.contains(ALL_CLEAR), kinds.is_empty());
    let mut rest = overview.as_str();
    for concern in &concerns {
        rest = rest.split_once(concern["title"].as_str().unwrap()).expect("in this order").1;
    }

    let total: f64 = concerns.iter().map(|concern| concern["count"].as_f64().unwrap()).sum();
    assert_eq!(collector.metric("hooktrail_attention", &[]).await, total);
}

async fn a_critical_finding_outlasts_lesser_ones_and_comes_first(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    collector.device("bo", "desktop").await;
    expect(&collector, &[]).await;

    device.send(&[bash("s", "PermissionRequest", "ls"), bash("t", "PreToolUse", "rm -rf /")]).await;
    come_to_rest(&collector).await;
    // More than any sample of the newest would reach.
    let lesser = sql!(
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12000)
         INSERT INTO findings
           (time_us, record_id, session_id, subject, once_per, kind, sign, name, severity, hidden, state)
         SELECT time_us + i, record_id, session_id, i, i, kind, sign, name, 'low', hidden, state
         FROM n, findings WHERE severity = 'critical'"
    );
    assert_eq!(collector.store.write_each().await.unwrap().run(lesser).await.unwrap(), 12_000);

    expect(&collector, &["critical-findings", "waiting"]).await;
    assert!(collector.text("/").await.contains("1 serious finding open"));
    assert!(listed(&collector, &member_token(&collector, "bo").await).await.is_empty());
}

async fn a_dead_channel_and_a_failing_export_are_listed_until_they_work(engine: Engine) {
    let receiver = Receiver::start(|_| (503, Vec::new()));
    let config = format!(
        "{}{}[[export]]\nname = 'siem'\nkind = 'otlp'\nurl = '{}'\ndelay = '1s'\n",
        channel("team", "webhook", &receiver.url, ""),
        rule("prompts", "match", "filter = 'event:UserPromptSubmit'\nchannels = ['team']"),
        receiver.url,
    );
    let collector = Collector::with_config(engine, &config).await;
    let device = collector.device("ana", "laptop").await;
    device.send(&[event("s", "UserPromptSubmit", json!({"prompt": "Hello"}))]).await;
    expect(&collector, &["channel-failing", "export-failing"]).await;
    assert!(listed(&collector, &member_token(&collector, "ana").await).await.is_empty());

    receiver.answer(|_| (200, Vec::new()));
    expect(&collector, &[]).await;

    let gap = sql!(
        "INSERT INTO export_gaps (export, cause, first_record, last_record, lost, noticed_us)
         VALUES ('siem', 'removed', 1, 3, 3, ?)",
        hooktrail::base::clock::now_us(),
    );
    collector.store.write_each().await.unwrap().run(gap).await.unwrap();
    expect(&collector, &["export-lost"]).await;
}

async fn a_failed_verification_and_a_failed_check_are_no_all_clear(engine: Engine) {
    // The alerts' job reads the findings too, and would soon be listed as failing.
    let collector = Collector::with_config(engine, "default_alerts = false").await;
    collector.device("ana", "laptop").await.send(&[bash("s", "PreToolUse", "ls")]).await;
    come_to_rest(&collector).await;
    let tamper = async |statement| {
        collector.store.write_each().await.unwrap().run(sql!(statement)).await.unwrap();
    };

    tamper("UPDATE records SET tool = 'Read' WHERE tool = 'Bash'").await;
    assert!(!collector.run(&["verify"]).status.success());
    expect(&collector, &["log-not-whole"]).await;

    tamper("ALTER TABLE findings RENAME TO elsewhere").await;
    expect(&collector, &["log-not-whole", "unchecked"]).await;
}
