//! The OpenAPI description is held against the routes and their answers.

use std::collections::BTreeSet;

use hooktrail::web::Access;
use hooktrail_tests::{Collector, Engine};
use serde_json::{Value, json};

use super::fleet;
use crate::alerts::{come_to_rest, rule};

async fn description(collector: &Collector) -> Value {
    serde_json::from_str(&collector.text("/api/v1/openapi.json").await).unwrap()
}

fn keys(object: &Value) -> BTreeSet<String> {
    object.as_object().unwrap().keys().cloned().collect()
}

#[tokio::test]
async fn it_has_every_route_of_the_api_with_its_roles_and_no_other() {
    let description = description(&Collector::start(Engine::Sqlite).await).await;
    let mut described = BTreeSet::new();
    for (path, operations) in description["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            described.insert(format!("{} {path} {}", method.to_uppercase(), operation["security"]));
        }
    }
    let routes = hooktrail::app::routes().0.into_iter();
    let served = routes.filter(|route| route.path.contains("/v1/")).map(|route| {
        let security = match route.access {
            Access::Public => json!([]),
            Access::Roles(roles) => json!([{"token": roles}]),
        };
        format!("{} {} {security}", route.method, route.path)
    });
    assert_eq!(described, served.collect());
}

#[tokio::test]
async fn items_have_the_fields_and_types_that_it_says() {
    let collector = Collector::with_config(Engine::Sqlite, &rule("all", "finding", "")).await;
    let device = fleet::send(&collector).await;
    device.send(&fleet::shell("s", "push", "git push -f")).await;
    come_to_rest(&collector).await;
    let schemas = &description(&collector).await["components"]["schemas"];
    for (list, schema) in [
        ("events", "Event"),
        ("tool-calls", "ToolCall"),
        ("hook-runs", "HookRun"),
        ("sessions", "Session"),
        ("records", "Record"),
        ("devices", "Device"),
        ("findings", "Finding"),
        ("alerts", "Alert"),
        ("audit", "AuditRecord"),
    ] {
        let (items, fields) = (collector.items(list, "").await, &schemas[schema]["properties"]);
        assert!(!items.is_empty(), "{list}");
        for item in items {
            assert_eq!(keys(&item), keys(fields), "{list}");
            for (name, value) in item.as_object().unwrap() {
                let allowed = &fields[name]["type"];
                let is_allowed = |kind: &&str| allowed.to_string().contains(kind);
                assert!(allowed.is_null() || types(value).iter().any(is_allowed), "{list}: {name}");
            }
        }
    }
}

/// Every type of JSON Schema that the value has.
fn types(value: &Value) -> &'static [&'static str] {
    match value {
        Value::Null => &["null"],
        Value::Bool(_) => &["boolean"],
        Value::Number(number) if number.is_f64() => &["number"],
        Value::Number(_) => &["integer", "number"],
        Value::String(_) => &["string"],
        Value::Array(_) => &["array"],
        Value::Object(_) => &["object"],
    }
}
