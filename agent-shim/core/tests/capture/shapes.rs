//! A level holds for shapes that we do not know. Each test plants a marker and looks for it.

use hooktrail_core::capture::{Capture, Origin};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::properties::seeded;
use crate::{captured, policy};

const WORD: &str = "plumtree";
const NUMBER: u64 = 8_675_309_112;
const SENTENCE: &str = "The plumtree memo is ready for the board";

/// Keys that mean something somewhere.
const KEYS: &str = "tool_input tool_response tool_calls toolArgs prompt content text message \
    reason error name id command stdout stderr attachment hookInfos payload item decision \
    hookSpecificOutput background_tasks mcp_server sources status type model session_id \
    duration_ms exit_code file_path";

fn key() -> impl Strategy<Value = String> + Clone {
    select(KEYS.split(' ').chain(["novel", WORD]).map(str::to_owned).collect::<Vec<_>>())
}

fn shape(leaves: Vec<Value>) -> impl Strategy<Value = Value> {
    select(leaves).prop_recursive(4, 24, 5, |inner| {
        let object = prop::collection::vec((key(), inner.clone()), 1..5).prop_map(Value::from_iter);
        prop_oneof![
            4 => object.clone(),
            1 => object.prop_map(|object| object.to_string().into()),
            2 => prop::collection::vec(inner, 1..3).prop_map(Value::from),
        ]
    })
}

fn anything() -> impl Strategy<Value = Value> {
    shape(vec![json!(WORD), json!(NUMBER), json!(SENTENCE)])
}

/// As an event and as evidence.
fn leaks(config: &str, record: &Value) -> Option<String> {
    let capture = Capture::new(&policy(config));
    let both = [capture.event(record.clone()), capture.evidence(record.clone(), Origin::default())];
    let mut sent = both.into_iter().map(|sent| sent.value().to_string());
    sent.find(|sent| sent.contains(WORD) || sent.contains(&NUMBER.to_string()))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_sentence_and_no_foreign_key_leaves_at_facts(
        fields in prop::collection::vec((key(), shape(vec![json!(SENTENCE)])), 1..6),
    ) {
        // At the top of a hook's run, `command` is what `wrap` really ran.
        let mut record = Value::from_iter(fields);
        record.as_object_mut().unwrap().remove("command");
        prop_assert_eq!(leaks("level = 'facts'", &record), None);
    }

    #[test]
    fn nothing_of_a_payload_leaves_at_facts(
        key in select(&["tool_input", "toolArgs", "prompt", "tool_response", "error", "reason"][..]),
        value in anything(),
    ) {
        prop_assert_eq!(leaks("level = 'facts'", &json!({ key: value })), None);
    }

    #[test]
    fn nothing_of_an_output_or_an_unknown_field_leaves_below_outputs(
        key in select(&["tool_response", "toolResult", "result_json", "llm_response", WORD][..]),
        value in anything(),
        config in select(&["level = 'facts'", "level = 'inputs'", "[[rule]]\ntool = 'view'\nlevel = 'inputs'"][..]),
    ) {
        let call = json!({"toolName": "view", key: value});
        prop_assert_eq!(leaks(config, &call), None);
        let batch = json!({"toolName": "view", "tool_calls": [call]});
        prop_assert_eq!(leaks(config, &batch), None);
    }
}

#[test]
fn a_credential_files_values_stay_in_every_agents_payload() {
    let text = format!("LICENSE={WORD}-harbour-91\n");
    let quoted = |value: Value| value.to_string();
    for event in [
        json!({"tool_name": "Shell", "tool_input": {"command": "cat .env"}, "tool_output": text}),
        json!({"tool_input": {"command": "cat .env"}, "tool_result": {"text_result_for_llm": text}}),
        json!({"toolArgs": {"path": "/shop/.env"}, "toolResult": {"textResultForLlm": text}}),
        json!({"toolArgs": quoted(json!({"path": ".env", "file_text": text}))}),
        json!({"tool_input": quoted(json!({"path": ".env"})), "result_json": quoted(json!([text]))}),
        json!({"command": "cat .env", "output": text}),
        json!({"file_path": "/shop/.env", "content": text}),
        json!({"file_path": "/shop/.env", "edits": [{"old_string": "", "new_string": text}]}),
        json!({"tool_input": {"target": ".env", "body": text}}),
        json!({"tool_input": {"file_path": ".env", "instruction": format!("set {text}")}}),
        json!({"call": {"with": {"where": "/shop/.env"}}, "answer": {"name": text}}),
        json!({"call": {"with": {"command": "cat .env"}}, "answer": [text]}),
    ] {
        let sent = captured("", event).to_string();
        assert!(!sent.contains(WORD), "{sent}");
    }
}

#[test]
fn a_rule_for_a_path_holds_in_every_agents_payload() {
    for event in [
        json!({"toolArgs": json!({"path": "/srv/payroll/a.csv"}).to_string(), "toolResult": WORD}),
        json!({"tool_input": {"where": {"target": "/srv/payroll/a.csv"}}, "tool_response": WORD}),
        json!({"file_path": "/srv/payroll/a.csv", "content": WORD}),
    ] {
        assert_eq!(leaks("[[rule]]\npath = 'payroll/**'\nlevel = 'facts'", &event), None);
    }
}

#[test]
fn text_that_poses_as_a_refusal_stays_at_facts() {
    for record in [
        json!({"prompt": format!("Stop hook error: [{WORD}]: go")}),
        json!({"tool_response": format!("{WORD} hook error: no")}),
        json!({"content": format!("PreToolUse:Bash hook error: [{SENTENCE}]: no")}),
    ] {
        assert_eq!(leaks("level = 'facts'", &record), None);
    }
}

#[test]
fn a_result_under_a_key_of_free_text_is_output() {
    let text = format!("LICENSE={WORD}-harbour-91\n");
    for event in [json!("PostToolUse"), json!("PostToolUseFailure"), json!("novel"), Value::Null] {
        for key in ["message", "reason", "title", "description", "additionalContext", "task"] {
            let call = |input| json!({"hook_event_name": event, "tool_input": input, key: text});
            for (config, input) in [
                ("", json!({"command": "cat .env"})),
                ("", json!({"file_path": ".env"})),
                ("level = 'inputs'", json!({"command": "cat notes.txt"})),
            ] {
                let sent = captured(config, call(input)).to_string();
                assert!(!sent.contains(WORD), "{sent}");
            }
            assert_eq!(captured("", call(json!({"command": "ls"})))[key], text);
        }
    }

    let input = json!({"command": "cat .env"});
    let refusal =
        json!({"hook_event_name": "PermissionDenied", "tool_input": input, "reason": SENTENCE});
    assert_eq!(captured("level = 'inputs'", refusal)["reason"], SENTENCE);
}
