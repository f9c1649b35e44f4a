//! Who is not reporting: the roster, coverage, and what a device's trouble does to the Overview.

mod coverage;
mod devices;
mod late_reports;
mod roster_files;
mod roster_imports;

use hooktrail::base::clock::{self, DAY_US};
use hooktrail::sql;
use hooktrail_core::wire;
use hooktrail_tests::{Collector, Device, eventually};
use reqwest::{Method, Response};
use serde_json::{Value, json};

async fn send_roster(collector: &Collector, query: &str, csv: &str) -> Response {
    let request = collector.request(Method::POST, &format!("/api/v1/roster{query}"));
    request.bearer_auth(&collector.admin_token).body(csv.to_owned()).send().await.unwrap()
}

pub async fn import(collector: &Collector, csv: &str) -> Value {
    send_roster(collector, "", csv).await.error_for_status().unwrap().json().await.unwrap()
}

/// As a healthy shim would, but for these fields.
async fn check_in(device: &Device, fields: Value) {
    let agents = json!([{"agent": "claude-code", "hooks": "installed"}]);
    let mut report = json!({"v": 1, "shim_version": env!("CARGO_PKG_VERSION"), "agents": agents});
    report.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());

    let request = device.post(wire::CHECK_IN_PATH).json(&report);
    request.send().await.unwrap().error_for_status().unwrap();
}

/// For a device that has sent no records.
async fn last_heard(collector: &Collector, device: &Device, days_ago: i64) {
    let then_us = clock::now_us() - days_ago * DAY_US;
    let update = sql!("UPDATE devices SET checked_in_us = ? WHERE id = ?", then_us, device.id);
    collector.store.write_each().await.unwrap().run(update).await.unwrap();
}

/// `name state` of each person whom the filter finds, sorted, as things stand now.
async fn states(collector: &Collector, filter: &str) -> Vec<String> {
    hooktrail::fleet::coverage::refresh(&collector.store).await.unwrap();
    let line = |person: &Value| format!("{} {}", person["name"], person["state"]).replace('"', "");

    let mut lines = Vec::from_iter(collector.items("coverage", filter).await.iter().map(line));
    lines.sort();
    lines
}

/// The collector's own job may overwrite a refresh with an older look, so this waits.
async fn expect(collector: &Collector, filter: &str, expected: &[&str]) {
    let is_so = async || (states(collector, filter).await == expected).then_some(());
    eventually(&format!("{filter}: {expected:?}"), is_so).await;
}

async fn concerns(collector: &Collector) -> Vec<String> {
    let page: Value = serde_json::from_str(&collector.text("/api/v1/health").await).unwrap();
    let kinds = page["items"].as_array().unwrap().iter().map(|concern| &concern["kind"]);
    kinds.map(|kind| kind.as_str().unwrap().to_owned()).collect()
}
