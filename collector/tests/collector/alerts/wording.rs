//! A message is in words, whatever JSON the agent wrote.

use hooktrail_tests::{Collector, Engine, event};
use serde_json::json;

use super::{raised, rule};

#[tokio::test]
async fn every_input_and_error_is_told_in_words() {
    let option = |label| json!({"label": label, "description": "A long story. ".repeat(200)});
    let options = [option("Postgres"), option("SQLite")];
    let questions = json!({"questions": [
        {"header": "Store", "options": options, "multiSelect": false, "question": "Which database?"},
        {"question": "What is it called?", "type": "text"},
    ]});
    let asked = "“Which database? (Postgres / SQLite) What is it called?”";
    let issue = json!({"team_name": "shop", "labels": ["bug", "urgent"], "draft": false,
                       "owner": {"id": 7}, "due": null, "fields": "{\"size\":3}"});
    let todos = json!({"todos": [{"content": "Test", "status": "open"}]});
    let choices = json!({"question": "Go on?", "choices": ["Yes", "No"]});
    let cases = [
        ("claude-code", "AskUserQuestion", questions.clone(), asked),
        ("gemini", "ask_user", questions.clone(), asked),
        ("codex", "request_user_input", questions.to_string().into(), asked),
        ("copilot", "AskUserQuestion", choices, "“Go on? (Yes / No)”"),
        (
            "claude-code",
            "ExitPlanMode",
            json!({"plan": "1. Test\n2. Ship"}),
            "“Approve this plan? 1. Test 2. Ship”",
        ),
        (
            "claude-code",
            "mcp__tracker__file",
            issue,
            "file on tracker: “team name: shop, labels: bug, urgent, draft: no, owner: (id: 7), fields: size: 3”",
        ),
        ("cursor", "TodoWrite", todos, "TodoWrite: “todos: (content: Test, status: open)”"),
        ("claude-code", "Bash", json!({"command": "{\"a\":1}"}), "Bash: “{\"a\":1}”"),
        ("claude-code", "Read", json!({"file_path": "[id].tsx"}), "Read: “[id].tsx”"),
    ];
    let rules = rule("asks", "match", "filter = 'tool:*'") + &rule("fails", "failed", "");
    let collector = Collector::with_config(Engine::Sqlite, &rules).await;
    let device = collector.device("ana", "laptop").await;

    for (session, (agent, tool, input, _)) in cases.iter().enumerate() {
        let fields = json!({"tool_name": tool, "tool_input": input, "tool_use_id": "1"});
        let mut call = event(&session.to_string(), "PreToolUse", fields);
        call["agent"] = (*agent).into();
        device.send(&[call]).await;
    }
    let error = json!({"type": "error", "error": {"type": "overloaded", "message": "Try later"}});
    let long = json!({"state": "x".repeat(3_000)});
    for (session, said) in
        [("error", format!("API Error: 529 {error}")), ("long", long.to_string())]
    {
        let fields = json!({"error": "server_error", "last_assistant_message": said});
        device.send(&[event(session, "StopFailure", fields)]).await;
    }

    let mut expected = cases.map(|(.., words)| format!("{words} The call has not ended."));
    expected.sort();
    assert_eq!(raised(&collector, "asks", "text").await, expected);
    let failures = raised(&collector, "fails", "text").await;
    assert_eq!(failures[0], "Cause: server_error. “API Error: 529 Try later”");
    assert!(failures[1].starts_with("Cause: server_error. “state: xxx"), "{}", failures[1]);
}
