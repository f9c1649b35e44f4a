//! Each token is counted once, whatever comes and in whatever order.

use hooktrail_core::wire::usage_key;
use hooktrail_tests::{Collector, Engine, event, on_both_engines};
use reqwest::Method;
use serde_json::{Value, json};

use super::{lines, prompt, usage, used};
use crate::retention::support::{ALL_GOES, age, number, succeeds};

on_both_engines!(
    every_grouping_adds_up_to_the_total_through_rebuild_erasure_and_retention,
    copies_count_once_in_either_order,
    a_thread_counts_by_the_source_that_saw_more,
    the_total_of_one_session_is_a_look_at_it,
);

async fn the_total_of_one_session_is_a_look_at_it(engine: Engine) {
    let collector = Collector::start(engine).await;
    let records = ["a1", "a2"].map(|id| used(id, "large", &[(id, [1, 0, 0, 0, 0])]));
    collector.device("ana", "a").await.send(&records).await;

    assert_eq!(lines(&collector, "by=model").await, "large=2");
    assert!(collector.items("audit", "session:a1").await.is_empty());

    assert_eq!(lines(&collector, "by=model&q=session:a1").await, "large=1");
    assert_eq!(collector.items("audit", "session:a1").await.len(), 1);
}

async fn every_grouping_adds_up_to_the_total_through_rebuild_erasure_and_retention(engine: Engine) {
    let collector = Collector::start(engine).await;
    let (ana, ben) = (collector.device("ana", "a").await, collector.device("ben", "b").await);
    ana.send(&[
        prompt("a1", "git.example.com/Team/Shop"),
        used("a1", "large", &[("1", [1, 2, 3, 4, 5]), ("2", [100, 0, 0, 0, 0])]),
        used("a1", "small", &[("3", [1_000, 0, 0, 0, 0])]),
        prompt("unmeasured", "git.example.com/team/shop"),
        event("never-used", "SessionStart", json!({})),
    ])
    .await;
    ben.send(&[
        prompt("b1", "git.example.com/team/api"),
        used("b1", "large", &[("4", [20, 0, 0, 0, 0])]),
    ])
    .await;
    ben.send(&[used("b2", "large", &[("5", [7, -9, 0, 0, 0])])]).await;

    for _ in ["as it came", "after a rebuild"] {
        for (parameters, expected) in [
            ("", "a1=1115 b1=20 b2=7"),
            ("by=user", "ana=1115 ben=27"),
            ("by=model", "small=1000 large=142"),
            ("by=repo", "git.example.com/team/shop=1115 git.example.com/team/api=20 -=7"),
            ("by=model&q=user:ana+since:1h", "small=1000 large=115"),
            ("q=repo:team/api", "b1=20"),
            ("q=model:LAR*+-session:b2", "a1=115 b1=20"),
            ("q=until:2020-01-01", ""),
            ("limit=1&cursor=1", "b1=20"),
        ] {
            assert_eq!(lines(&collector, parameters).await, expected, "{parameters}");
        }
        succeeds(&collector, &["rebuild"]);
    }

    let page = usage(&collector, "limit=1").await;
    let said = [&page["total"]["tokens"], &page["sessions_without_usage"], &page["next_cursor"]];
    assert_eq!(json!(said), json!([1_142, 1, "1"]));
    assert!(page["total"]["cost"].is_null() && page["currency"].is_null());
    assert_eq!(usage(&collector, "q=user:ben").await["sessions_without_usage"], 0);
    let [lacking] = &collector.items("sessions", "is:no-usage").await[..] else { panic!() };
    assert!(lacking["session_id"] == "unmeasured" && lacking["tokens"].is_null());
    assert_eq!(collector.items("sessions", "session:a1").await[0]["tokens"], 1_115);

    let html = collector.text("/usage").await;
    assert!(html.contains("1,142") && html.contains("These totals are not complete"), "{html}");
    assert!(collector.text("/sessions/a1").await.contains("1,115"));
    assert!(collector.text("/sessions/unmeasured").await.contains("None were reported"));
    for wrong in ["/usage?q=tool:Bash", "/api/v1/usage?by=tool", "/api/v1/usage?limit=0"] {
        let request = collector.request(Method::GET, wrong).bearer_auth(&collector.admin_token);
        assert_eq!(request.send().await.unwrap().status(), 400, "{wrong}");
    }

    age(&collector).await;
    succeeds(&collector, &["erase", "ana", "--yes"]);
    assert_eq!(lines(&collector, "by=repo").await, "-=1122 git.example.com/team/api=20");
    assert!(!lines(&collector, "by=user").await.contains("ana"));

    age(&collector).await;
    collector.set_config(ALL_GOES);
    succeeds(&collector, &["retention", "run"]);
    let left = "SELECT (SELECT COUNT(*) FROM usage_totals) + (SELECT COUNT(*) FROM usage_requests)
                     + (SELECT COUNT(*) FROM session_settings)";
    assert_eq!(number(&collector, left).await, 0);
}

async fn copies_count_once_in_either_order(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "a").await;

    for session in ["forwards", "backwards"] {
        let of = |attempt: u32, subagent: Option<&str>, output: i64| {
            let mut record = used(session, "large", &[(session, [10, output, 0, 0, 0])]);
            record["body"]["requests"][0]["attempt"] = attempt.into();
            record["body"]["subagent"] = subagent.into();
            record
        };
        // An answer that grows, a side conversation's replay of it, and a gateway's reuse of its id.
        let mut records =
            [of(1, None, 5), of(1, None, 631), of(2, Some("btw"), 900), of(3, None, 1)];
        if session == "backwards" {
            records.reverse();
            records.swap(0, 1);
        }
        for record in records {
            device.send(&[record]).await;
            collector.settle().await;
        }
    }
    device
        .send(&[used("fork", "large", &[("its own", [1, 1, 0, 0, 0])]), {
            let mut copy = used("fork", "large", &[("forwards", [10, 631, 0, 0, 0])]);
            copy["body"]["requests"][0]["attempt"] = 1.into();
            copy
        }])
        .await;

    assert_eq!(lines(&collector, "").await, "forwards=652 backwards=652 fork=2");
}

async fn send_log(collector: &Collector, token: &str, attributes: Value) {
    let as_text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    let pairs = attributes.as_object().unwrap().iter();
    let pairs =
        pairs.map(|(key, value)| json!({"key": key, "value": {"stringValue": as_text(value)}}));
    let records = json!([{"attributes": Vec::from_iter(pairs)}]);

    let request = collector.request(Method::POST, "/v1/logs").bearer_auth(token);
    let logs = json!({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]});
    request.json(&logs).send().await.unwrap().error_for_status().unwrap();
}

async fn a_thread_counts_by_the_source_that_saw_more(engine: Engine) {
    let collector = Collector::start(engine).await;
    let (device, token) = (collector.device("ana", "a").await, collector.token("ingest"));
    let asked = |source: &str, model: &str, input: i64| {
        json!({
            "event.name": "api_request", "session.id": "s", "query_source": source, "model": model,
            "input_tokens": input, "output_tokens": 10,
        })
    };

    device
        .send(&[used("s", "large", &[("1", [100, 10, 0, 0, 0]), ("2", [200, 10, 0, 0, 0])])])
        .await;
    send_log(&collector, &token, asked("sdk", "large[1m]", 200)).await;
    assert_eq!(lines(&collector, "by=model").await, "large=320");
    send_log(&collector, &token, asked("sdk", "large[1m]", 100)).await;
    assert_eq!(lines(&collector, "by=model").await, "large=320");
    send_log(&collector, &token, asked("generate_session_title", "small", 30)).await;
    assert_eq!(lines(&collector, "by=model").await, "large[1m]=320 small=40");

    // Codex's telemetry has a subagent as a conversation of its own, and its total as the tools'.
    let mut of_subagent = used("parent", "gpt", &[("3", [60, 10, 40, 0, 0])]);
    of_subagent["agent"] = "codex".into();
    of_subagent["body"]["thread"] = usage_key("child").into();
    let completed = json!({
        "event.name": "codex.sse_event", "event.kind": "response.completed", "model": "gpt",
        "conversation.id": "child", "input_token_count": 100, "cached_token_count": 40,
        "output_token_count": 10, "reasoning_token_count": 4, "tool_token_count": 110,
    });
    send_log(&collector, &token, completed).await;
    assert_eq!(lines(&collector, "q=agent:codex").await, "child=110");
    device.send(&[of_subagent]).await;
    assert_eq!(lines(&collector, "q=agent:codex").await, "parent=110");
}
