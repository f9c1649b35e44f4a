//! What is read from transcripts: the allowed fields of each row, once.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::support::{Collector, Machine, Outcome, enrolled, eventually, shared_tests};

fn replay(recording: &str) -> (Collector, Vec<Value>) {
    replay_at("outputs", recording)
}

fn replay_at(level: &str, recording: &str) -> (Collector, Vec<Value>) {
    let (collector, machine) = (Collector::start(), Machine::new());
    collector.seen().policy["level"] = level.into();
    machine.install(&collector, &[]).expect_success();
    let folder = shared_tests().join("recordings").join(recording);
    // Named as `install` does, since the start and end of a session look alike in most agents.
    let agent = recording.split('-').next().unwrap().replace("claude", "claude-code");
    for line in fs::read_to_string(folder.join("hook-events.jsonl")).unwrap().lines() {
        let mut event: Value = serde_json::from_str(line).unwrap();
        event["transcript_path"] = json!(folder.join("transcript.jsonl"));
        machine.hook_with(&["--agent", &agent], &event);
    }
    machine.flush();
    machine.flush();
    let rows = collector.bodies("transcript");
    (collector, rows)
}

fn row(name: &str) -> String {
    dated_row(name, "2020-01-01T00:00:00.000Z")
}

fn dated_row(name: &str, time: &str) -> String {
    format!(
        "{}\n",
        json!({"type": "system", "subtype": "turn_duration", "uuid": name, "timestamp": time})
    )
}

fn announce(machine: &Machine, session: &str, event: &str, source: &str, transcript: &Path) {
    machine.hook(&json!({"session_id": session, "hook_event_name": event, "source": source, "transcript_path": transcript}));
}

fn live_session(machine: &Machine) -> PathBuf {
    let path = machine.path("s1.jsonl");
    announce(machine, "s1", "SessionStart", "startup", &path);
    path
}

fn append(path: &Path, text: &str) {
    File::options()
        .create(true)
        .append(true)
        .open(path)
        .unwrap()
        .write_all(text.as_bytes())
        .unwrap();
}

fn names(collector: &Collector) -> Vec<Value> {
    collector.bodies("transcript").iter().map(|row| row["uuid"].clone()).collect()
}

#[test]
fn of_claude_code_only_decisions_and_hook_runs_leave() {
    let (collector, rows) = replay("claude-guarded");
    let results: Vec<_> = rows.iter().filter(|row| row["type"] == "user").collect();
    assert_eq!(results.len(), 18, "one for each call of the script");
    for result in &results {
        let denied = result["permissionDecision"]["decision"] == "reject";
        assert_eq!(result["message"]["content"][0]["content"].is_string(), denied);
    }
    assert!(results.iter().any(|row| row["agentId"] == "a272b9ab3146b1d5d"));
    assert!(rows.iter().any(|row| row["attachment"]["timedOut"] == true));
    assert!(rows.iter().any(|row| row["hookErrors"] == json!(["Tests have not been run"])));
    let sent = json!(rows).to_string();
    for private in [
        "Tidy up",
        "first line",
        "List the files",
        "cannot access",
        "toolUseResult",
        "/home/dev/shop\"",
    ] {
        assert!(!sent.contains(private), "{private}");
    }
    for record in collector.records("transcript") {
        assert_eq!(record.session_id.as_deref(), Some("d93b104b-7cec-4790-b811-8f1bb19eee92"));
        assert_eq!(
            (record.agent_version.as_deref(), record.project.as_deref()),
            (Some("2.1.358"), Some("shop"))
        );
    }
}

#[test]
fn a_blocked_prompt_is_sent_without_the_prompt() {
    let (_, rows) = replay("claude-interactive");
    let blocked = rows.iter().find(|row| row["promptSubmitEnding"].is_object()).unwrap();
    assert!(blocked["content"].as_str().unwrap().ends_with("Prompt holds customer data"));
    assert!(rows.iter().any(|row| row["toolDenialByPerson"] == true));
}

#[test]
fn of_codex_only_statuses_and_refusals_leave() {
    for (recording, lead) in [("codex-guarded", ""), ("codex-code-mode", "Script error:\n")] {
        let (collector, rows) = replay(recording);
        let outputs: Vec<_> =
            rows.iter().filter_map(|row| row["payload"]["output"].as_str()).collect();
        assert_eq!(outputs.len(), 3, "{recording}");
        assert_eq!(
            outputs[0],
            format!("{lead}Command blocked by PreToolUse hook: Destructive command")
        );
        assert!(outputs[2].starts_with(&format!("{lead}exec_command failed:")));
        assert!(rows.iter().any(|row| row["payload"]["item"]["exit_code"] == 2));
        assert!(rows.iter().any(|row| row["payload"]["item"]["type"] == "HookPrompt"));
        let sent = json!(rows).to_string();
        for private in ["Tidy up", "first line", "case-plain", "Done."] {
            assert!(!sent.contains(private), "{private}");
        }
        assert_eq!(collector.records("transcript")[0].agent_version.as_deref(), Some("0.177.3"));
    }
}

#[test]
fn a_row_arrives_though_no_hook_follows_it() {
    let (collector, machine) = enrolled();
    let path = live_session(&machine);
    machine.flush();
    append(&path, &row("a"));
    eventually("the row arrives", || names(&collector) == ["a"]);
}

#[test]
fn a_half_written_row_waits_for_its_end() {
    let (collector, machine) = enrolled();
    let (path, second) = (live_session(&machine), row("b"));
    append(&path, &(row("a") + &second[..20]));
    machine.flush();
    assert_eq!(names(&collector), ["a"]);
    append(&path, second[20..].trim_end());
    machine.flush();
    append(&path, &format!("\n{}", row("c")));
    machine.flush();
    assert_eq!(names(&collector), ["a", "b", "c"]);
    assert_eq!(collector.bodies("dropped"), [] as [Value; 0]);
}

#[test]
fn flush_reads_what_an_ended_session_wrote_late() {
    let (collector, machine) = enrolled();
    let path = live_session(&machine);
    announce(&machine, "s1", "SessionEnd", "", &path);
    eventually("the shipper leaves", || {
        collector.records("event").len() == 2 && machine.shipper_pids().is_empty()
    });
    append(&path, &row("late"));
    machine.flush();
    assert_eq!(names(&collector), ["late"]);
}

#[test]
fn a_rewritten_transcript_gives_only_its_new_rows() {
    let (collector, machine) = enrolled();
    let path = live_session(&machine);
    for rows in [&["a", "b", "c"][..], &["a"], &["a", "d"], &["e", "b", "f", "g"]] {
        fs::rename(
            machine.write("next", rows.iter().map(|name| row(name)).collect::<String>()),
            &path,
        )
        .unwrap();
        machine.flush();
    }
    assert_eq!(names(&collector), ["a", "b", "c", "d", "e", "f", "g"]);
}

#[test]
fn neither_a_resumed_nor_a_forked_session_resends_history() {
    let (collector, machine) = enrolled();
    let path = live_session(&machine);
    append(&path, &row("old"));
    announce(&machine, "s1", "SessionEnd", "", &path);
    machine.flush();
    announce(&machine, "s1", "SessionStart", "resume", &path);
    append(&path, &row("resumed"));
    machine.flush();

    announce(&machine, "s2", "SessionStart", "fork", &machine.path("s2.jsonl"));
    let now = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
    machine.write("s2.jsonl", machine.read("s1.jsonl") + &dated_row("forked", &now));
    machine.flush();
    assert_eq!(names(&collector), ["old", "resumed", "forked"]);
}

#[test]
fn a_subagent_is_followed_while_it_runs() {
    let (collector, machine) = enrolled();
    let path = live_session(&machine);
    machine.hook(&json!({"session_id": "s1", "hook_event_name": "SubagentStart", "agent_id": "a1", "transcript_path": path}));
    machine.write("s1/subagents/agent-a1.jsonl", row("inner"));
    eventually("the subagent's row arrives", || names(&collector) == ["inner"]);
}

#[test]
fn huge_and_broken_rows_do_not_hide_their_neighbours() {
    let (collector, machine) = enrolled();
    let result = |name, megabytes: usize| {
        let output = "x".repeat(megabytes << 20);
        format!(
            r#"{{"type":"user","uuid":"{name}","message":{{"content":[{{"type":"tool_result","content":"{output}"}}]}}}}"#
        )
    };
    let rows = format!(
        "{}\n{}\n{{\"cut\n\n{}",
        result("large", 18),
        result("too large", 65),
        row("after")
    );
    fs::rename(machine.write("next", rows), live_session(&machine)).unwrap();
    machine.flush();
    assert_eq!(names(&collector), ["large", "after"]);
    assert_eq!(collector.dropped("unreadable-row"), 2);
}

#[test]
fn a_transcript_that_is_no_file_costs_no_event() {
    let (collector, machine) = enrolled();
    Outcome::of(machine.program("mkfifo").arg("fifo"), b"").expect_silence();
    let paths = [
        json!(machine.path("fifo")),
        json!("/dev/zero"),
        json!(machine.home()),
        json!("a\0b"),
        json!(7),
        json!(null),
    ];
    for (session, path) in paths.iter().enumerate() {
        machine.hook(&json!({"session_id": session.to_string(), "hook_event_name": "Stop", "transcript_path": path}));
    }
    machine.flush();
    assert_eq!(collector.seen().records.len(), paths.len());
}

#[test]
fn the_real_agents_own_fields_are_all_known_at_the_lowest_level() {
    fn has_unknown(value: &Value) -> bool {
        let is_payload = |key: &str| matches!(key, "tool_input" | "tool_response");
        match value {
            Value::Array(items) => items.iter().any(has_unknown),
            Value::Object(fields) => fields.iter().any(|(key, value)| {
                key.starts_with("[withheld") || (!is_payload(key) && has_unknown(value))
            }),
            _ => false,
        }
    }

    for recording in fs::read_dir(shared_tests().join("recordings")).unwrap() {
        let name = recording.unwrap().file_name().into_string().unwrap();
        let (collector, rows) = replay_at("facts", &name);
        assert!(!rows.is_empty(), "{name}");
        let bodies = rows.into_iter().chain(collector.bodies("event"));
        let unknown: Vec<_> = bodies.filter(has_unknown).map(|body| body.to_string()).collect();
        assert_eq!(unknown, [""; 0]);
    }
}

#[test]
fn the_transcript_of_a_workflows_agent_is_found_though_it_comes_late() {
    let (collector, machine) = enrolled();
    let main = live_session(&machine);
    machine.hook(&json!({"session_id": "s1", "hook_event_name": "SubagentStart", "agent_id": "a1", "transcript_path": main}));
    machine.flush();

    machine.write("s1/subagents/workflows/wf_1/agent-a1.jsonl", row("deep"));
    machine.flush();
    assert_eq!(names(&collector), ["deep"]);
}

#[test]
fn rows_that_share_a_line_are_read() {
    let (collector, machine) = enrolled();
    let text = [row("a").trim_end(), &row("b"), &row("cut")[..30], &row("c")].concat();
    append(&live_session(&machine), &text);
    machine.flush();

    assert_eq!(names(&collector), ["a", "b", "c"]);
    assert_eq!(collector.dropped("unreadable-row"), 1);
}
