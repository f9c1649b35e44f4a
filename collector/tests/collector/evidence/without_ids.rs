//! Calls whose hook events have no id, in payloads modelled on Gemini CLI's.

use hooktrail_tests::{Collector, Engine, event, on_both_engines, record};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

on_both_engines!(each_call_has_one_row_in_any_order, a_prompt_counts_once_in_either_order);

fn about(kind: &str, name: &str, command: &str, fields: Value) -> Value {
    let mut body = json!({
        "hook_event_name": name, "tool_name": "run_shell_command", "tool_input": {"command": command},
    });
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    record(kind, "gemini", "", body)
}

fn story() -> Vec<Value> {
    let turn = |name| record("event", "gemini", "", json!({"hook_event_name": name}));
    let before = |command| about("event", "BeforeTool", command, json!({}));
    let after = |command| {
        about("event", "AfterTool", command, json!({"tool_response": {"error": {"message": "no"}}}))
    };
    let guard = |command, verdict| {
        about("hook-run", "BeforeTool", command, json!({"name": "guard.sh", "verdict": verdict}))
    };
    let row = |id, command, status| {
        let outcome = if status == "success" { "ran" } else { "closed" };
        about("transcript", "BeforeTool", command, json!({"tool_use_id": id, "outcome": outcome}))
    };

    vec![
        turn("BeforeAgent"),
        // Two identical calls at once.
        before("twice"),
        before("twice"),
        guard("twice", "none"),
        guard("twice", "none"),
        after("twice"),
        after("twice"),
        row("a", "twice", "success"),
        row("b", "twice", "success"),
        row("b", "twice", "success"),
        // Blocked, and then let through.
        before("cat .env"),
        guard("cat .env", "block"),
        before("cat .env"),
        guard("cat .env", "none"),
        after("cat .env"),
        row("c", "cat .env", "error"),
        row("d", "cat .env", "success"),
        before("tried"),
        after("rewritten"),
        // A guard that ran first hid this one from our own hook.
        guard("hidden", "block"),
        row("e", "hidden", "error"),
        before("unanswered"),
        turn("AfterAgent"),
        turn("BeforeAgent"),
        after("of the next turn"),
    ]
}

async fn each_call_has_one_row_in_any_order(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    let (story, mut runner) = (story(), TestRunner::deterministic());

    let mut orders = vec![story.clone(), story.iter().rev().cloned().collect()];
    let shuffled = Just(story).prop_shuffle();
    orders.extend((0..3).map(|_| shuffled.new_tree(&mut runner).unwrap().current()));

    for (case, mut records) in orders.into_iter().enumerate() {
        records.iter_mut().for_each(|record| record["session_id"] = format!("s{case}").into());
        for batch in records.chunks(4) {
            device.send(batch).await;
            collector.settle().await;
        }

        let session = format!("session:s{case}");
        let calls = collector.items("tool-calls", &session).await;
        let columns = ["summary", "tool_use_id", "outcome", "hook", "rewritten"];
        let mut rows =
            Vec::from_iter(calls.iter().map(|call| json!(columns.map(|key| &call[key]))));
        rows.sort_by_key(Value::to_string);

        let expected = json!([
            ["cat .env", "c", "blocked", "guard.sh", false],
            ["cat .env", "d", "failed", null, false],
            ["hidden", "e", "blocked", "guard.sh", false],
            ["of the next turn", "", "failed", null, false],
            ["rewritten", "", "failed", null, true],
            ["twice", "a", "failed", null, false],
            ["twice", "b", "failed", null, false],
            ["unanswered", "", "unknown", null, false],
        ]);
        assert_eq!(json!(rows), expected, "case {case}");

        let runs = collector.items("hook-runs", &session).await;
        let mut guarded = Vec::from_iter(runs.iter().map(|run| run["tool_use_id"].as_str()));
        guarded.sort();
        assert_eq!(guarded, ["a", "b", "c", "d", "e"].map(Some), "case {case}");
    }
}

async fn a_prompt_counts_once_in_either_order(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    let token = collector.token("ingest");

    for (session, senders) in [("early", ["hook", "shim"]), ("late", ["shim", "hook"])] {
        let prompt = event(session, "UserPromptSubmit", json!({"prompt": "Hello"}));
        for sender in senders {
            if sender == "shim" {
                device.send(&[&prompt]).await;
            } else {
                let url = format!("{}/api/v1/hooks/claude-code", device.url);
                let request = reqwest::Client::new().post(url).bearer_auth(&token);
                request.json(&prompt["body"]).send().await.unwrap().error_for_status().unwrap();
            }
            collector.settle().await;
        }

        let sessions = collector.items("sessions", &format!("session:{session}")).await;
        assert_eq!(
            Vec::from_iter(sessions.iter().map(|found| &found["prompts"])),
            [1],
            "{session}"
        );
    }
}
