//! `hooktrail rebuild` mends any damage to the views, while the collector goes on.

use std::sync::mpsc;

use hooktrail::sql;
use hooktrail::store::Engine;
use hooktrail::views::rebuild;
use hooktrail_tests::{Collector, event, on_both_engines, record};
use serde_json::{Value, json};

use crate::alerts::{bash, raised, refused, rule};
use crate::search::fleet;

on_both_engines!(a_rebuild_mends_the_views_and_stops_no_alert);

/// More records than a rebuild holds at once.
const CALLS_OF_LONG_SESSION: usize = 2_100;

async fn a_rebuild_mends_the_views_and_stops_no_alert(engine: Engine) {
    let collector = Collector::with_config(engine, &rule("blocks", "blocked", "")).await;
    let device = collector.device("ana", "laptop").await;
    let commands = (0..CALLS_OF_LONG_SESSION).map(|number| format!("cat file-{number}"));
    let calls = commands
        .flat_map(|command| ["PreToolUse", "PostToolUse"].map(|name| bash("long", name, &command)));
    for batch in Vec::from_iter(calls).chunks(1_999) {
        device.send(batch).await;
    }
    device
        .send(&[
            event("short", "UserPromptSubmit", json!({"prompt": "Tidy up"})),
            bash("short", "PreToolUse", "curl example.com"),
            fleet::run("short", "curl example.com", "guard.sh", "allow", None),
            record("dropped", "claude-code", "", json!({"reason": "spool-full", "count": 3})),
        ])
        .await;
    collector.settle().await;
    let whole = derived(&collector).await;

    for damage in [
        "UPDATE tool_calls SET session_id = 999 WHERE tool_use_id = 'cat file-7'",
        "UPDATE tool_calls SET outcome = 'nonsense' WHERE tool_use_id = 'cat file-2099'",
        "UPDATE hook_runs SET id = id + 64000000",
        "UPDATE messages SET text = 'damaged'",
        "INSERT INTO messages (record_id, text) VALUES (999999, 'made up')",
        "UPDATE entities SET name = 'damaged' WHERE name = 'example.com'",
        "UPDATE session_summaries SET calls = 1, marks = 'damaged'",
        "UPDATE call_totals SET calls = calls + 5, start_us = 0",
        "UPDATE hook_totals SET tally = 'damaged'",
        "UPDATE device_totals SET dropped = 0, received = 1",
    ] {
        let changed = collector.store.write_each().await.unwrap().run(sql!(damage)).await;
        assert!(changed.unwrap() > 0, "{damage}");
    }
    let output = collector.run(&["rebuild"]);
    let progress = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && progress.contains("%: 4,"), "{progress}");
    assert_eq!(derived(&collector).await, whole);

    // This one is held up after its first step, on a thread of its own.
    let (report, has_begun) = mpsc::channel();
    let (hold, released) = mpsc::channel::<()>();
    let database = collector.database.clone();
    let rebuilding = std::thread::spawn(move || {
        let wait = |_| {
            report.send(()).unwrap();
            released.recv().unwrap_err();
        };
        let run =
            async { rebuild::run(&database.open().await, hooktrail::app::SCHEMA, wait).await };
        tokio::runtime::Runtime::new().unwrap().block_on(run)
    });
    has_begun.recv().unwrap();
    assert_eq!(derived(&collector).await, whole);
    device.send(&[refused("short", "rm notes")]).await;
    assert_eq!(raised(&collector, "blocks", "summary").await, ["rm notes"]);

    let with_block = derived(&collector).await;
    drop(hold);
    rebuilding.join().unwrap().unwrap();
    assert_eq!(derived(&collector).await, with_block);
}

async fn derived(collector: &Collector) -> (Vec<Vec<Value>>, Vec<String>) {
    let mut lists = Vec::new();
    for (list, filter) in [
        ("tool-calls", "file:file-7 OR file:file-2099 OR domain:example.com"),
        ("hook-runs", ""),
        ("sessions", ""),
    ] {
        lists.push(collector.items(list, filter).await);
    }

    let rows = sql!(
        "SELECT span_s || ' ' || start_us || outcome || calls FROM call_totals WHERE calls <> 0
         UNION ALL SELECT span_s || tally FROM hook_totals
         UNION ALL SELECT received || ' received, dropped ' || dropped FROM device_totals
         UNION ALL SELECT text FROM messages
         UNION ALL SELECT COUNT(*) || ' calls' FROM tool_calls
         UNION ALL SELECT COUNT(*) || ' sightings' FROM sightings
         UNION ALL SELECT COUNT(*) || ' entities' FROM entities ORDER BY 1"
    );
    (lists, collector.store.read().await.unwrap().column(rows).await.unwrap())
}
