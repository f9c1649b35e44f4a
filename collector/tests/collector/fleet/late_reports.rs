//! Reports of the inventory that arrive after later ones.

use hooktrail_tests::{Collector, Engine, inventory, on_both_engines};
use serde_json::{Value, json};

use super::check_in;
use crate::alerts::post;
use crate::retention::support::{age, number, succeeds};

on_both_engines!(a_removed_guard_stays_removed_in_any_order_of_arrival);

/// Of a user's file, which has the guard if it was read.
fn report(state: &str) -> Value {
    let mut record = inventory("guard.sh");
    record["body"]["scope"] = "user".into();
    record["body"]["project"] = Value::Null;
    record["body"]["state"] = state.into();
    if state != "read" {
        record["body"]["items"] = json!([]);
    }
    record
}

/// The states of the required hook, the items and the files, and then the changes.
async fn standing(collector: &Collector, host: &str) -> String {
    let mut parts = Vec::new();
    for (list, field) in [
        ("required-hook-checks", "state"),
        ("inventory", "state"),
        ("inventory-files", "state"),
        ("inventory-changes", "change"),
    ] {
        let items = collector.items(list, &format!("host:{host}")).await;
        let words = Vec::from_iter(items.iter().map(|item| item[field].as_str().unwrap()));
        parts.push(words.join(" "));
    }
    parts.join("/")
}

async fn a_removed_guard_stays_removed_in_any_order_of_arrival(engine: Engine) {
    let collector = Collector::start(engine).await;
    let required = json!({"name": "guard.sh"});
    let status = post(&collector, &collector.admin_token, "/api/v1/required-hooks", required).await;
    assert!(status < 400, "{status}");

    // Each digit of an order is a place in this story.
    let story = ["read", "absent", "unparsable", "read"].map(report);
    let cases = [
        ("01 10", "missing///removed added"),
        ("02 20", "unknown/unparsable/unparsable/added"),
        ("012 021 102 120 201 210", "unknown//unparsable/removed added"),
        ("013 103", "not-seen-running/read/read/added removed added"),
    ];
    for order in cases.iter().flat_map(|(orders, _)| orders.split(' ')) {
        let device = collector.device("ana", order).await;
        check_in(&device, json!({})).await;
        let records = order.bytes().map(|digit| &story[usize::from(digit - b'0')]);
        device.send(&Vec::from_iter(records)).await;
    }
    collector.settle().await;

    succeeds(&collector, &["rebuild"]);
    for (orders, expected) in cases {
        for order in orders.split(' ') {
            assert_eq!(standing(&collector, order).await, expected, "{order}");
        }
    }

    // The time of a removal outlives its record, and its texts do not.
    let device = collector.device("bo", "expired").await;
    check_in(&device, json!({})).await;
    device.send(&[&story[1]]).await;
    age(&collector).await;
    collector.set_config("[[retention]]\ncontent = '1s'");
    succeeds(&collector, &["retention", "run"]);
    device.send(&[&story[0]]).await;
    collector.settle().await;
    assert_eq!(standing(&collector, "expired").await, "missing///removed added");

    let gone = "SELECT COUNT(*) FROM inventory_sources WHERE is_gone AND file = ''";
    assert_eq!(number(&collector, gone).await, 3);
    succeeds(&collector, &["erase", "bo", "--yes"]);
    assert_eq!(number(&collector, gone).await, 2);
}
