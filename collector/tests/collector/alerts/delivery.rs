//! The outbox, against receivers that misbehave. Slack's answers are those that it documents.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use hmac::{Hmac, KeyInit, Mac};
use hooktrail::sql;
use hooktrail_tests::{Collector, Database, Engine, Receiver, event, eventually, on_both_engines};
use serde_json::{Value, json};

use super::{bash, channel, come_to_rest, member_token, post, refused, rule};
use crate::retention::support::change;

on_both_engines!(
    a_timer_survives_a_crash_and_two_collectors_send_one_alert,
    two_collectors_keep_to_slacks_pace_together,
    a_personal_alert_goes_to_its_own_person
);

/// Stands for the credential in a channel's URL.
const SECRET_PATH: &str = "quiet-otter";

/// Gives these statuses and bodies in turn, and then Slack's `ok`.
fn answering(answers: &[(u16, &'static str)]) -> Receiver {
    let mut answers = Vec::from(answers).into_iter();
    let mut receiver = Receiver::start(move |_| {
        let (status, body) = answers.next().unwrap_or((200, "ok"));
        (status, body.into())
    });
    receiver.url += &format!("/{SECRET_PATH}");
    receiver
}

pub async fn settled_deliveries(collector: &Collector, but_for: &str) -> Vec<Value> {
    come_to_rest(collector).await;
    eventually("the outbox to empty", async || {
        let alerts = collector.items("alerts", "").await;
        let all = alerts.iter().flat_map(|alert| alert["deliveries"].as_array().unwrap().clone());
        let all: Vec<Value> = all.filter(|it| it["channel"] != but_for).collect();
        all.iter().all(|it| it["state"] != "pending" && it["state"] != "retrying").then_some(all)
    })
    .await
}

#[tokio::test]
async fn retries_honour_the_receiver_and_a_dead_channel_delays_no_other() {
    let hook = answering(&[(500, SECRET_PATH), (429, "")]);
    let (slack, archived) = (answering(&[]), answering(&[(410, "channel_is_archived")]));
    let never_answers = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let dead = format!("http://{}/{SECRET_PATH}", never_answers.local_addr().unwrap());
    let key = hooktrail::base::random::bytes::<32>();
    let config = [
        channel("dead", "webhook", &dead, ""),
        channel(
            "hook",
            "webhook",
            &hook.url,
            &format!("secret = 'whsec_{}'", BASE64_STANDARD.encode(key)),
        ),
        channel("slack", "slack", &slack.url, ""),
        channel("archived", "slack", &archived.url, "details = false"),
        rule("blocks", "blocked", "channels = ['dead', 'hook', 'slack', 'archived']"),
    ];
    let collector = Collector::with_config(Engine::Sqlite, &config.concat()).await;
    let command = "echo <!channel> @here\r\n<https://example.com|here>";
    collector.device("ana", "laptop").await.send(&[refused("s-1", command)]).await;

    let deliveries = settled_deliveries(&collector, "dead").await;
    let error = "the server answered 410 Gone (channel_is_archived)";
    assert_eq!(
        json!(deliveries),
        json!([
            {"channel": "archived", "state": "failed", "attempts": 1, "error": error},
            {"channel": "hook", "state": "delivered", "attempts": 3, "error": null},
            {"channel": "slack", "state": "delivered", "attempts": 1, "error": null},
        ])
    );
    let tries = hook.requests(3).await;
    assert!(tries[2].at - tries[1].at >= Duration::from_secs(4));
    let header = |place: usize, name: &str| tries[place].headers[name].to_str().unwrap();
    assert_eq!(header(0, "webhook-id"), header(2, "webhook-id"));
    let signed = format!(
        "{}.{}.{}",
        header(2, "webhook-id"),
        header(2, "webhook-timestamp"),
        tries[2].text()
    );
    let tag = Hmac::<sha2::Sha256>::new_from_slice(&key).unwrap().chain_update(signed).finalize();
    assert_eq!(
        header(2, "webhook-signature"),
        format!("v1,{}", BASE64_STANDARD.encode(tag.into_bytes()))
    );
    let body = tries[2].json();
    let data = &body["data"];
    assert_eq!(
        (&body["type"], &data["session_id"], &data["summary"]),
        (&json!("alert.blocked"), &json!("s-1"), &json!(command))
    );
    let link = data["url"].as_str().unwrap().strip_prefix(&collector.url).unwrap();
    assert!(
        link.starts_with("/sessions/") && collector.text(link).await.contains("Not on a Friday")
    );

    let posted = slack.requests(1).await[0].text().to_owned();
    assert!(posted.contains("&lt;!channel&gt;") && posted.contains("Not on a Friday"));
    assert!(["<!", "@here", "<https://example"].iter().all(|markup| !posted.contains(markup)));
    assert!(!archived.requests(1).await[0].text().contains("echo"));

    drop(never_answers);
    eventually("the dead channel's error", async || {
        collector.output().contains("cannot reach").then_some(())
    })
    .await;
    let page = collector.text("/alerts").await;
    assert!(page.contains(error));
    for shown in [
        page,
        collector.text("/api/v1/alerts").await,
        collector.text("/metrics").await,
        collector.output(),
    ] {
        assert!(!shown.contains(SECRET_PATH));
    }
    assert_eq!(collector.metric("hooktrail_alerts_total", &[]).await, 1.0);
}

#[tokio::test]
async fn a_wait_that_ends_while_its_channel_is_down_is_not_announced() {
    let hook = Receiver::start(|_| (503, Vec::new()));
    let config = channel("team", "webhook", &hook.url, "")
        + &rule("needs-you", "waiting", "after = '1s'\nchannels = ['team']");
    let collector = Collector::with_config(Engine::Sqlite, &config).await;
    let device = collector.device("ana", "laptop").await;
    device.send(&[bash("s", "PermissionRequest", "make")]).await;
    hook.requests(1).await;
    device.send(&[event("s", "SessionEnd", json!({}))]).await;
    assert_eq!(settled_deliveries(&collector, "").await[0]["state"], "skipped");
}

async fn a_timer_survives_a_crash_and_two_collectors_send_one_alert(engine: Engine) {
    let hook = answering(&[(503, "")]);
    let config = channel("team", "webhook", &hook.url, "")
        + &rule("needs-you", "waiting", "after = '1h'\nchannels = ['team']");
    let database = Arc::new(Database::new(engine));
    let mut first = Collector::on(database.clone(), &config, &[]).await;
    let asks: Vec<Value> =
        (0..10).map(|number| bash(&number.to_string(), "PermissionRequest", "make")).collect();
    first.device("ana", "laptop").await.send(&asks).await;
    eventually("the timers", async || {
        let count = first
            .store
            .read()
            .await
            .ok()?
            .value::<i64>(sql!("SELECT COUNT(*) FROM alert_hits"))
            .await;
        (count.ok()? == 10).then_some(())
    })
    .await;
    first.kill();
    let ((), _second) = tokio::join!(first.restart(), Collector::on(database, &config, &[]));
    // Only now, since a crash during a request would rightly have its message sent twice.
    let ring = "UPDATE alert_hits SET due_us = noticed_us WHERE due_us IS NOT NULL";
    change(&first, sql!(ring)).await;

    let deliveries = settled_deliveries(&first, "").await;
    assert_eq!(deliveries.iter().filter(|it| it["state"] == "delivered").count(), 10);
    assert_eq!(hook.requests(0).await.len(), 11);
}

async fn two_collectors_keep_to_slacks_pace_together(engine: Engine) {
    let slack = answering(&[]);
    let config = channel("team", "slack", &slack.url, "")
        + &rule("blocks", "blocked", "channels = ['team']");
    let first = Collector::with_config(engine, &config).await;
    let _second = Collector::on(first.database.clone(), &config, &[]).await;
    let blocks = ["a", "b", "c"].map(|session| refused(session, "make"));
    first.device("ana", "laptop").await.send(&blocks).await;

    // Load can only lengthen these gaps.
    let sent = slack.requests(3).await;
    assert!(sent.windows(2).all(|pair| pair[1].at - pair[0].at >= Duration::from_secs(1)));
}

async fn a_personal_alert_goes_to_its_own_person(engine: Engine) {
    let slack = answering(&[]);
    let hook = answering(&[]);
    let config = [
        channel("chat", "slack", &slack.url, "personal = true"),
        channel("pager", "webhook", &hook.url, "address = '{user}@example.com'"),
        rule("broke", "failed", "channels = ['chat', 'pager']"),
    ];
    let collector = Collector::with_config(engine, &config.concat()).await;
    let (ana, bo) = (collector.device("ana", "one").await, collector.device("bo", "two").await);
    let member = member_token(&collector, "ana").await;
    let set = async |token: &str, channel: &str, address: &str, user: &str| {
        let form = json!({"channel": channel, "address": address, "user": user});
        post(&collector, token, "/alerts/mine", form).await
    };
    assert_eq!(set(&member, "chat", "!channel", "").await, 400);
    assert_eq!(set(&member, "pager", &slack.url, "").await, 400);
    assert_eq!(set(&member, "chat", "U2", "bo").await, 403);
    assert_eq!(set(&member, "chat", " U1 ", "").await, 303);
    assert_eq!(set(&collector.admin_token, "pager", "Off", "ana").await, 303);
    assert!(collector.text("/alerts/mine?user=ana").await.contains("value=\"U1\""));
    ana.send(&[event("a", "StopFailure", json!({"error": "overloaded"}))]).await;
    bo.send(&[event("b", "StopFailure", json!({"error": "overloaded"}))]).await;

    let deliveries = settled_deliveries(&collector, "").await;
    assert_eq!(deliveries.iter().filter(|it| it["state"] == "skipped").count(), 2);
    let text = slack.requests(1).await[0].json()["text"].to_string();
    assert!(text.starts_with("\"<@U1> Claude Code stopped on an error: ana on one"), "{text}");
    assert_eq!(hook.requests(1).await[0].json()["data"]["to"], "bo@example.com");

    let has_address = async |user: &str| {
        collector.text(&format!("/alerts/mine?user={user}")).await.contains("value=\"U1\"")
    };
    assert!(collector.run(&["person", "merge", "ana", "bo"]).status.success());
    assert!(has_address("bo").await);
    assert!(collector.run(&["person", "unmerge", "ana"]).status.success());
    assert_eq!([has_address("ana").await, has_address("bo").await], [true, false]);
}

#[test]
fn a_mistake_in_the_settings_is_named_and_no_url_is_shown() {
    let url = format!("http://127.0.0.1/{SECRET_PATH}");
    let database = Database::new(Engine::Sqlite);
    let file = database.data_dir().join("config.toml");
    for (config, complaint) in [
        (channel("a", "email", &url, ""), "must start with smtps://"),
        (channel("a", "webhook", &url, "secret = 'quiet-otter'"), "whsec_"),
        (channel("a", "slack", &url, "") + &channel("a", "ntfy", &url, ""), "two channels"),
        (rule("a", "waiting", "channels = ['team']"), "no channel is called \"team\""),
        (rule("a", "sleeping", ""), "line 3: alert[0].on"),
        (rule("a", "blocked", "min_turn = '1m'"), "`min_turn` goes only with"),
        (rule("a", "match", "filter = 'tol:Bash'"), "unknown field \"tol\""),
    ] {
        std::fs::write(&file, config).unwrap();
        let output = database.command(&["config", "check"]).arg("--config").arg(&file).output();
        let message = String::from_utf8(output.unwrap().stderr).unwrap();
        assert!(message.contains(complaint) && !message.contains(SECRET_PATH), "{message}");
    }
}
