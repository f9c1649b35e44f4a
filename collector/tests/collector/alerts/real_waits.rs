//! One ping for one real wait, and how long a person took. Each case is a session, named for what
//! it shows, and each record says how many seconds ago it happened.

use hooktrail::base::clock::{self, SECOND_US};
use hooktrail_tests::{Collector, Engine, event, on_both_engines, record};
use serde_json::{Value, json};

use super::{bash, raised, rule};

on_both_engines!(
    a_wait_is_the_persons_time_alone,
    an_answer_or_a_death_ends_a_wait,
    background_work_belongs_to_the_turn_that_started_it
);

/// Dates the records, all from one moment.
pub fn dated(records: impl IntoIterator<Item = (i64, Value)>) -> Vec<Value> {
    let now_us = clock::now_us();
    let date = |(seconds_ago, mut record): (i64, Value)| {
        record["time_us"] = (now_us - seconds_ago * SECOND_US).into();
        record
    };
    records.into_iter().map(date).collect()
}

fn with(mut record: Value, fields: Value) -> Value {
    record["body"].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    record
}

fn of(agent: &str, mut record: Value) -> Value {
    record["agent"] = agent.into();
    record
}

fn asked(session: &str) -> Vec<(i64, Value)> {
    vec![
        (101, bash(session, "PreToolUse", "make")),
        (100, bash(session, "PermissionRequest", "make")),
    ]
}

fn status(session: &str, body: Value) -> Value {
    record("status", "claude-code", session, body)
}

fn answered(session: &str) -> Value {
    status(session, json!({"status": "answered", "tool_use_id": "make", "duration_us": 1}))
}

/// Copilot CLI names a call only in its transcript.
fn copilot(session: &str, is_approved: bool) -> Vec<(i64, Value)> {
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "make"}});
    let row = |fields| {
        with(record("transcript", "copilot", session, json!({"tool_use_id": "c"})), fields)
    };
    let notice = json!({"notification_type": "permission_prompt"});

    let mut records = vec![
        (102, row(call.clone())),
        (101, of("copilot", event(session, "PreToolUse", call))),
        (100, row(json!({"asks": true}))),
        (100, of("copilot", event(session, "Notification", notice))),
    ];
    records.extend(is_approved.then(|| (93, row(json!({"action": "allow", "source": "user"})))));
    records
}

async fn a_wait_is_the_persons_time_alone(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    let ran = |session, seconds: Option<i64>| {
        let duration_ms = seconds.map(|seconds| seconds * 1_000);
        with(bash(session, "PostToolUse", "make"), json!({"duration_ms": duration_ms}))
    };
    let result = |session, mut row: Value| {
        row["type"] = "user".into();
        row["message"] = json!({"content": [{"type": "tool_result", "tool_use_id": "make"}]});
        record("transcript", "claude-code", session, row)
    };
    let nobody = json!({"permissionDecision": {"decision": "reject", "source": "config"}});
    let item = json!({"type": "CommandExecution", "id": "make", "status": "completed",
                      "duration": {"secs": 50, "nanos": 0}});
    let completed = json!({"payload": {"type": "item_completed", "item": item}});
    let gemini = json!({"tool_name": "run_shell_command", "tool_input": {"command": "make"}});
    let gemini_answer = json!({"status": "answered", "tool_name": "run_shell_command", "duration_us": 4 * SECOND_US});
    let edit = json!({"tool_name": "write_file", "tool_input": {"file_path": "/a"}});
    let confirm = json!({"notification_type": "ToolPermission", "details": {"filePath": "/a"}});
    let question =
        |name| event("question", name, json!({"tool_name": "AskUserQuestion", "tool_use_id": "q"}));

    let cases = [
        (asked("quick-then-long"), (10, ran("quick-then-long", Some(89)))),
        (asked("slow-then-short"), (10, ran("slow-then-short", Some(1)))),
        (
            vec![
                (101, of("gemini", event("gemini-edit", "BeforeTool", edit.clone()))),
                (100, of("gemini", event("gemini-edit", "Notification", confirm))),
            ],
            (88, of("gemini", event("gemini-edit", "AfterTool", edit))),
        ),
        (asked("untimed"), (10, ran("untimed", None))),
        (asked("still-running"), (91, answered("still-running"))),
        (asked("refused"), (60, result("refused", json!({"toolDenialByPerson": true})))),
        (asked("nobody-there"), (99, result("nobody-there", nobody))),
        (vec![(100, bash("never-asked", "PreToolUse", "make"))], (10, ran("never-asked", Some(1)))),
        (vec![(100, question("PreToolUse"))], (80, question("PostToolUse"))),
        (
            Vec::from_iter(
                asked("codex").into_iter().map(|(ago, record)| (ago, of("codex", record))),
            ),
            (45, record("transcript", "codex", "codex", completed)),
        ),
        (
            vec![(101, of("gemini", event("gemini", "BeforeTool", gemini)))],
            (96, of("gemini", status("gemini", gemini_answer))),
        ),
    ];
    let cases = cases.into_iter().flat_map(|(before, last)| before.into_iter().chain([last]));
    let mut records = dated(cases.chain(copilot("copilot", true)));
    // The order of arrival does not matter.
    records.reverse();
    for batch in records.chunks(4) {
        device.send(batch).await;
        collector.settle().await;
    }

    let waits = async |filter| {
        let calls = collector.items("tool-calls", filter).await;
        let wait = |call: &Value| {
            format!(
                "{} {}",
                call["session_id"].as_str().unwrap(),
                call["wait_ms"].as_f64().unwrap() / 1e3
            )
        };
        let mut waits: Vec<String> = calls.iter().map(wait).collect();
        waits.sort();
        waits
    };
    assert_eq!(waits("wait:<2s").await, ["quick-then-long 1"]);
    assert_eq!(waits("wait:>30s").await, ["refused 40", "slow-then-short 89"]);
    let between =
        ["codex 5", "copilot 7", "gemini 4", "gemini-edit 12", "question 20", "still-running 9"];
    assert_eq!(waits("wait:>=2s wait:<=30s").await, between);

    let unknown = collector.items("tool-calls", "session:untimed").await.remove(0);
    assert!(unknown["asked"].is_string() && unknown["wait_ms"].is_null());
    assert!(collector.items("tool-calls", "session:nobody-there").await[0]["asked"].is_null());
    assert_eq!(collector.items("sessions", "wait:>30s").await.len(), 2);
}

async fn an_answer_or_a_death_ends_a_wait(engine: Engine) {
    let config = rule("needs-you", "waiting", "after = '1s'");
    let collector = Collector::with_config(engine, &config).await;
    let look = |session, what| status(session, json!({"status": what}));
    let long_ago = |session| asked(session).into_iter().map(|(ago, record)| (ago + 7_200, record));

    let records = [
        asked("open"),
        vec![(90, with(bash("open", "PostToolUse", "ls"), json!({"agent_id": "helper"})))],
        [asked("approved"), vec![(91, answered("approved"))]].concat(),
        [asked("killed"), vec![(91, look("killed", "gone"))]].concat(),
        copilot("copilot-open", false),
        copilot("copilot-approved", true),
        long_ago("unplugged").collect(),
        long_ago("at-lunch").chain([(60, look("at-lunch", "alive"))]).collect(),
        vec![
            (99, bash("killed-in-call", "PreToolUse", "make")),
            (9, look("killed-in-call", "gone")),
        ],
        vec![(99, look("resumed", "gone")), (9, event("resumed", "UserPromptSubmit", json!({})))],
    ];
    collector.device("ana", "laptop").await.send(&dated(records.concat())).await;
    assert_eq!(raised(&collector, "needs-you", "session_id").await, ["copilot-open", "open"]);

    for (state, expected) in [
        ("waiting", &["at-lunch", "copilot-open", "open"][..]),
        ("working", &["approved", "copilot-approved", "resumed"]),
        ("silent", &["killed", "killed-in-call", "unplugged"]),
    ] {
        let sessions = collector.items("sessions", &format!("state:{state}")).await;
        let mut names =
            Vec::from_iter(sessions.iter().map(|session| session["session_id"].as_str().unwrap()));
        names.sort_unstable();
        assert_eq!(names, expected);
        for session in &sessions {
            assert_eq!(session["state"], state);
            assert_eq!(session["waiting_since"].is_string(), state == "waiting");
        }
    }
    assert_eq!(
        collector.items("tool-calls", "session:killed-in-call").await[0]["outcome"],
        "unknown"
    );
}

async fn background_work_belongs_to_the_turn_that_started_it(engine: Engine) {
    let rules = [rule("any", "finished", ""), rule("long", "finished", "min_turn = '1m'")];
    let collector = Collector::with_config(engine, &rules.concat()).await;
    let prompt = |session, fields| event(session, "UserPromptSubmit", fields);
    let person = |session| prompt(session, json!({"prompt": "Go on"}));
    let report = |session| prompt(session, json!({"prompt": "<task-notification>\n<task-id>a"}));
    let stop = |session, ids: &[&str]| {
        let tasks = Vec::from_iter(ids.iter().map(|id| json!({"id": id, "status": "running"})));
        event(session, "Stop", json!({"background_tasks": tasks}))
    };
    let mate = |name| event("teammate", name, json!({"agent_id": "t"}));
    let withheld = json!({"prompt": "[withheld: policy]", "trigger": "task-notification"});

    let records = [
        vec![(200, person("tests")), (195, stop("tests", &["a", "b"])), (100, report("tests"))],
        vec![
            (99, stop("tests", &["b"])),
            (20, prompt("tests", withheld)),
            (19, stop("tests", &[])),
        ],
        vec![(200, person("server")), (195, stop("server", &["a"])), (150, person("server"))],
        vec![(145, stop("server", &["a"])), (20, report("server")), (19, stop("server", &["a"]))],
        vec![
            (200, person("more")),
            (195, stop("more", &["a"])),
            (20, person("more")),
            (19, stop("more", &["a", "b"])),
        ],
        vec![
            (200, person("queued")),
            (20, stop("queued", &[])),
            (19, report("queued")),
            (18, stop("queued", &[])),
        ],
        vec![
            (30, person("teammate")),
            (29, mate("SubagentStart")),
            (25, mate("SubagentStop")),
            (20, stop("teammate", &["t"])),
        ],
        vec![
            (200, person("loop")),
            (195, stop("loop", &[])),
            (20, prompt("loop", json!({"source": "loop_wakeup"}))),
            (19, stop("loop", &[])),
        ],
    ];
    collector.device("ana", "laptop").await.send(&dated(records.concat())).await;

    let ended = ["loop", "loop", "queued", "server", "server", "teammate", "tests"];
    assert_eq!(raised(&collector, "any", "session_id").await, ended);
    assert_eq!(raised(&collector, "long", "session_id").await, ["queued", "tests"]);
    assert_eq!(collector.items("sessions", "session:tests").await[0]["prompts"], 1);
}
