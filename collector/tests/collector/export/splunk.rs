//! The event collector here is a mock of Splunk's documented answers.

use std::collections::HashSet;

use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, Receiver, Request, event, eventually, on_both_engines};
use serde_json::{Value, json};

use super::{caught_up, failing, of_type};
use crate::search::fleet::{self, each};

on_both_engines!(
    a_receiver_that_was_down_gets_everything_once_from_two_collectors,
    what_retention_took_first_is_a_gap,
);

const EVENTS: &str = "/services/collector/event";

fn answer(status: u16, code: u8) -> (u16, Vec<u8>) {
    (status, json!({"text": "…", "code": code}).to_string().into_bytes())
}

fn objects(body: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(body).into_iter().map(Result::unwrap).collect()
}

fn hec(request: &Request) -> (u16, Vec<u8>) {
    let sound = |it: &Value| it["time"].is_number() && it["event"].is_object();
    match () {
        () if request.headers["authorization"] != "Splunk quiet-otter" => answer(403, 4),
        () if request.body.len() > 950_000 => (413, b"<html>Too large</html>".to_vec()),
        () if !objects(&request.body).iter().all(sound) => answer(400, 12),
        () if String::from_utf8_lossy(&request.body).contains("Poison") => answer(400, 6),
        () => answer(200, 0),
    }
}

fn config(receiver: &Receiver) -> String {
    format!(
        "[[export]]\nname = 'siem'\nkind = 'Splunk'\nurl = '{}/services/collector/'\n\
         token = 'quiet-otter'\nindex = 'agents'\ndelay = '0s'\n",
        receiver.url
    )
}

fn indexed(receiver: &Receiver) -> Vec<Value> {
    objects(&receiver.taken(EVENTS)).iter().map(|it| it["event"].clone()).collect()
}

async fn a_receiver_that_was_down_gets_everything_once_from_two_collectors(engine: Engine) {
    let receiver = Receiver::start(|_| answer(503, 9));
    let mut first = Collector::with_config(engine, &config(&receiver)).await;
    let device = fleet::send(&first).await;
    let stops: Vec<Value> = (0..1_500).map(|_| event("busy", "Stop", json!({}))).collect();
    device.send(&stops).await;
    failing(&first, "siem", "503 Service Unavailable with code 9").await;
    receiver.answer(|_| answer(400, 22));
    let status = failing(&first, "siem", "the token is disabled or wrong").await;
    assert!(status["sent"] == 0 && status["lag_records"].as_i64() > Some(1_500), "{status}");
    assert!(!format!("{status}{}", first.output()).contains("otter"));

    first.kill();
    receiver.answer(hec);
    first.restart().await;
    let second = Collector::on(first.database.clone(), &config(&receiver), &[]).await;
    let status = caught_up(&second, "siem").await;
    assert_eq!((&status["state"], &status["lost"]), (&json!("ok"), &json!(0)));
    let entries = indexed(&receiver);
    let uids: HashSet<_> = entries.iter().map(|entry| entry["uid"].to_string()).collect();
    assert_eq!((uids.len(), of_type(&entries, "event").len()), (entries.len(), 1_512));
    let calls = of_type(&entries, "tool_call");
    assert_eq!(each(&calls, "tool_use_id"), "env mcp patch percent plain rm");
    let blocked = objects(&receiver.taken(EVENTS));
    let blocked = blocked.iter().find(|it| it["event"]["outcome"] == "blocked").unwrap();
    let envelope = ["host", "index", "sourcetype"].map(|key| blocked[key].as_str().unwrap());
    assert_eq!(envelope, ["laptop-1", "agents", "hooktrail:tool_call"]);
    assert_eq!(blocked["event"]["reason"], "Zu GEFÄHRLICH");
}

async fn what_retention_took_first_is_a_gap(engine: Engine) {
    let receiver = Receiver::start(|_| answer(503, 9));
    let collector = Collector::with_config(engine, &config(&receiver)).await;
    fleet::send(&collector).await;
    let mut db = collector.store.write().await.unwrap();
    let mcp = sql!("FROM records WHERE tool LIKE 'mcp%'");
    let (first, last): (i64, i64) =
        db.one(sql!("SELECT MIN(id), MAX(id) ?", mcp.clone())).await.unwrap();
    db.run(sql!("DELETE ?", mcp)).await.unwrap();
    let stop = sql!("SELECT id FROM records WHERE event = 'Stop'");
    db.run(sql!("DELETE FROM contents WHERE record_id IN (?)", stop)).await.unwrap();
    db.commit().await.unwrap();
    // An attempt that read the log before the removal must not be the one that gets through.
    receiver.answer(|_| answer(500, 8));
    failing(&collector, "siem", "code 8").await;
    receiver.answer(hec);

    let status = caught_up(&collector, "siem").await;
    for gaps in [status["gaps"].as_array().unwrap(), &of_type(&indexed(&receiver), "gap")] {
        assert_eq!(each(gaps, "cause"), "expired removed");
        let removed = gaps.iter().find(|gap| gap["cause"] == "removed").unwrap();
        let figures = ["first_record", "last_record", "lost"].map(|key| removed[key].as_i64());
        assert_eq!(figures, [first, last, 2].map(Some));
    }
    assert!(collector.text("/exports").await.contains("Removed from the log before"));
    eventually("the gap to be counted", async || {
        (collector.metric("hooktrail_export_lost_items_total", &[]).await == 3.0).then_some(())
    })
    .await;
}

#[tokio::test]
async fn one_bad_event_holds_up_nothing_but_a_receiver_that_refuses_all_loses_nothing() {
    let receiver = Receiver::start(|_| answer(400, 6));
    let collector = Collector::with_config(Engine::Sqlite, &config(&receiver)).await;
    let large = event("s", "Large", json!({"text": "x".repeat(1_000_000)}));
    let events = [event("s", "Before", json!({})), event("s", "Poison", json!({})), large];
    collector.device("ana", "laptop").await.send(&events).await;
    assert_eq!(failing(&collector, "siem", "code 6").await["lost"], 0);

    receiver.answer(hec);
    let status = caught_up(&collector, "siem").await;
    assert_eq!((&status["lost"], &status["gaps"][0]["cause"]), (&json!(1), &json!("refused")));
    let events = of_type(&indexed(&receiver), "event");
    assert_eq!(each(&events, "event"), "Before Large");
    assert_eq!((&events[1]["cut"], &events[1]["payload"]), (&json!(true), &Value::Null));
}

#[tokio::test]
async fn a_receiver_that_is_put_right_in_the_middle_of_an_attempt_loses_nothing() {
    let mut refused_alone = 0;
    let receiver = Receiver::start(move |request| {
        // Once whole, and once without its texts.
        if refused_alone == 2 {
            return hec(request);
        }
        if matches!(&objects(&request.body)[..], [only] if only["event"]["event"] == "Before") {
            refused_alone += 1;
        }
        answer(400, 6)
    });
    let settings = config(&receiver) + "include = ['events']";
    let collector = Collector::with_config(Engine::Sqlite, &settings).await;
    let events = ["Before", "After"].map(|name| event("s", name, json!({})));
    collector.device("ana", "laptop").await.send(&events).await;

    assert_eq!(caught_up(&collector, "siem").await["lost"], 0);
    assert_eq!(each(&of_type(&indexed(&receiver), "event"), "event"), "After Before");
}

#[tokio::test]
async fn a_bad_event_that_is_all_there_is_to_send_is_given_up_too() {
    let receiver = Receiver::start(hec);
    let settings = config(&receiver) + "filter = 'event:Poison'";
    let collector = Collector::with_config(Engine::Sqlite, &settings).await;
    assert!(collector.run(&["checkpoint", "create"]).status.success());
    caught_up(&collector, "siem").await;
    collector.device("ana", "laptop").await.send(&[event("s", "Poison", json!({}))]).await;
    assert_eq!(caught_up(&collector, "siem").await["lost"], 1);
}

#[tokio::test]
async fn events_count_as_sent_only_once_they_are_acknowledged() {
    let acknowledging = |answers: Vec<Value>| {
        let mut answers = answers.into_iter().cycle();
        move |request: &Request| match request.path.as_str() {
            _ if !request.headers.contains_key("x-splunk-request-channel") => answer(400, 10),
            EVENTS => (200, br#"{"text":"Success","code":0,"ackId":7}"#.to_vec()),
            _ => (200, answers.next().unwrap().to_string().into_bytes()),
        }
    };
    let receiver = Receiver::start(acknowledging(vec![json!({"acks": {}})]));
    let collector = Collector::with_config(Engine::Sqlite, &config(&receiver)).await;
    assert_eq!(failing(&collector, "siem", "answered 200").await["position"], 0);
    receiver.answer(acknowledging([false, true].map(|it| json!({"acks": {"7": it}})).into()));
    caught_up(&collector, "siem").await;
    assert!(receiver.taken("/services/collector/ack").starts_with(br#"{"acks":[7]}"#));
}

/// The balancer here is a mock too. It names a new cookie in each answer, as Amazon's does.
#[tokio::test]
async fn a_poll_goes_to_the_indexer_that_took_the_events() {
    use axum::http::{HeaderMap, Uri};
    use axum::response::AppendHeaders;

    let balancer = async |uri: Uri, headers: HeaderMap| {
        let cookies = headers.get("cookie").map_or("", |cookies| cookies.to_str().unwrap());
        let (node, answer) = match (uri.path(), cookies) {
            (EVENTS, _) => ("node=b1; Path=/; HttpOnly", json!({"code": 0, "ackId": 0})),
            (_, "node=b1; own=kept; zone=z") => ("node=b2", json!({"acks": {"0": false}})),
            (_, "node=b2; own=kept; zone=z") => ("node=b3", json!({"acks": {"0": true}})),
            _ => ("node=a", json!({"code": 14})),
        };
        (AppendHeaders([("set-cookie", node), ("set-cookie", "zone=z")]), answer.to_string())
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let settings = format!(
        "[[export]]\nname = 'siem'\nkind = 'splunk'\nurl = 'http://{}'\ntoken = 't'\n\
         delay = '0s'\nheaders = {{ Cookie = 'own=kept' }}",
        listener.local_addr().unwrap(),
    );
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(balancer)).into_future());

    let collector = Collector::with_config(Engine::Sqlite, &settings).await;
    collector.device("ana", "laptop").await.send(&[event("s", "Stop", json!({}))]).await;
    assert_eq!(caught_up(&collector, "siem").await["state"], "ok");
}
