//! Findings, alerts and devices: where they are mentioned, their order, and their downloads.

use std::collections::BTreeSet;

use hooktrail::base::clock::HOUR_US;
use hooktrail_core::wire;
use hooktrail_tests::{Collector, Engine, on_both_engines};
use serde_json::{Value, json};

use super::{between, call, get, links};
use crate::alerts::{come_to_rest, member_token, rule};

on_both_engines!(
    findings_are_in_order_of_time_and_show_where_they_happened,
    each_list_downloads_within_the_callers_scope,
    the_overview_leads_to_the_devices_that_need_attention,
);

async fn findings_are_in_order_of_time_and_show_where_they_happened(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "a").await;
    for (id, hours_ago) in [("b", 2), ("a", 1), ("c", 3)] {
        let records = call("s", id, "git push -f", None).map(|mut record| {
            record["time_us"] = (record["time_us"].as_i64().unwrap() - hours_ago * HOUR_US).into();
            record
        });
        device.send(&records).await;
    }
    device.send(&call("s", "harmless", "ls", None)).await;
    come_to_rest(&collector).await;

    let mut cursor = Value::from("");
    for id in ["a", "b", "c"] {
        let path = format!("/api/v1/findings?limit=1&cursor={}", cursor.as_str().unwrap());
        let mut page: Value = serde_json::from_str(&collector.text(&path).await).unwrap();
        assert_eq!(page["items"][0]["tool_use_id"], id);
        cursor = page["next_cursor"].take();
    }
    assert!(cursor.is_null());

    let page_of = async |filter| {
        let id = &collector.items("tool-calls", filter).await[0]["id"];
        collector.text(&format!("/calls/{id}")).await
    };
    assert!(page_of("call:a").await.contains("Finding: Destructive command"));
    assert!(!page_of("call:harmless").await.contains("Finding:"));
    let story = collector.text("/sessions/s").await;
    assert_eq!(story.matches(">Destructive command<").count(), 3);
    assert!(story.contains("3 findings in this session"));
}

async fn each_list_downloads_within_the_callers_scope(engine: Engine) {
    let collector = Collector::with_config(engine, &rule("all", "finding", "")).await;
    let pushes =
        |count| (0..count).flat_map(|id: i32| call("s", &id.to_string(), "git push -f", None));
    for (user, count) in [("ana", 3), ("bo", 1)] {
        collector.device(user, user).await.send(&Vec::from_iter(pushes(count))).await;
    }
    come_to_rest(&collector).await;
    let member = member_token(&collector, "bo").await;
    for (list, anas) in [("findings", 3), ("alerts", 3), ("devices", 1)] {
        let html = collector.text(&format!("/{list}?q=user:ana")).await;
        assert_eq!(html.matches("data-row").count(), anas, "{list}");
        let link = |label| links(&html).into_iter().find(|it| it.1.ends_with(label)).unwrap().0;
        let lines = collector.text(&link("JSON Lines")).await;
        let items: Vec<Value> = lines.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
        assert_eq!(items, collector.items(list, "user:ana").await);

        let csv = collector.text(&link("CSV")).await;
        let columns: BTreeSet<&str> = csv.lines().next().unwrap().split(',').collect();
        assert_eq!(columns, items[0].as_object().unwrap().keys().map(String::as_str).collect());
        assert_eq!(csv.lines().count(), 1 + anas, "{list}");
        assert_eq!(get(&collector, &member, &link("CSV")).await.1.lines().count(), 1, "{list}");
    }
    assert!(collector.text("/alerts").await.contains("No channels"));
}

async fn the_overview_leads_to_the_devices_that_need_attention(engine: Engine) {
    let collector = Collector::start(engine).await;
    collector.device("ana", "healthy").await;
    collector.device("bo", "garbled").await.send(&["not a record"]).await;
    let report =
        json!({"shim_version": "0.1.0", "agents": [{"agent": "codex", "hooks": "disabled"}]});
    let check_in = collector.device("cy", "unhooked").await.post(wire::CHECK_IN_PATH).json(&report);
    check_in.send().await.unwrap().error_for_status().unwrap();
    collector.settle().await;

    let overview = collector.text("/").await;
    for (news, host) in [("Hooks are off on 1 device", "unhooked"), ("from 1 device", "garbled")] {
        let (href, _) = links(&overview).into_iter().find(|it| it.1.contains(news)).unwrap();
        let devices = collector.text(&href).await;
        assert_eq!(devices.matches("data-row").count(), 1, "{href}");
        assert!(between(&devices, "data-row", "</a>").contains(host), "{href}");
    }
    let member = member_token(&collector, "ana").await;
    assert!(get(&collector, &member, "/").await.1.contains("Nothing needs attention"));
}
