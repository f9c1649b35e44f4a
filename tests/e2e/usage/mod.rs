//! Tokens, from the agents' transcripts and telemetry to the API.

mod real_agents;
mod traps;

use hooktrail_tests::{Collector, Engine, Machine, succeed};
use serde_json::Value;

/// Input, output, cache read, cache write, and cache write for an hour.
type Tokens = [i64; 5];

async fn enrolled(machine: &Machine) -> Collector {
    let collector = Collector::start(Engine::Sqlite).await;
    machine.install(&collector, &[]);
    collector
}

async fn import(machine: &Machine, collector: &Collector) {
    succeed(&mut machine.shim(&["import", "--since", "2020-01-01"]));
    machine.flush(collector).await;
}

/// Each line's key and tokens, the largest first.
async fn lines(collector: &Collector, by: &str) -> Vec<(String, Tokens)> {
    let page = collector.text(&format!("/api/v1/usage?by={by}")).await;
    let page: Value = serde_json::from_str(&page).unwrap();
    let classes = ["input", "output", "cache_read", "cache_write", "cache_write_1h"];

    let line = |item: &Value| {
        let key = item["key"].as_str().unwrap_or_default().to_owned();
        (key, classes.map(|class| item[class].as_i64().unwrap()))
    };
    page["items"].as_array().unwrap().iter().map(line).collect()
}
