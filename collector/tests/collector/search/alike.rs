//! What holds for every list, whichever feature has declared it.

use hooktrail::log::Audit;
use hooktrail_core::wire;
use hooktrail_tests::{Collector, Engine, on_both_engines};
use reqwest::Method;
use serde_json::{Value, json};

use super::fleet;
use crate::alerts::{come_to_rest, rule};

on_both_engines!(
    every_list_pages_both_ways_and_downloads,
    own_fields_mix_with_the_common_ones,
    terms_side_by_side_are_about_one_agent_of_a_device,
);

pub(super) const LISTS: [&str; 9] = [
    "events",
    "records",
    "tool-calls",
    "hook-runs",
    "sessions",
    "devices",
    "findings",
    "alerts",
    "audit",
];

pub(super) async fn with_findings(engine: Engine) -> Collector {
    let collector = Collector::with_config(engine, &rule("all", "finding", "")).await;
    for user in ["ana", "bo", "cy"] {
        let mut records = fleet::shell(user, "push", "git push -f").to_vec();
        records.push(fleet::run(user, "push", "guard.sh", "allow", None));
        collector.device(user, user).await.send(&records).await;
    }
    collector.await_first_signatures().await;
    come_to_rest(&collector).await;
    collector
}

pub(super) async fn get(collector: &Collector, path: &str) -> (u16, String) {
    let request = collector.request(Method::GET, path).bearer_auth(&collector.admin_token);
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

pub(super) async fn page(collector: &Collector, path: &str) -> Value {
    serde_json::from_str(&collector.text(&format!("/api/v1/{path}")).await).unwrap()
}

/// The ids on all pages, of two items each.
async fn walk(collector: &Collector, list: &str, order: &str) -> Vec<Value> {
    let q = if list == "records" { "-kind:audit" } else { "" };
    let (mut ids, mut cursor) = (Vec::new(), json!(""));
    while let Some(after) = cursor.as_str() {
        let page =
            page(collector, &format!("{list}?q={q}&limit=2&order={order}&cursor={after}")).await;
        ids.extend(page["items"].as_array().unwrap().iter().map(|item| item["id"].clone()));
        cursor = page["next_cursor"].clone();
    }
    ids
}

async fn every_list_pages_both_ways_and_downloads(engine: Engine) {
    let collector = with_findings(engine).await;
    for list in LISTS {
        let mut ids = walk(&collector, list, "oldest").await;
        ids.reverse();
        assert!(ids.len() >= 3, "{list}");
        assert_eq!(ids, walk(&collector, list, "newest").await, "{list}");

        let item = page(&collector, &format!("{list}/{}", ids[0])).await;
        let fields = Vec::from_iter(item.as_object().unwrap().keys().map(String::as_str));
        let csv = collector.text(&format!("/api/v1/{list}?format=csv")).await;
        assert_eq!(csv.lines().next().unwrap(), fields.join(","));
    }
}

#[tokio::test]
async fn every_route_refuses_the_same_mistakes() {
    let collector = Collector::start(Engine::Sqlite).await;
    let others =
        ["exports", "health", "checkpoint", "evidence", "alerts/mutes", "events/1", "openapi.json"];
    for route in LISTS.iter().chain(&others) {
        for (query, cause) in [("colour=red", "colour: "), ("q=a&q=b", "q: it is given twice")] {
            let (status, body) = get(&collector, &format!("/api/v1/{route}?{query}")).await;
            assert!(status == 400 && body.contains(cause), "{route}?{query}: {body}");
        }
    }
    for list in ["/calls", "/devices", "/findings", "/alerts", "/audit"] {
        assert!(collector.text(list).await.contains("format=csv"), "{list}");
        let (status, html) = get(&collector, &format!("{list}?q=colour:red")).await;
        assert!(status == 400 && !html.contains("format=csv"), "{list}");
    }
}

async fn own_fields_mix_with_the_common_ones(engine: Engine) {
    let collector = with_findings(engine).await;
    for list in ["findings", "alerts"] {
        let id = &collector.items(list, "user:bo").await[0]["id"];
        let request = collector.request(Method::POST, &format!("/api/v1/{list}/{id}/acknowledge"));
        assert_eq!(request.bearer_auth(&collector.admin_token).send().await.unwrap().status(), 204);

        for (query, expected) in [
            ("q=state:open", 2),
            ("q=state:acknowledged,muted", 1),
            ("q=state:(open OR acknowledged) tool:Bash -user:cy", 2),
            ("q=state:acknowledged OR user:ana", 2),
            ("q=-(state:open user:ana)", 2),
            ("q=state:working,waiting,idle,ended kind:event", 3),
            ("q=user:ana OR user:bo&state=open&severity=low", 1),
            ("severity=critical", 0),
        ] {
            let found = page(&collector, &format!("{list}?{query}")).await;
            assert_eq!(found["items"].as_array().unwrap().len(), expected, "{list}?{query}");
        }
    }
    assert_eq!(collector.items("tool-calls", "outcome:blocked,succeeded").await.len(), 3);
    assert_eq!(collector.items("audit", "action:*.acknowledged actor:first*").await.len(), 2);
}

async fn terms_side_by_side_are_about_one_agent_of_a_device(engine: Engine) {
    let collector = Collector::start(engine).await;
    let agents = json!([
        {"agent": "codex", "hooks": "installed", "version": "1\u{0}"},
        {"agent": "claude-code", "hooks": "disabled"},
    ]);
    let check_in = collector.device("ana", "lap").await.post(wire::CHECK_IN_PATH);
    check_in.json(&json!({"agents": agents})).send().await.unwrap().error_for_status().unwrap();

    for (q, expected) in [
        ("agent:codex hooks:disabled", 0),
        ("agent:claude* hooks:disabled", 1),
        ("agent:codex agent:claude-code", 1),
        ("agent:codex -version:2*", 1),
        ("state:(idle OR active) problem:hooks,gaps", 1),
    ] {
        assert_eq!(collector.items("devices", q).await.len(), expected, "{q}");
    }
}

#[tokio::test]
async fn a_scan_that_stops_says_so_and_a_download_goes_on() {
    let collector = Collector::start(Engine::Sqlite).await;
    let entry = |actor| Audit { action: "token.created", actor, details: json!({}) }.into_batch();
    let actors = ["needle"].into_iter().chain(std::iter::repeat_n("hay", 10_000));
    let mut db = collector.store.write().await.unwrap();
    hooktrail::log::append(&mut db, actors.map(entry).collect()).await.unwrap();
    db.commit().await.unwrap();

    let first = page(&collector, "audit?q=needle").await;
    assert_eq!(first["items"], json!([]));
    let cursor = first["next_cursor"].as_str().unwrap();
    let second = page(&collector, &format!("audit?q=needle&cursor={cursor}")).await;
    assert_eq!(second["items"][0]["actor"], "needle");

    assert!(collector.text("/audit?q=needle").await.contains("Older ones may"));
    assert_eq!(collector.text("/api/v1/audit?q=needle&format=csv").await.lines().count(), 2);
}
