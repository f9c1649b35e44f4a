use hooktrail::base::clock::{self, HOUR_US, MINUTE_US};
use hooktrail::sql;
use hooktrail_core::wire::{self, Acknowledgement};
use hooktrail_tests::recordings::Recording;
use hooktrail_tests::{Collector, Engine, event, gzip, on_both_engines, record};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

on_both_engines!(
    a_batch_is_stored_once_however_often_it_is_sent,
    odd_records_are_kept_and_bad_ones_set_aside,
    no_shape_of_record_stops_the_log_or_the_views,
    a_storage_fault_is_never_acknowledged,
);

async fn a_batch_is_stored_once_however_often_it_is_sent(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    let batch = device.batch(&[event("s", "SessionStart", json!({}))]);
    let send = async || -> Acknowledgement {
        device.upload(batch.clone()).send().await.unwrap().json().await.unwrap()
    };
    let answers = futures_util::future::join_all([send(), send(), send(), send()]).await;
    assert_eq!(answers.iter().filter(|answer| !answer.duplicate).count(), 1);

    // A cloned machine uses the same numbers for other records.
    let header = json!({"v": 1, "id": "ab".repeat(16), "first_seq": 0});
    let cloned = format!("{header}\r\n{}\r\n", event("s", "Stop", json!({})));
    assert_eq!(device.upload(gzip(cloned.as_bytes())).send().await.unwrap().status(), 200);
    collector.settle().await;
    assert_eq!(collector.items("events", "").await.len(), 2);
    collector.assert_counter("hooktrail_events_total", &[], 2.0).await;
}

async fn odd_records_are_kept_and_bad_ones_set_aside(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    let nul = json!({"tool_name": "B\0sh", "tool_use_id": 7, "tool_input": {"command": "a\0b"}});
    let odd = [
        event("s\0", "PreToolUse", nul),
        event("s", "NextYearsEvent", json!({"tool_name": [], "permission_mode": null})),
        json!({"kind": "event", "time_us": i64::MAX, "body": {"session_id": {}}}),
        record("audit", "codex", "s", json!({"action": "checkpoint"})),
        record("dropped", "", "", json!({"reason": "spool-full", "count": 41})),
    ];
    let lines = [&odd.map(|it| it.to_string())[..], &["{\"cut".into(), "[1]".into()]].concat();
    let answer = device.send(&lines).await;
    assert_eq!((answer.stored, answer.set_aside), (7, 2));
    collector.settle().await;

    let events = collector.items("events", "").await;
    assert_eq!(events.len(), 3);
    assert_eq!(events[2]["payload"]["tool_input"]["command"], "a\0b");
    assert_eq!(collector.items("tool-calls", "").await[0]["summary"], "a\u{fffd}b");
    collector.assert_counter("hooktrail_records_total", &["other"], 1.0).await;
    collector.assert_counter("hooktrail_records_dropped_total", &["spool-full"], 41.0).await;
    collector.assert_counter("hooktrail_records_dropped_total", &["malformed"], 2.0).await;
}

/// Swaps values in real records for ones of the wrong type or size.
async fn no_shape_of_record_stops_the_log_or_the_views(engine: Engine) {
    fn spoil(value: &mut Value, choices: &mut impl Iterator<Item = u8>) {
        let odd = [
            json!(null),
            json!(true),
            json!(-1),
            json!(i64::MAX),
            json!(i64::MIN),
            json!(1e300),
            json!(""),
            json!("é\0".repeat(3_000)),
            json!([]),
            json!([null, 1]),
            json!({}),
        ];
        match (odd.get(usize::from(choices.next().unwrap())), value) {
            (Some(odd), value) => *value = odd.clone(),
            (None, Value::Array(items)) => items.iter_mut().for_each(|it| spoil(it, choices)),
            (None, Value::Object(fields)) => fields.values_mut().for_each(|it| spoil(it, choices)),
            (None, _) => {}
        }
    }
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    let choices =
        prop::collection::vec(0..100u8, 99_991).new_tree(&mut TestRunner::deterministic());
    let mut choices = choices.unwrap().current().into_iter().cycle();
    let mut sent = 0;
    for name in ["claude-guarded", "claude-interactive", "codex-guarded", "codex-code-mode"] {
        let original = Recording::load(name).records();
        let mut records = [original.as_slice(); 4].concat();
        records.iter_mut().for_each(|record| spoil(&mut record["body"], &mut choices));
        sent += device.send(&records).await.stored;
    }
    collector.settle().await;
    assert!(sent > 1_000, "{sent}");
    let stored = async || collector.metric("hooktrail_records_total", &[]).await;
    let is_counted = async || (stored().await >= sent as f64).then_some(());
    hooktrail_tests::eventually("every record to be counted", is_counted).await;
    assert!(!collector.output().contains("ERROR"));
}

async fn a_storage_fault_is_never_acknowledged(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    let batch = device.batch(&[event("s", "Stop", json!({}))]);
    let alter = async |statement| collector.store.write_each().await.unwrap().run(statement).await;
    alter(sql!("ALTER TABLE contents RENAME TO elsewhere")).await.unwrap();
    let refusal = device.upload(batch.clone()).send().await.unwrap();
    assert_eq!(refusal.status(), 503);
    assert!(refusal.headers().contains_key("retry-after"));

    alter(sql!("ALTER TABLE elsewhere RENAME TO contents")).await.unwrap();
    let answer: Acknowledgement = device.upload(batch).send().await.unwrap().json().await.unwrap();
    assert!(!answer.duplicate);
    assert_eq!(collector.items("events", "").await.len(), 1);
}

#[tokio::test]
async fn a_refusal_names_its_cause() {
    let collector = Collector::start(Engine::Sqlite).await;
    let device = collector.device("ana", "laptop").await;
    let whole = device.batch(&[event("s", "Stop", json!({}))]);
    let cases = [
        (b"plain text".to_vec(), 400, "not valid gzip"),
        (whole[..whole.len() - 9].to_vec(), 400, "not valid gzip"),
        (gzip(b""), 400, "not a batch header"),
        (gzip(br#"{"v":1,"id":"short","first_seq":0}"#), 400, "32 hex digits"),
        (gzip(&vec![b' '; wire::MAX_BATCH_BYTES + 1]), 413, "decompresses to more than"),
        (device.batch(&vec!["{}"; wire::MAX_BATCH_RECORDS + 1]), 413, "at most 2000 records"),
    ];
    for (body, status, cause) in cases {
        let response = device.upload(body).send().await.unwrap();
        assert_eq!(response.status(), status, "{cause}");
        let message = response.text().await.unwrap();
        assert!(message.contains(cause), "{message}");
    }
    let brotli = device.post(wire::BATCHES_PATH).header("content-encoding", "br");
    assert_eq!(brotli.send().await.unwrap().status(), 415);
    assert_eq!(collector.metric("hooktrail_ingest_refusals_total", &[]).await, 7.0);
    assert_eq!(collector.items("events", "").await.len(), 0);
}

#[tokio::test]
async fn a_clock_that_is_hours_off_is_corrected() {
    let collector = Collector::start(Engine::Sqlite).await;
    let device = collector.device("ana", "laptop").await;
    let happened_us = clock::now_us() - 10 * MINUTE_US;
    for error_us in [-5 * HOUR_US, 0, 7 * HOUR_US] {
        let mut event = event("s", "Stop", json!({}));
        event["time_us"] = (happened_us + error_us).into();
        let upload = device.upload(device.batch(&[event]));
        let upload = upload.header(wire::SENT_AT_HEADER, clock::now_us() + error_us);
        upload.send().await.unwrap().error_for_status().unwrap();
    }
    let times: Vec<Value> =
        collector.items("events", "").await.iter().map(|it| it["time"].clone()).collect();
    assert_eq!(times, vec![Value::from(clock::rfc3339(happened_us)); 3]);
}
