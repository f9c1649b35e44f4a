//! `waiting`, `finished` and `failed`. Each case is a session, named for what it shows.

use hooktrail::base::clock::{self, DAY_US, MINUTE_US};
use hooktrail_tests::recordings::Recording;
use hooktrail_tests::{Collector, Engine, event, eventually, on_both_engines, record};
use serde_json::{Value, json};

use super::{bash, raised, rule};

on_both_engines!(one_unanswered_wait_is_one_alert, only_a_turn_that_really_ended_alerts);

fn plain(session: &str, name: &str) -> Value {
    event(session, name, json!({}))
}

fn notice(session: &str, kind: &str) -> Value {
    event(session, "Notification", json!({"notification_type": kind, "message": "Look here"}))
}

fn prompt(session: &str, command: &str) -> Vec<Value> {
    vec![bash(session, "PreToolUse", command), bash(session, "PermissionRequest", command)]
}

fn in_subagent(mut record: Value) -> Value {
    record["body"]["agent_id"] = "helper".into();
    record
}

fn earlier(mut record: Value, by_us: i64) -> Value {
    record["time_us"] = (record["time_us"].as_i64().unwrap() - by_us).into();
    record
}

fn wrapped(session: &str, event: &str, verdict: &str) -> Value {
    let run = json!({"name": "check", "hook_event_name": event, "verdict": verdict,
        "tool_name": "Bash", "tool_input": {"command": "make"}});
    record("hook-run", "claude-code", session, run)
}

/// The recording's first events as a session of another name, and then the transcript up to a time.
fn replay(session: &str, events: usize, transcript_until: &str) -> Vec<Value> {
    let recording = Recording::load("claude-interactive");
    let written = |row: &Value| {
        row["body"]["timestamp"].as_str().is_some_and(|it| &it[11..] < transcript_until)
    };
    let rows = recording.transcript.into_iter().filter(written);
    let mut records: Vec<Value> = recording.events.into_iter().take(events).chain(rows).collect();
    for record in &mut records {
        record["session_id"] = session.into();
        record["body"]["session_id"] = session.into();
    }
    records
}

async fn one_unanswered_wait_is_one_alert(engine: Engine) {
    let collector =
        Collector::with_config(engine, &rule("needs-you", "waiting", "after = '1s'")).await;
    let ask = |name, id: Option<&str>| {
        let input = json!({"questions": [{"question": "Which one?"}]});
        event(
            "question",
            name,
            json!({"tool_name": "AskUserQuestion", "tool_input": input, "tool_use_id": id}),
        )
    };
    let then = |session, more: &[Value]| [prompt(session, "make"), more.to_vec()].concat();
    let records = [
        replay("recorded", 6, "15:46:20"),
        replay("recorded-approved", 8, "15:46:24"),
        replay("recorded-refused", 10, "15:46:28"),
        replay("recorded-whole", 15, "23"),
        vec![
            ask("PreToolUse", Some("q")),
            ask("PermissionRequest", None),
            notice("question", "permission_prompt"),
        ],
        vec![plain("elicited", "Elicitation"), notice("elicited", "elicitation_dialog")],
        vec![plain("answered", "Elicitation"), plain("answered", "ElicitationResult")],
        vec![notice("idle", "idle_prompt")],
        then("prompted", &[plain("prompted", "UserPromptSubmit")]),
        then("ended", &[plain("ended", "SessionEnd")]),
        [prompt("hook-allows", "make"), vec![wrapped("hook-allows", "PermissionRequest", "allow")]]
            .concat(),
        then(
            "subagent-busy",
            &["PreToolUse", "PostToolUse", "SubagentStop"]
                .map(|name| in_subagent(bash("subagent-busy", name, "ls"))),
        ),
        [
            vec![bash("parallel", "PreToolUse", "ls")],
            then("parallel", &[bash("parallel", "PostToolUse", "ls")]),
        ]
        .concat(),
        prompt("backlog", "make").into_iter().map(|it| earlier(it, DAY_US)).collect(),
        [
            prompt("approved-at-once", "ls"),
            vec![notice("approved-at-once", "permission_prompt")],
            prompt("approved-at-once", "sleep 600"),
        ]
        .concat()
        .into_iter()
        .map(|it| earlier(it, MINUTE_US))
        .collect(),
    ];
    collector.device("ana", "laptop").await.send(&records.concat()).await;

    let waiting = ["elicited", "parallel", "question", "recorded", "subagent-busy"];
    assert_eq!(raised(&collector, "needs-you", "session_id").await, waiting);
    let alert = collector.items("alerts", "session:recorded").await.remove(0);
    assert!(
        alert["title"]
            .as_str()
            .unwrap()
            .starts_with("Claude Code is waiting for permission: ana on laptop")
    );
    assert_eq!(alert["text"], "Bash: “touch case-user-approves”");
}

async fn only_a_turn_that_really_ended_alerts(engine: Engine) {
    let rules = [
        rule("done", "finished", ""),
        rule("long", "finished", "min_turn = '5m'"),
        rule("broke", "failed", ""),
    ];
    let collector = Collector::with_config(engine, &rules.concat()).await;
    let device = collector.device("ana", "laptop").await;
    let turn = |session| vec![plain(session, "UserPromptSubmit"), plain(session, "Stop")];
    let records = [
        replay("recorded-whole", 15, "23"),
        replay("recorded-blocked", 12, "15:46:31.1"),
        replay("recorded-second-stop", 13, "23"),
        replay("recorded-events-only", 13, "0"),
        [turn("wrap-blocked"), vec![wrapped("wrap-blocked", "Stop", "block")]].concat(),
        [turn("works-on"), vec![bash("works-on", "PreToolUse", "make")]].concat(),
        [turn("twice"), turn("twice")].concat(),
        vec![plain("subagent", "SubagentStop"), in_subagent(plain("subagent", "Stop"))],
        vec![event("background", "Stop", json!({"background_tasks": [{"id": "b"}]}))],
        vec![earlier(plain("slow", "UserPromptSubmit"), 6 * MINUTE_US), plain("slow", "Stop")],
        vec![earlier(plain("queued", "UserPromptSubmit"), 6 * MINUTE_US), plain("queued", "Stop")],
        turn("queued"),
        vec![plain("unprompted", "Stop")],
        vec![
            earlier(plain("backlog", "Stop"), DAY_US),
            earlier(plain("backlog", "StopFailure"), DAY_US),
        ],
        vec![event("limit", "StopFailure", json!({"error": "rate_limit"}))],
    ];
    device.send(&records.concat()).await;
    let ended = [
        "queued",
        "queued",
        "recorded-events-only",
        "recorded-second-stop",
        "recorded-whole",
        "slow",
        "twice",
        "twice",
        "unprompted",
    ];
    assert_eq!(raised(&collector, "done", "session_id").await, ended);
    assert_eq!(raised(&collector, "long", "session_id").await, ["queued", "slow", "unprompted"]);
    assert_eq!(raised(&collector, "broke", "text").await, ["Cause: rate_limit."]);

    // A Stop hook that takes longer than the grace, in a session whose transcript is being read.
    let row = |session, mut row: Value| {
        row["timestamp"] = clock::rfc3339(clock::now_us() + 1_000).into();
        record("transcript", "claude-code", session, row)
    };
    let sessions = ["slow-block", "slow-pass"];
    for session in sessions {
        let (prompt, result) =
            (plain(session, "UserPromptSubmit"), row(session, json!({"type": "user"})));
        device.send(&[prompt, result]).await;
        device.send(&[plain(session, "Stop")]).await;
    }
    device.send(&turn("marker")).await;
    eventually("a later turn's alert", async || {
        collector.items("alerts", "session:marker").await.pop()
    })
    .await;
    assert_eq!(collector.items("alerts", "session:slow-*").await, [] as [Value; 0]);
    let block = json!({"type": "attachment", "attachment": {"type": "hook_blocking_error", "hookEvent": "Stop", "toolUseID": "f"}});
    let summary = json!({"type": "system", "subtype": "stop_hook_summary", "toolUseID": "f"});
    device
        .send(&[
            row("slow-block", block),
            row("slow-block", summary.clone()),
            row("slow-pass", summary),
        ])
        .await;
    let later = raised(&collector, "done", "session_id").await;
    assert!(later.contains(&"slow-pass".to_owned()) && !later.contains(&"slow-block".to_owned()));
}

#[tokio::test]
async fn a_form_stays_open_while_another_call_ends() {
    let config = rule("needs-you", "waiting", "after = '1s'");
    let collector = Collector::with_config(Engine::Sqlite, &config).await;
    let asking = json!({"tool_name": "mcp__crm__find", "tool_use_id": "asks"});
    let events = [
        event("s", "PreToolUse", asking),
        bash("s", "PreToolUse", "make"),
        event("s", "Elicitation", json!({"message": "Which one?"})),
        bash("s", "PostToolUse", "make"),
    ];
    collector.device("ana", "laptop").await.send(&events).await;
    assert_eq!(raised(&collector, "needs-you", "cause").await, ["question"]);
}
