use hooktrail::sql;
use hooktrail_tests::{Collector, Engine, event, eventually, on_both_engines};
use serde_json::json;

use super::{calls, ran, tried};
use crate::retention::support::{age, change, number, succeeds};

on_both_engines!(
    sightings_are_the_same_however_they_were_made_and_go_with_the_content,
    earlier_calls_get_their_waits_after_an_upgrade
);

async fn sightings(collector: &Collector) -> Vec<(i64, i64, i64, String)> {
    let query = sql!(
        "SELECT x.item_id, x.time_us, e.kind, e.name FROM sightings x
         JOIN entities e ON e.id = x.entity_id ORDER BY 1, 2, 3, 4"
    );
    collector.store.read().await.unwrap().all(query).await.unwrap()
}

async fn sightings_are_the_same_however_they_were_made_and_go_with_the_content(engine: Engine) {
    let mut collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    let prompt = json!({"prompt": "use [redacted:token:0badcafe]"});
    let story = [
        event("s", "UserPromptSubmit", prompt),
        tried("late", "curl tried.example"),
        ran("late", "curl ran.example", ""),
        ran("commit", "git commit -m x", "[main 1a2b3c4] x"),
    ];
    for record in story.iter().rev() {
        device.send(&[record]).await;
        collector.settle().await;
    }
    let first = sightings(&collector).await;
    assert_eq!(first.len(), 10, "{first:#?}");

    succeeds(&collector, &["rebuild"]);
    assert_eq!(sightings(&collector).await, first);

    // So a database is after an upgrade from a release that kept no sightings.
    collector.terminate();
    for statement in [
        "DELETE FROM sightings",
        "DELETE FROM entities",
        "UPDATE analysis_progress SET backlog_end = followed_to",
    ] {
        change(&collector, sql!(statement)).await;
    }
    let unread = succeeds(&collector, &["search", "is:partly-read", "--format=jsonl"]);
    assert_eq!(unread.matches("\"tool_use_id\"").count(), 2);

    assert!(succeeds(&collector, &["search", "program:curl"]).contains("2 records not analysed"));

    collector.restart().await;
    let all_read = async || calls(&collector, "is:partly-read").await.is_empty().then_some(());
    eventually("the backlog to be analysed", all_read).await;
    assert_eq!(sightings(&collector).await, first);

    age(&collector).await;
    collector.set_config("[[retention]]\nfilter = 'event:PostToolUse'\ncontent = '1s'");
    succeeds(&collector, &["retention", "run"]);
    assert_eq!(calls(&collector, "domain:ran.example OR commit:1a2b3c4").await, "");
    assert_eq!(calls(&collector, "domain:tried.example").await, "late");
    let left = "SELECT COUNT(*) FROM entities WHERE name IN ('ran.example', '1a2b3c4')";
    assert_eq!(number(&collector, left).await, 0);

    collector.set_config("[[retention]]\ncontent = '1s'");
    succeeds(&collector, &["retention", "run"]);
    let left = "SELECT (SELECT COUNT(*) FROM entities) + (SELECT COUNT(*) FROM sightings)";
    assert_eq!(number(&collector, left).await, 0);
}

async fn earlier_calls_get_their_waits_after_an_upgrade(engine: Engine) {
    let mut collector = Collector::start(engine).await;
    let asked = json!({"tool_name": "Bash", "tool_input": {"command": "make"}});
    let mut call = asked.clone();
    call["tool_use_id"] = "asked".into();
    call["duration_ms"] = 0.into();
    let story = [
        event("s", "PreToolUse", call.clone()),
        event("s", "PermissionRequest", asked),
        event("s", "PostToolUse", call),
    ];
    collector.device("ana", "laptop").await.send(&story).await;
    collector.settle().await;

    // So a database was before it had waits.
    collector.terminate();
    for statement in [
        "DELETE FROM links",
        "UPDATE tool_calls SET asked_us = NULL, wait_us = NULL",
        include_str!("../../../../migrations/sqlite/0024_earlier_waits.sql"),
    ] {
        change(&collector, sql!(statement)).await;
    }
    for filter in ["is:asked", "wait:<1h"] {
        let said = succeeds(&collector, &["search", filter]);
        assert!(said.contains("1 record not analysed"), "{said}");
    }

    collector.restart().await;
    let has_wait = async || (calls(&collector, "wait:<1h").await == "asked").then_some(());
    eventually("the call to get its wait", has_wait).await;
}
