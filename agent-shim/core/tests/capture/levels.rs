use hooktrail_core::capture::{Capture, Origin};
use hooktrail_core::dialects::{self, Finished};
use hooktrail_core::words::Verdict;
use serde_json::{Value, json};

use crate::{call, captured, github_token, policy};

const WITHHELD: &str = "[withheld: policy]";

#[test]
fn facts_survive_the_lowest_level_and_free_text_does_not() {
    let facts = json!({
        "session_id": "s1", "hook_event_name": "Stop", "cwd": "/srv/shop", "model": "m[1m]",
        "transcript_path": "/t.jsonl", "agent_id": "a1", "agent_type": "Plan", "prompt_id": "p1",
        "turn_id": "u1", "permission_mode": "plan", "source": "startup", "reason": "logout",
        "error": "rate_limit", "notification_type": "idle_prompt", "stop_hook_active": true,
        "duration_ms": 5, "is_interrupt": false, "mcp_server": {"name": "db", "source": "user"},
        "effort": {"level": "high"}, "background_tasks": [{"id": "b1", "status": "running"}],
    });
    assert_eq!(captured("level = 'facts'", facts.clone()), facts);

    let text = "private words";
    let event = json!({
        "prompt": text, "message": text, "reason": text, "novel": [{"field": text}],
        "error": format!("Exit code 2\n{text}"), "content": {"name": text},
        "tool_input": {"command": text, "name": text, "amount": 1234, "nested": {text: 1}},
        "tool_response": [{"type": "text", "text": text}, 1234],
        "tool_calls": [call("Bash", json!(text), json!(text))],
    });
    let result = captured("level = 'facts'", event);
    assert!(!result.to_string().contains(text) && !result.to_string().contains("1234"), "{result}");
    assert_eq!(result["error"], format!("Exit code 2\n{WITHHELD}"));
}

#[test]
fn the_inputs_level_keeps_commands_and_refusals_but_no_output() {
    let refusal = "PreToolUse:Bash hook error: Destructive command";
    for (response, expected) in [("a.txt", WITHHELD), (refusal, refusal)] {
        let event =
            captured("level = 'inputs'", call("Bash", json!({"command": "ls"}), json!(response)));
        assert_eq!(event, call("Bash", json!({"command": "ls"}), json!(expected)));
    }
}

#[test]
fn the_first_rule_that_matches_decides_in_a_batch_too() {
    let config = "
        [[rule]]
        path = 'payroll/**'
        level = 'facts'
        [[rule]]
        tool = ['mcp__crm__*', 'WebFetch']
        event = 'PostToolUse'
        level = 'Inputs'";
    for (tool, input, keeps_input, keeps_output) in [
        ("Read", json!({"file_path": "/srv/shop/a.txt"}), true, true),
        ("Read", json!({"file_path": "../payroll/a.txt"}), false, false),
        ("Bash", json!({"command": "cat 'payroll/a.csv'"}), false, false),
        ("mcp__crm__find", json!({"query": "renewals"}), true, false),
    ] {
        let event = call(tool, input.clone(), json!("answer"));
        let batch = json!({"hook_event_name": "PostToolBatch", "tool_calls": [event]});
        for result in [captured(config, event), captured(config, batch)["tool_calls"][0].take()] {
            let kept = (result["tool_input"] == input, result["tool_response"] == "answer");
            assert_eq!(kept, (keeps_input, keeps_output), "{result}");
        }
    }
}

#[test]
fn a_hook_keeps_its_verdict_and_command_at_every_level() {
    let token = github_token();
    let stdout = json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse", "permissionDecision": "allow",
        "permissionDecisionReason": format!("saw \"{token}\""),
        "updatedInput": {"command": "mysql -p'amber\"otter'"},
    }});
    let row = json!({"attachment": {
        "type": "hook_success", "hookName": "PreToolUse:Bash", "exitCode": 0, "stderr": "",
        "stdout": stdout.to_string(), "command": format!("guard.sh --token {token}"),
    }});
    for config in ["", "level = 'facts'", "[[rule]]\ntool = 'Bash'\nlevel = 'facts'"] {
        let result = Capture::new(&policy(config)).evidence(row.clone(), Origin::default());
        let (run, all) = (&result.value()["attachment"], result.value().to_string());
        assert!(!all.contains(&token) && !all.contains("otter"), "{all}");
        assert_eq!(all.contains("saw"), config.is_empty());
        assert!(run["command"].as_str().unwrap().starts_with("guard.sh --token [redacted:"));
        let stdout = run["stdout"].as_str().unwrap();
        let finished = Finished { event: "PreToolUse", exit_code: Some(0), stdout, stderr: "" };
        let answer = dialects::of("claude-code").answer(&finished);
        assert_eq!((answer.verdict, answer.rewrites), (Verdict::Allow, true));
    }
}

#[test]
fn at_the_lowest_level_a_refusal_still_names_its_hook() {
    let refusal = |hook: &str, reason: &str| json!({"content": format!("PreToolUse:Bash hook error: [guard.sh {hook}]: {reason}")});
    let row = refusal("--password=otter42", "private words");
    let result = Capture::new(&policy("level = 'facts'")).evidence(row, Origin::default());
    assert_eq!(*result.value(), refusal("--password=[redacted:password]", WITHHELD));
}

#[test]
fn wrongly_typed_fields_are_redacted_like_any_other() {
    let token = github_token();
    let event =
        json!({"session_id": {"a": token}, "tool_name": [token], "cwd": token, "id": token});
    for event in [event, json!([token]), json!(token), Value::Null] {
        assert!(!captured("", event).to_string().contains(&token));
    }
}
