//! Faults on the collector's side. Each test numbers its records and counts every one.
//! The shim's own faults are in agent-shim/tests.

mod clients;
mod enrollment;
mod followers;
mod lost_policy;
mod proxies;
mod readiness;
mod replicas;
mod storage;

use std::ops::Range;
use std::time::Duration;

use hooktrail::log;
use hooktrail::sql;
use hooktrail_core::wire::Acknowledgement;
use hooktrail_tests::{Collector, Device, event, eventually, succeed};
use serde_json::{Value, json};

fn numbered(number: usize) -> Value {
    let input = json!({"command": format!("echo {number}")});
    let fields =
        json!({"tool_name": "Bash", "tool_use_id": number.to_string(), "tool_input": input});
    event("numbered", "PostToolUse", fields)
}

/// As a shipper does: each batch again and again, to each collector in turn, until it is
/// acknowledged.
async fn deliver(device: &Device, urls: &[String], numbers: Range<usize>, batch_size: usize) {
    let mut urls = urls.iter().cycle();
    for batch in numbers.map(numbered).collect::<Vec<_>>().chunks(batch_size) {
        let batch = device.batch(batch);
        eventually("an acknowledgement", async || {
            let upload =
                device.upload_to(urls.next()?, batch.clone()).timeout(Duration::from_secs(30));
            let response = upload.send().await.ok()?.error_for_status().ok()?;
            response.json::<Acknowledgement>().await.ok()
        })
        .await;
    }
}

async fn await_readiness(collector: &Collector, status: u16) {
    eventually(&format!("/readyz to answer {status}"), async || {
        let answer = collector.request(reqwest::Method::GET, "/readyz").send().await.ok()?;
        (answer.status() == status).then_some(())
    })
    .await;
}

/// In the log, in the views and under the chain.
async fn assert_each_stored_once(collector: &Collector, count: usize) {
    collector.settle().await;
    let mut db = collector.store.read().await.unwrap();
    let entries =
        log::Entry::select(&mut db, sql!("records r WHERE r.kind = 'event'")).await.unwrap();
    let calls = entries.into_iter().filter_map(|entry| entry.facts.call);
    let mut numbers: Vec<usize> = calls.map(|call| call.parse().unwrap()).collect();
    numbers.sort_unstable();
    assert!(numbers.iter().copied().eq(0..count), "{} records for {count} numbers", numbers.len());
    let counts = sql!(
        "SELECT (SELECT COUNT(*) FROM tool_calls),
                (SELECT CAST(SUM(calls) AS BIGINT) FROM call_totals WHERE span_s = 3600)"
    );
    assert_eq!(db.one::<(i64, i64)>(counts).await.unwrap(), (count as i64, count as i64));
    succeed(&mut collector.command(&["verify"]));
}
