//! What the pages and the API say of a channel, and what their buttons do.

use hooktrail::base::clock::{self, DAY_US, HOUR_US};
use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, Receiver, event, eventually, on_both_engines};
use serde_json::{Value, json};

use super::delivery::settled_deliveries;
use super::{bash, channel, come_to_rest, member_token, post, raised, refused, rule};
use crate::pages::browser::run_script;
use crate::retention::support::change;

on_both_engines!(
    a_channel_is_failing_until_it_takes_a_message,
    a_mute_empties_a_paused_queue_and_retry_now_sends_the_rest,
    a_test_says_what_happened_and_cannot_be_repeated_without_end,
    a_paused_channel_is_never_ok_and_a_test_that_gets_through_ends_the_pause,
);

async fn state_of(collector: &Collector, name: &str) -> Value {
    let list: Value =
        serde_json::from_str(&collector.text("/api/v1/alerts/channels").await).unwrap();
    list["items"].as_array().unwrap().iter().find(|item| item["name"] == name).unwrap().clone()
}

/// The receiver asks for seconds, which a loaded machine would let run out. If it has, the answer
/// to the attempt that is under way would shorten the pause again.
async fn lengthen_pause(collector: &Collector) {
    eventually("the pause", async || {
        let longer = sql!(
            "UPDATE alert_pauses SET until_us = ?
             WHERE NOT EXISTS (SELECT 1 FROM alert_deliveries WHERE is_being_sent)",
            clock::now_us() + HOUR_US
        );
        (collector.store.write_each().await.ok()?.run(longer).await.ok()? > 0).then_some(())
    })
    .await;
}

async fn a_channel_is_failing_until_it_takes_a_message(engine: Engine) {
    let hook = Receiver::start(|_| (200, Vec::new()));
    let config = channel("team", "webhook", &hook.url, "")
        + &rule("waits", "waiting", "after = '1s'\nchannels = ['team']")
        + &rule("blocks", "blocked", "channels = ['team']");
    let collector = Collector::with_config(engine, &config).await;
    let device = collector.device("ana", "laptop").await;
    assert_eq!(state_of(&collector, "team").await["state"], "untried");
    device.send(&[refused("first", "make")]).await;
    settled_deliveries(&collector, "").await;
    assert_eq!(state_of(&collector, "team").await["state"], "ok");

    hook.answer(|_| (503, Vec::new()));
    device.send(&[bash("waits", "PermissionRequest", "make"), refused("expires", "make")]).await;
    let delivery = async |session: &str| {
        let mut alert = collector.items("alerts", &format!("session:{session}")).await.pop()?;
        Some(alert["deliveries"][0].take())
    };
    for session in ["waits", "expires"] {
        eventually("a failed attempt", async || {
            delivery(session).await.filter(|delivery| delivery["state"] == "retrying")
        })
        .await;
    }

    // Both leave the queue unsent, which says nothing of the channel.
    device.send(&[event("waits", "SessionEnd", json!({}))]).await;
    let age = "UPDATE alerts SET raised_us = raised_us - ? WHERE rule = 'blocks'";
    change(&collector, sql!(age, 4 * DAY_US)).await;
    settled_deliveries(&collector, "").await;
    let error = "the server answered 503 Service Unavailable";
    let expired = format!("it waited too long to be sent; at the last attempt, {error}");
    assert_eq!(delivery("waits").await.unwrap()["state"], "skipped");
    assert_eq!(delivery("expires").await.unwrap()["error"], expired.as_str());
    change(&collector, sql!("DELETE FROM alerts WHERE rule = 'waits'")).await;

    let state = state_of(&collector, "team").await;
    assert_eq!(state["error"], error);
    assert_eq!(state["state"], "failing");
    assert!(collector.text("/").await.contains("The alert channel team is failing"));

    hook.answer(|_| (200, Vec::new()));
    device.send(&[refused("last", "make")]).await;
    settled_deliveries(&collector, "").await;
    assert_eq!(state_of(&collector, "team").await["state"], "ok");
}

async fn a_mute_empties_a_paused_queue_and_retry_now_sends_the_rest(engine: Engine) {
    let hook = Receiver::start(|_| (429, Vec::new()));
    let config = channel("team", "webhook", &hook.url, "")
        + &rule("blocks", "blocked", "channels = ['team']\ncooldown = '1h'")
        + &rule("found", "finding", "channels = ['team']");
    let collector = Collector::with_config(engine, &config).await;
    let (ana, bo) = (collector.device("ana", "one").await, collector.device("bo", "two").await);
    ana.send(&[refused("a", "make")]).await;
    bo.send(&[refused("b", "make"), bash("c", "PreToolUse", "git reset --hard")]).await;
    lengthen_pause(&collector).await;
    come_to_rest(&collector).await;

    let queued = async || collector.metric("hooktrail_alert_queue_messages", &["team"]).await;
    assert_eq!(queued().await, 3.0);
    assert!(state_of(&collector, "team").await["paused_until"].is_string());

    let admin = &collector.admin_token;
    for (path, mute) in [
        ("/api/v1/alerts/mutes", json!({"name": "blocks", "user": "ana", "for": "1h"})),
        ("/api/v1/findings/mutes", json!({"name": "destructive-command", "for": "1h"})),
    ] {
        assert_eq!(post(&collector, admin, path, mute).await, 204);
    }
    eventually("the queue to shrink", async || (queued().await == 1.0).then_some(())).await;
    let muted = collector.items("alerts", "state:muted").await;
    assert_eq!(muted.len(), 2);
    assert!(muted.iter().all(|alert| alert["deliveries"][0]["state"] == "muted"));
    assert_eq!(state_of(&collector, "team").await["state"], "failing");

    // What a mute has dropped does not come back when it is lifted.
    let lift = json!({"name": "blocks", "user": "ana", "for": "0s"});
    assert_eq!(post(&collector, admin, "/api/v1/alerts/mutes", lift).await, 204);
    hook.answer(|_| (200, Vec::new()));
    let team = json!({"channel": "team"});
    assert_eq!(post(&collector, admin, "/alerts/channels/retry", team).await, 303);
    settled_deliveries(&collector, "").await;

    let only: Value = serde_json::from_slice(&hook.taken("/")).unwrap();
    assert_eq!(only["data"]["session_id"], "b");
    let state = state_of(&collector, "team").await;
    assert_eq!(
        json!([state["state"], state["paused_until"], state["waiting"]]),
        json!(["ok", null, 0])
    );

    // Nor does the dropped alert's cool-down swallow the next one.
    ana.send(&[refused("after", "make")]).await;
    assert_eq!(raised(&collector, "blocks", "session_id").await, ["a", "after", "b"]);
}

async fn a_test_says_what_happened_and_cannot_be_repeated_without_end(engine: Engine) {
    let slack = Receiver::start(|_| (404, b"no_service".to_vec()));
    let config = channel("team", "slack", &slack.url, "")
        + &channel("chat", "slack", &slack.url, "personal = true");
    let collector = Collector::with_config(engine, &config).await;
    let admin = &collector.admin_token;
    let test = async |form| post(&collector, admin, "/alerts/channels/test", form).await;

    assert_eq!(test(json!({"channel": "team"})).await, 303);
    let page = collector.text("/alerts").await;
    assert!(page.contains("failed:</strong> the server answered 404 Not Found (no_service)"));
    assert_eq!(state_of(&collector, "team").await["state"], "failing");
    assert_eq!(test(json!({"channel": "chat", "address": "!channel"})).await, 400);
    assert_eq!(test(json!({"channel": "chat", "address": "U9"})).await, 303);
    assert_eq!(state_of(&collector, "chat").await["state"], "untried");

    slack.answer(|_| (200, b"ok".to_vec()));
    assert_eq!(test(json!({"channel": "team"})).await, 303);
    assert!(collector.text("/alerts").await.contains("the server took it"));
    assert_eq!(state_of(&collector, "team").await["state"], "ok");

    collector.device("ana", "laptop").await;
    let member = member_token(&collector, "ana").await;
    let mut statuses = Vec::new();
    for address in ["", "U1", "U1", "U1", "U1", "U1", "U1"] {
        let form = json!({"channel": "chat", "address": address, "test": "yes"});
        statuses.push(post(&collector, &member, "/alerts/mine", form).await);
    }
    assert_eq!(statuses, [400, 303, 303, 303, 303, 303, 429]);
    let sent = slack.requests(0).await;
    assert_eq!(sent.len(), 8);
    assert!(sent[7].text().contains("<@U1> A test from Hooktrail"));
    assert_eq!(collector.items("audit", "action:alert.channel-tested").await.len(), 8);

    slack.answer(|_| (429, Vec::new()));
    assert_eq!(test(json!({"channel": "team"})).await, 303);
    lengthen_pause(&collector).await;
    assert!(collector.text("/alerts").await.contains("Paused until"));
}

async fn a_paused_channel_is_never_ok_and_a_test_that_gets_through_ends_the_pause(engine: Engine) {
    let hook = Receiver::start(|_| (429, Vec::new()));
    let config = channel("team", "webhook", &hook.url, "")
        + &rule("blocks", "blocked", "channels = ['team']");
    let collector = Collector::with_config(engine, &config).await;
    collector.device("ana", "laptop").await.send(&[refused("a", "make")]).await;
    lengthen_pause(&collector).await;

    // As when another collector's message was taken just after the pause began.
    change(&collector, sql!("UPDATE alert_channels SET error = NULL")).await;
    assert_eq!(state_of(&collector, "team").await["state"], "failing");
    assert!(collector.text("/").await.contains("The alert channel team is failing"));

    hook.answer(|_| (200, Vec::new()));
    let (admin, team) = (&collector.admin_token, json!({"channel": "team"}));
    assert_eq!(post(&collector, admin, "/alerts/channels/test", team).await, 303);
    assert_eq!(settled_deliveries(&collector, "").await[0]["state"], "delivered");
    let state = state_of(&collector, "team").await;
    assert_eq!(json!([state["state"], state["paused_until"]]), json!(["ok", null]));
}

#[tokio::test]
#[ignore = "needs Chromium and npm packages; run tests/run"]
async fn a_paused_channel_is_muted_retried_and_tested_in_chromium() {
    let hook = Receiver::start(|_| (429, Vec::new()));
    let phone = Receiver::start(|_| (200, Vec::new()));
    let config = channel("team", "webhook", &hook.url, "")
        + &channel("phone", "ntfy", &phone.url, "personal = true")
        + &rule("asks", "waiting", "after = '1s'\nchannels = ['team']")
        + &rule("blocks", "blocked", "channels = ['team']");
    let collector = Collector::with_config(Engine::Sqlite, &config).await;

    // So many calls come first that the one which asks is not on the first screen.
    let earlier = (0..60).map(|number| format!("echo {number}"));
    let ran = |command: String| ["PreToolUse", "PostToolUse"].map(|name| bash("a", name, &command));
    let mut records = Vec::from_iter(earlier.flat_map(ran));
    let options = json!([{"label": "Postgres"}, {"label": "SQLite"}]);
    let input = json!({"questions": [{"question": "Which database?", "options": options}]});
    let fields = json!({"tool_name": "AskUserQuestion", "tool_input": input, "tool_use_id": "q"});
    records.extend([event("a", "PreToolUse", fields), refused("b", "make")]);
    collector.device("ana", "laptop").await.send(&records).await;
    lengthen_pause(&collector).await;
    come_to_rest(&collector).await;
    hook.answer(|_| (200, Vec::new()));

    let account = collector.run(&["user", "add", "sam", "--role", "analyst"]);
    let printed = String::from_utf8(account.stdout).unwrap();
    let more = [("PASSWORD", printed.trim())];
    run_script("channels.test.js", &collector.url, &collector.admin_token, &more).await;

    let taken = String::from_utf8(hook.taken("/")).unwrap();
    assert!(taken.contains("Which database? (Postgres / SQLite)") && !taken.contains("blocked"));
    assert_eq!(phone.requests(1).await[0].json()["topic"], "anas-phone");
}
