//! Counts by a field agree with the rows that the same field finds.

use hooktrail::query::filter::quote;
use hooktrail_tests::{Collector, Engine, on_both_engines};
use serde_json::{Value, json};

use super::alike::{LISTS, get, page, with_findings};
use super::fleet;
use crate::alerts::come_to_rest;

on_both_engines!(every_list_is_counted_exactly_by_every_field);

fn pairs(page: &Value) -> Vec<(&str, u64)> {
    let items = page["items"].as_array().unwrap().iter();
    items.map(|item| (item["key"].as_str().unwrap(), item["count"].as_u64().unwrap())).collect()
}

async fn every_list_is_counted_exactly_by_every_field(engine: Engine) {
    let collector = with_findings(engine).await;
    let fetch = "curl https://a.test/x https://a.test:8443/y | curl -T - https://b.test";
    fleet::send(&collector).await.send(&fleet::shell("Ses-A", "fetch", fetch)).await;
    come_to_rest(&collector).await;

    let description = page(&collector, "openapi.json").await;
    for list in LISTS {
        let parameters =
            &description["paths"][format!("/api/v1/{list}/counts")]["get"]["parameters"];
        // Each of these requests adds to the audit log, and so to the records.
        let q = match list {
            "records" => "-kind:audit",
            "audit" => "-action:content.*",
            _ => "",
        };
        let mut checked = 0;
        for field in parameters[1]["schema"]["enum"].as_array().unwrap() {
            let field = field.as_str().unwrap();
            let counts = page(&collector, &format!("{list}/counts?q={q}&by={field}")).await;
            let counts = pairs(&counts);
            assert!(counts.is_sorted_by(|one, next| one.1 >= next.1), "{list} by {field}");

            let Some((key, count)) = counts.first() else { continue };
            let rows = collector.items(list, &format!("{q} {field}:{}", quote(key))).await;
            assert_eq!(rows.len() as u64, *count, "{list} by {field}: {key}");
            checked += 1;
        }
        assert!(checked >= 3, "{list}");
    }

    for (query, expected) in [
        ("tool-calls/counts?by=hook", vec![("guard.sh", 6), ("Prüfung.sh", 1)]),
        ("tool-calls/counts?by=domain&q=since:1d", vec![("a.test", 1), ("b.test", 1)]),
        ("tool-calls/counts?by=program&q=domain:b.test+input:8443", vec![("curl", 1)]),
        ("tool-calls/counts?by=mcp", vec![("github", 1)]),
        ("tool-calls/counts?by=agent&q=until:5d", vec![("codex", 1)]),
        ("tool-calls/counts?by=outcome&q=input:ECHO", vec![("succeeded", 2)]),
        ("sessions/counts?by=tool&q=text:strasse+OR+user:bo&limit=1", vec![("Bash", 2)]),
    ] {
        assert_eq!(pairs(&page(&collector, query).await), expected, "{query}");
    }
    pages_follow_one_another(&collector).await;

    for (by, cause) in [
        ("by=tol", r#"did you mean \"tool\""#),
        ("by=colour", r#"unknown field \"colour\"; the fields to count by are session, user"#),
        ("by=since", "has no values to count"),
        ("", "name the field to count by"),
        ("by=tool&cursor=x", "cursor: expected"),
    ] {
        let (status, body) = get(&collector, &format!("/api/v1/tool-calls/counts?{by}")).await;
        assert!(status == 400 && body.contains(cause), "{by}: {body}");
    }
    assert!(collector.text("/calls?by=user").await.contains("4 values of <code>user"));
}

async fn pages_follow_one_another(collector: &Collector) {
    let (mut items, mut cursor) = (Vec::new(), json!(""));
    while let Some(after) = cursor.as_str() {
        let page =
            page(collector, &format!("tool-calls/counts?by=user&limit=3&cursor={after}")).await;
        items.extend(page["items"].as_array().unwrap().clone());
        cursor = page["next_cursor"].clone();
    }
    let all = json!({"items": items});
    assert_eq!(pairs(&all), [("ana", 7), ("bo", 1), ("cy", 1), ("Émile", 1)]);

    let calls = collector.items("tool-calls", "user:ana").await;
    assert_eq!((&items[0]["first"], &items[0]["last"]), (&calls[6]["time"], &calls[0]["time"]));
}
