//! Tokens, their cost, and the filters for what a session ran under.

mod counting;
mod filters;
mod prices;

use hooktrail_core::wire::usage_key;
use hooktrail_tests::{Collector, event, record};
use serde_json::{Value, json};

/// A record of requests, each with its answer's id and its tokens.
pub fn used(session: &str, model: &str, requests: &[(&str, [i64; 5])]) -> Value {
    let request = |(id, tokens): &(&str, [i64; 5])| json!({"id": usage_key(id), "tokens": tokens});
    let requests = Vec::from_iter(requests.iter().map(request));
    let body = json!({"model": model, "basis": "step", "requests": requests});
    record("usage", "claude-code", session, body)
}

fn prompt(session: &str, remote: &str) -> Value {
    let mut prompt = event(session, "UserPromptSubmit", json!({"prompt": "Go on"}));
    prompt["repository"] = json!({"remote": remote});
    prompt
}

async fn usage(collector: &Collector, parameters: &str) -> Value {
    collector.settle().await;
    serde_json::from_str(&collector.text(&format!("/api/v1/usage?{parameters}")).await).unwrap()
}

/// `KEY=TOKENS` for each line, the largest first.
async fn lines(collector: &Collector, parameters: &str) -> String {
    let page = usage(collector, parameters).await;
    let line = |item: &Value| format!("{}={}", item["key"].as_str().unwrap_or("-"), item["tokens"]);
    Vec::from_iter(page["items"].as_array().unwrap().iter().map(line)).join(" ")
}
