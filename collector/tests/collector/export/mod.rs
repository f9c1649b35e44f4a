//! Exports, against receivers on loopback.

mod files;
mod findings;
mod otlp;
mod settings;
mod splunk;

use hooktrail::log::Head;
use hooktrail_tests::{Collector, eventually};
use serde_json::Value;

async fn status(collector: &Collector, name: &str) -> Value {
    let list: Value = serde_json::from_str(&collector.text("/api/v1/exports").await).unwrap();
    list["items"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap().clone()
}

/// Waits until the export has dealt with all that the log holds now.
async fn caught_up(collector: &Collector, name: &str) -> Value {
    let end = Head::read(&mut collector.store.read().await.unwrap()).await.unwrap().last_record;
    eventually("the export to catch up", async || {
        Some(status(collector, name).await).filter(|it| it["position"].as_i64() >= Some(end))
    })
    .await
}

async fn failing(collector: &Collector, name: &str, cause: &str) -> Value {
    eventually(cause, async || {
        let status = status(collector, name).await;
        let error = status["last_error"].as_str()?;
        (status["state"] == "failing" && error.contains(cause)).then_some(status)
    })
    .await
}

fn of_type(entries: &[Value], kind: &str) -> Vec<Value> {
    entries.iter().filter(|entry| entry["type"] == kind).cloned().collect()
}
