//! The ways in which transcripts tempt a reader to count wrongly, each read live and by `import`.
//!
//! The rows are written by hand, since most are of versions that the rig does not have.

use hooktrail_tests::Machine;
use serde_json::{Value, json};

use super::{Tokens, enrolled, import, lines};

/// No such text may leave the machine beside hooks.
const PRIVATE: &str = "the-model-said-this";

struct File {
    session: &'static str,
    subagent: Option<&'static str>,
    rows: Vec<Value>,
}

impl File {
    fn path(&self, agent: &str) -> String {
        let session = self.session;
        match (agent, self.subagent) {
            ("claude-code", None) => format!(".claude/projects/-shop/{session}.jsonl"),
            ("claude-code", Some(id)) => {
                format!(".claude/projects/-shop/{session}/subagents/agent-{id}.jsonl")
            }
            ("codex", id) => {
                format!(".codex/sessions/2026/01/01/rollout-{}.jsonl", id.unwrap_or(session))
            }
            ("copilot", _) => format!(".copilot/session-state/{session}/events.jsonl"),
            _ => format!(".gemini/tmp/shop/chats/session-{session}.jsonl"),
        }
    }

    /// Rows without a time are a second apart.
    fn text(&self, rows: usize) -> String {
        let line = |(second, row): (usize, &Value)| {
            let mut row = row.clone();
            if row["timestamp"].is_null() {
                row["timestamp"] =
                    format!("2026-01-01T00:{:02}:{:02}Z", second / 60, second % 60).into();
            }
            format!("{row}\n")
        };
        self.rows[..rows].iter().enumerate().map(line).collect()
    }
}

/// Live, each file is sent in two halves, so that a repeated row meets its copy in another record.
async fn assert_counted(agent: &str, files: &[File], expected: &[(&str, Tokens)]) {
    let expected = Vec::from_iter(expected.iter().map(|(key, tokens)| (key.to_string(), *tokens)));

    let machine = Machine::default();
    let collector = enrolled(&machine).await;
    for file in files {
        let own = machine.write(&file.path(agent), &file.text(file.rows.len() / 2));
        let main = File { session: file.session, subagent: None, rows: Vec::new() };
        let event = json!({
            "session_id": file.session, "transcript_path": machine.home().join(main.path(agent)),
            "hook_event_name": if file.subagent.is_some() { "SubagentStop" } else { "SessionStart" },
            "agent_id": file.subagent, "agent_transcript_path": file.subagent.map(|_| own),
        });
        machine.feed(&["hook", "--agent", agent], event.to_string().as_bytes());
        machine.flush(&collector).await;

        machine.write(&file.path(agent), &file.text(file.rows.len()));
        machine.flush(&collector).await;
    }
    assert_eq!(lines(&collector, "session").await, expected, "live");
    assert!(collector.items("records", &format!("text:{PRIVATE}")).await.is_empty());
    import(&machine, &collector).await;
    assert_eq!(lines(&collector, "session").await, expected, "live, and then imported");

    let machine = Machine::default();
    let collector = enrolled(&machine).await;
    for file in files {
        machine.write(&file.path(agent), &file.text(file.rows.len()));
    }
    import(&machine, &collector).await;
    assert_eq!(lines(&collector, "session").await, expected, "imported");
}

#[tokio::test]
async fn claude_codes_growing_forked_replayed_and_delegated_answers_count_once() {
    let answer = |id: &str, request: &str, output: i64| {
        let usage = json!({
            "input_tokens": 10, "output_tokens": output, "cache_read_input_tokens": 100,
            "cache_creation_input_tokens": 7, "cache_creation": {"ephemeral_1h_input_tokens": 2},
        });
        let content = json!([{"type": "text", "text": PRIVATE}]);
        let message = json!({"id": id, "model": "opus", "usage": usage, "content": content});
        json!({"type": "assistant", "requestId": request, "message": message})
    };
    let file = |session, subagent: Option<&'static str>, answers: Vec<Value>| {
        let mut rows =
            [vec![json!({"type": "user", "message": {"content": "Go"}})], answers].concat();
        for row in &mut rows {
            row["sessionId"] = json!(session);
            (row["isSidechain"], row["agentId"]) = (subagent.is_some().into(), subagent.into());
        }
        File { session, subagent, rows }
    };
    // A subagent's result repeats its last request, which its own file has already.
    let result = json!({"type": "user", "toolUseResult": {"usage": {"input_tokens": 10, "output_tokens": 40}}});

    let files = [
        file(
            "a-first",
            None,
            vec![answer("m1", "r1", 5), answer("m1", "r1", 631), answer("m1", "r1", 5), result],
        ),
        file("a-first", Some("worker"), vec![answer("m2", "r2", 40)]),
        file("a-first", Some("btw"), vec![answer("m1", "r3", 631), answer("m3", "r4", 9)]),
        file("b-fork", None, vec![answer("m1", "r1", 631), answer("m4", "r5", 1)]),
    ];
    let expected = [("a-first", [30, 680, 300, 15, 6]), ("b-fork", [10, 1, 100, 5, 2])];
    assert_counted("claude-code", &files, &expected).await;
}

#[tokio::test]
async fn codexs_unmoved_totals_and_replayed_parents_count_once() {
    const PARENT: &str = "01900000-0001-7000-8000-000000000000";
    const FORK: &str = "01900000-0003-7000-8000-000000000000";
    const CHILD: &str = "01900000-0005-7000-8000-000000000000";
    let header = |payload: Value| json!({"type": "session_meta", "payload": payload});
    let turn = |id: &str| {
        let context = json!({"type": "turn_context", "payload": {"turn_id": id, "model": "gpt"}});
        vec![
            context,
            json!({"type": "event_msg", "payload": {"type": "user_message", "message": "Go"}}),
        ]
    };
    // Each request is alike, and some versions spell a count as a string.
    let total = |requests: i64| {
        let of = |times: i64| {
            json!({
                "input_tokens": (100 * times).to_string(), "cached_input_tokens": 60 * times,
                "output_tokens": 10 * times, "reasoning_output_tokens": 4 * times, "total_tokens": 110 * times,
            })
        };
        let info = json!({"total_token_usage": of(requests), "last_token_usage": of(1)});
        json!({"type": "event_msg", "payload": {"type": "token_count", "info": info}})
    };
    let no_count = json!({"type": "event_msg", "payload": {"type": "token_count", "info": null}});
    let history = [
        turn("01900000-0002-7000-8000-000000000000"),
        vec![no_count, total(1), total(1), total(2), total(3), total(3)],
    ]
    .concat();
    let parents = [vec![header(json!({"id": PARENT}))], history.clone()].concat();
    let spawned = json!({"subagent": {"thread_spawn": {"parent_thread_id": PARENT}}});

    let fork = [
        vec![header(json!({"id": FORK, "forked_from_id": PARENT}))],
        history,
        turn("01900000-0004-7000-8000-000000000000"),
        vec![total(3), total(4), total(5)],
    ];
    let child = [
        vec![header(json!({"id": CHILD, "source": spawned}))],
        parents.clone(),
        turn("01900000-0006-7000-8000-000000000000"),
        vec![total(4)],
    ];
    // The fork comes first, and is still not credited with its parent's requests.
    let files = [
        File { session: FORK, subagent: None, rows: fork.concat() },
        File { session: PARENT, subagent: None, rows: parents },
        File { session: PARENT, subagent: Some(CHILD), rows: child.concat() },
    ];
    let expected = [(PARENT, [160, 40, 240, 0, 0]), (FORK, [80, 20, 120, 0, 0])];
    assert_counted("codex", &files, &expected).await;
}

#[tokio::test]
async fn geminis_restated_messages_count_once_and_rewound_ones_still_count() {
    let answer = |id: &str, second: u8, output: i64| {
        json!({
            "id": id, "type": "gemini", "model": "pro", "content": PRIVATE,
            "timestamp": format!("2026-01-01T00:00:0{second}Z"),
            "tokens": {"input": 100, "cached": 60, "output": output, "thoughts": 5, "tool": 1, "total": 106 + output},
        })
    };
    let rows = vec![
        json!({"sessionId": "g", "startTime": "2026-01-01T00:00:00Z"}),
        json!({"id": "u", "type": "user", "content": "Go"}),
        json!({"id": "1", "type": "gemini", "tokens": null}),
        answer("1", 2, 3),
        answer("1", 2, 10),
        answer("2", 4, 20),
        json!({"$rewindTo": "2"}),
        answer("1", 2, 10),
        json!({"$set": {"messages": [answer("1", 2, 10), answer("3", 7, 30)]}}),
    ];

    let files = [File { session: "g", subagent: None, rows }];
    assert_counted("gemini", &files, &[("g", [123, 75, 180, 0, 0])]).await;
}

#[tokio::test]
async fn copilots_running_totals_add_only_what_no_row_has_told() {
    let of = |requests: i64| {
        json!({
            "model": "sonnet", "inputTokens": 100 * requests, "outputTokens": 10 * requests,
            "cacheReadTokens": 60 * requests, "cacheWriteTokens": 5 * requests,
        })
    };
    let shutdown = |id: &str, requests: i64| {
        let data = json!({"modelMetrics": {"sonnet": {"usage": of(requests)}}, "note": PRIVATE});
        json!({"type": "session.shutdown", "id": id, "data": data})
    };
    let rows = vec![
        json!({"type": "session.start", "data": {"sessionId": "c"}}),
        json!({"type": "user.message", "data": {"content": "Go"}}),
        shutdown("1", 2),
        shutdown("2", 3),
        json!({"type": "session.usage_record", "id": "3", "data": {"usage": of(1)}}),
        shutdown("4", 4),
    ];

    let files = [File { session: "c", subagent: None, rows }];
    assert_counted("copilot", &files, &[("c", [140, 40, 240, 20, 0])]).await;
}
