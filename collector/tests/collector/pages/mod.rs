//! The dashboard, as HTML and in Chromium.

pub mod browser;
mod counts;
mod navigation;
mod session_story;
mod stories;
mod triage;

use hooktrail_tests::{Collector, event, record};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

async fn get(collector: &Collector, token: &str, path: &str) -> (StatusCode, String) {
    let response = collector.request(Method::GET, path).bearer_auth(token).send().await.unwrap();
    (response.status(), response.text().await.unwrap())
}

/// A call that succeeds or, given a hook and its reason, one that is blocked.
fn call(session: &str, id: &str, command: &str, block: Option<(&str, &str)>) -> [Value; 2] {
    let fields =
        json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": command}});
    let tried = event(session, "PreToolUse", fields.clone());
    let Some((hook, reason)) = block else { return [tried, event(session, "PostToolUse", fields)] };
    let run = json!({"name": hook, "hook_event_name": "PreToolUse", "tool_name": "Bash",
                     "tool_use_id": id, "verdict": "block", "reason": reason, "duration_us": 9_000});
    [tried, record("hook-run", "claude-code", session, run)]
}

/// The address and the content of each link.
fn links(html: &str) -> Vec<(String, &str)> {
    let anchors = html.split("<a ").skip(1).map(|rest| rest.split_once("</a>").unwrap().0);
    let link = |anchor| (between(anchor, "href=\"", "\"").replace("&#38;", "&"), anchor);
    anchors.map(link).collect()
}

fn between<'a>(text: &'a str, before: &str, after: &str) -> &'a str {
    let rest = text.split_once(before).unwrap_or_else(|| panic!("no {before} in {text}")).1;
    rest.split_once(after).unwrap().0
}
