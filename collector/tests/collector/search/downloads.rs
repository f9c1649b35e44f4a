use std::time::Duration;

use hooktrail::identity::Scope;
use hooktrail::query::{CallItem, EventItem, Search, SearchError};
use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, event, on_both_engines};
use reqwest::Method;
use serde_json::{Value, json};

use super::fleet;

on_both_engines!(a_download_holds_every_match, a_search_that_runs_too_long_says_so);

async fn a_download_holds_every_match(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    let command = " =SUM(A1),\"x\";=1\r\nnext";
    device.send(&fleet::shell("s", "formula", command)).await;
    let stops: Vec<Value> = (0..1_100).map(|_| event("s", "Stop", json!({}))).collect();
    device.send(&stops).await;
    collector.settle().await;

    let lines = collector.text("/api/v1/events?format=jsonl&q=event:Stop").await;
    let id = |line| serde_json::from_str::<Value>(line).unwrap()["id"].as_i64().unwrap();
    let ids: Vec<i64> = lines.lines().map(id).collect();
    assert!(ids.len() == 1_100 && ids.is_sorted_by(|a, b| a > b));

    let text = collector.text("/api/v1/events?format=csv&order=oldest").await;
    let mut csv = csv::Reader::from_reader(text.as_bytes());
    let summary = csv.headers().unwrap().iter().position(|name| name == "summary").unwrap();
    let rows: Vec<_> = csv.records().map(Result::unwrap).collect();
    assert_eq!((rows.len(), &rows[0][summary]), (1_102, format!("'{command}").as_str()));
    let nothing = collector.text("/api/v1/sessions?format=csv&q=user:nobody").await;
    assert!(nothing.starts_with("id,started,") && nothing.lines().count() == 1);
}

async fn a_search_that_runs_too_long_says_so(engine: Engine) {
    let collector = Collector::start(engine).await;
    fleet::send(&collector).await;
    let endless = sql!(
        "(WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT MAX(i) FROM n) = 0"
    );
    let search = Search { also: Some(endless), ..Search::new(Default::default(), Scope::Everyone) };
    let mut db = collector.store.snapshot(Some(Duration::from_millis(100))).await.unwrap();
    assert!(matches!(search.page_in::<CallItem>(&mut db).await, Err(SearchError::TooLong)));
}

#[tokio::test]
async fn large_events_are_read_a_few_at_a_time_and_a_failure_midway_is_no_file() {
    let collector = Collector::start(Engine::Sqlite).await;
    let device = collector.device("ana", "laptop").await;
    let large = event("s", "Odd", json!({"text": "x".repeat(1_000_000)})).to_string();
    for _ in 0..9 {
        device.send(&[&large; 7]).await;
    }
    let search = Search::new(Default::default(), Scope::Everyone);
    let page = search.page::<EventItem>(&collector.store).await.unwrap();
    assert!(page.items.len() <= 20 && page.next_cursor.is_some());
    assert_eq!(collector.items("events", "").await.len(), 63);

    let request = collector.request(Method::GET, "/api/v1/events?format=jsonl");
    let response = request.bearer_auth(&collector.admin_token).send().await.unwrap();
    let mut db = collector.store.write_each().await.unwrap();
    db.run(sql!("ALTER TABLE messages RENAME TO elsewhere")).await.unwrap();
    assert!(response.status().is_success() && response.bytes().await.is_err());
}
