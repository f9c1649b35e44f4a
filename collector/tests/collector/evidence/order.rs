//! Any order of arrival, resend or missing source gives the same rows, as far as the evidence goes.

use std::collections::BTreeMap;

use hooktrail::sql;
use hooktrail_tests::recordings::Recording;
use hooktrail_tests::{Collector, Device, Engine, on_both_engines};
use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::Value;

use super::story;

on_both_engines!(rows_do_not_depend_on_arrival_and_survive_a_rebuild);

const CASES: usize = 4;
const BATCHES: usize = 5;

async fn rows_do_not_depend_on_arrival_and_survive_a_rebuild(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    let recorded = ["claude-guarded", "claude-interactive", "codex-guarded", "codex-code-mode"];
    let mut sessions = vec![story::claude_code(), story::codex()];
    sessions.extend(recorded.map(|name| Recording::load(name).records()));
    let mut runner = TestRunner::deterministic();
    let mut draw =
        |strategy: BoxedStrategy<Vec<Value>>| strategy.new_tree(&mut runner).unwrap().current();
    let everything: Vec<Value> = sessions.concat();
    let truth = rows(&collector, &device, "truth", &everything, 1).await;

    for case in 0..CASES {
        let kept = if case == 0 { everything.len() } else { everything.len() * 3 / 4 };
        let part = draw(subsequence(everything.clone(), kept).boxed());
        // The count of prompts is of events, and an event in two batches is two events.
        let repeatable =
            part.iter().filter(|it| it["body"]["hook_event_name"] != "UserPromptSubmit");
        let resent = draw(subsequence(repeatable.cloned().collect::<Vec<_>>(), kept / 5).boxed());
        let resent = resent.into_iter().filter(|record| record["body"]["tool_use_id"].is_string());
        let shuffled = draw(Just([part.clone(), resent.collect()].concat()).prop_shuffle().boxed());

        let in_order = rows(&collector, &device, &format!("ordered{case}"), &part, 1).await;
        let jumbled =
            rows(&collector, &device, &format!("jumbled{case}"), &shuffled, BATCHES).await;
        assert_eq!(in_order.concat().len(), jumbled.concat().len(), "case {case}");
        for (expected, found) in in_order.concat().iter().zip(&jumbled.concat()) {
            assert_eq!(expected, found, "case {case}");
        }
        let outcomes: BTreeMap<_, _> = truth[0].iter().map(outcome).collect();
        for (call, found) in jumbled[0].iter().map(outcome) {
            let open = |outcome: &str| matches!(outcome, "pending" | "unknown");
            assert!(open(&found) || found == outcomes[&call], "case {case}: {call} is {found}");
        }
    }

    let before = everything_derived(&collector).await;
    let mut db = collector.store.write_each().await.unwrap();
    db.run(sql!("UPDATE tool_calls SET outcome = 'failed', summary = 'damaged'")).await.unwrap();
    drop(db);
    assert!(collector.run(&["rebuild"]).status.success());
    assert!(before == everything_derived(&collector).await, "a rebuild changed the views");
}

fn outcome(call: impl AsRef<str>) -> (String, String) {
    let call: Value = serde_json::from_str(call.as_ref()).unwrap();
    (call["tool_use_id"].to_string(), call["outcome"].as_str().unwrap().to_owned())
}

/// Sends the records as sessions of their own, and returns the calls, runs and sessions without
/// the ids that the order of arrival gives them.
async fn rows(
    collector: &Collector,
    device: &Device,
    name: &str,
    records: &[Value],
    batches: usize,
) -> [Vec<String>; 3] {
    let mut records = records.to_vec();
    for record in &mut records {
        record["session_id"] = format!("{name}-{}", record["session_id"].as_str().unwrap()).into();
    }
    for batch in records.chunks(records.len().div_ceil(batches)) {
        device.send(batch).await;
        collector.settle().await;
    }
    let mut lists = [Vec::new(), Vec::new(), Vec::new()];
    for (rows, list) in lists.iter_mut().zip(["tool-calls", "hook-runs", "sessions"]) {
        for mut item in collector.items(list, &format!("session:{name}-*")).await {
            let fields = item.as_object_mut().unwrap();
            fields.retain(|key, value| {
                !(value.is_number()
                    && (key == "id" || key.ends_with("_id") || key.ends_with("_key")))
            });
            rows.push(item.to_string().replace(name, ""));
        }
        rows.sort();
        assert!(!rows.is_empty(), "no {list}");
    }
    lists
}

type Total = (i64, i64, String, String, String);

async fn everything_derived(collector: &Collector) -> (Vec<Vec<Value>>, Vec<Total>, Vec<Total>) {
    let mut lists = Vec::new();
    for list in ["tool-calls", "hook-runs", "sessions"] {
        lists.push(collector.items(list, "").await);
    }
    let mut db = collector.store.read().await.unwrap();
    let calls = sql!(
        "SELECT span_s, start_us, outcome, decided_by, agent || CAST(calls AS TEXT) FROM call_totals
         WHERE calls <> 0 ORDER BY 1, 2, 3, 4, 5"
    );
    let hooks = sql!(
        "SELECT span_s, start_us, event, hook, agent || tally FROM hook_totals
         WHERE tally NOT LIKE '%\"verdicts\":{}%' ORDER BY 1, 2, 3, 4, 5"
    );
    (lists, db.all(calls).await.unwrap(), db.all(hooks).await.unwrap())
}
