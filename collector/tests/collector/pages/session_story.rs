//! A session's story and Blocks say what happened, in the reader's words.

use hooktrail::base::clock::{self, DAY_US, SECOND_US};
use hooktrail_tests::recordings::Recording;
use hooktrail_tests::{Collector, Engine, event, on_both_engines, record};
use serde_json::{Value, json};

use super::browser::run_script;
use super::{between, call};

on_both_engines!(only_the_same_action_ran_later, a_story_of_two_days_and_two_subagents_is_true);

/// What a reader sees of the HTML.
fn words(html: &str) -> String {
    let texts = html.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    Vec::from_iter(texts.collect::<String>().split_whitespace()).join(" ")
}

fn tool(session: &str, name: &str, id: &str, tool: &str, input: &Value) -> Value {
    event(session, name, json!({"tool_name": tool, "tool_use_id": id, "tool_input": input}))
}

fn blocking(session: &str, hook: &str, event: &str, call: Option<&str>, reason: &str) -> Value {
    let run = json!({"name": hook, "hook_event_name": event, "tool_use_id": call, "verdict": "block",
                     "reason": reason, "duration_us": 9_000});
    record("hook-run", "claude-code", session, run)
}

async fn only_the_same_action_ran_later(engine: Engine) {
    let collector = Collector::start(engine).await;
    let path = "/home/dev/shop/config.yml";
    let edit = |new| ("Edit", json!({"file_path": path, "old_string": "a", "new_string": new}));
    let read = || ("Read", json!({"file_path": path}));
    let bash = |command, why| ("Bash", json!({"command": command, "description": why}));
    let hidden = "[withheld: policy]";

    let cases = [
        ("read", edit("b"), read(), "none seen"),
        ("cat", edit("b"), bash("cat config.yml", ""), "none seen"),
        ("same-edit", edit("b"), edit("b"), "ran later"),
        ("other-edit", edit("b"), edit("c"), "another way?"),
        ("hidden-edit", edit(hidden), edit(hidden), "another way?"),
        ("shell", edit("b"), bash("cat new > config.yml", ""), "another way?"),
        ("peek", read(), bash("cat config.yml", ""), "another way?"),
        ("reworded", bash("make clean", "Tidy"), bash("make clean", "Retry"), "ran later"),
        ("hidden", bash(hidden, ""), bash(hidden, ""), "cannot tell"),
    ];
    let mut records = Vec::new();
    for (session, tried, later, _) in &cases {
        records.extend([
            tool(session, "PreToolUse", "1", tried.0, &tried.1),
            blocking(session, "protect", "PreToolUse", Some("1"), "Protected"),
            tool(session, "PreToolUse", "2", later.0, &later.1),
            tool(session, "PostToolUse", "2", later.0, &later.1),
        ]);
    }
    collector.device("ana", "laptop").await.send(&records).await;
    collector.settle().await;

    for (session, .., expected) in cases {
        let page = collector.text(&format!("/blocks?q=session:{session}")).await;
        let row = words(between(&page, "<tbody>", "</tbody>"));
        assert!(row.contains(expected), "{session}: {row}");
    }
}

/// It starts two days ago, at 22:00 UTC, and its agent dies in the last call.
fn long_story() -> Vec<Value> {
    let session = "story";
    let by = |subagent: &str, mut record: Value| {
        record["body"]["agent_id"] = subagent.into();
        record
    };
    let plain = |name| event(session, name, json!({}));
    let agent = |name, task| tool(session, name, task, "Agent", &json!({"description": task}));
    let subagent = |name, id| by(id, event(session, name, json!({"agent_type": "Explore"})));
    let bash = |name, command| {
        let mut record = tool(session, name, command, "Bash", &json!({"command": command}));
        record["body"]["duration_ms"] = json!((name == "PostToolUse").then_some(2_000));
        record
    };
    let mut handed_back = agent("PostToolUse", "Check the sums");
    handed_back["body"]["tool_response"] = json!({"agentId": "sums"});
    let delegated =
        json!({"status": "delegated", "tool_use_id": "Read the docs", "delegate_id": "docs"});
    let asking = json!({"tool_name": "Bash", "tool_input": {"command": "make report"}});

    let records = [
        (0, event(session, "SessionStart", json!({"source": "startup"}))),
        (0, event(session, "InstructionsLoaded", json!({"load_reason": "session_start"}))),
        (1, event(session, "UserPromptSubmit", json!({"prompt": "Close the books"}))),
        (2, agent("PreToolUse", "Check the sums")),
        (3, agent("PreToolUse", "Read the docs")),
        (4, subagent("SubagentStart", "docs")),
        (4, record("status", "claude-code", session, delegated)),
        (5, subagent("SubagentStart", "sums")),
        (6, by("docs", bash("PreToolUse", "ls docs"))),
        (7, by("sums", bash("PreToolUse", "rm ledger"))),
        (7, blocking(session, "guard.sh", "PreToolUse", Some("rm ledger"), "Keep the ledger")),
        (8, by("docs", bash("PostToolUse", "ls docs"))),
        (9, subagent("SubagentStop", "sums")),
        (9, by("sums", blocking(session, "check.sh", "SubagentStop", None, "Add them again"))),
        (10, subagent("SubagentStop", "docs")),
        (11, handed_back),
        (11, agent("PostToolUse", "Read the docs")),
        (12, bash("PreToolUse", "make report")),
        (13, event(session, "PermissionRequest", asking)),
        (19, event(session, "Notification", json!({"notification_type": "permission_prompt"}))),
        (55, bash("PostToolUse", "make report")),
        (55, blocking(session, "lint.sh", "PostToolUse", Some("make report"), "Totals differ")),
        (56, plain("CwdChanged")),
        (58, plain("Stop")),
        (57, blocking(session, "done.sh", "Stop", None, "Run the tests")),
        (97, plain("Stop")),
        (157, event(session, "Notification", json!({"notification_type": "idle_prompt"}))),
        (97 + 10_800, bash("PreToolUse", "make publish")),
    ];
    let start_us = (clock::now_us() / DAY_US - 2) * DAY_US - 7_200 * SECOND_US;
    let date = |(second, mut record): (i64, Value)| {
        record["time_us"] = (start_us + second * SECOND_US).into();
        record
    };
    records.into_iter().map(date).collect()
}

async fn a_story_of_two_days_and_two_subagents_is_true(engine: Engine) {
    let collector = Collector::start(engine).await;
    let device = collector.device("ana", "laptop").await;
    device.send(&long_story()).await;
    collector.settle().await;

    let page = collector.text("/sessions/story").await;
    let story = words(between(&page, "<ol class=\"story\">", "</section>"));
    let mut rest = story.as_str();
    for told in [
        "Close the books",
        "Agent Check the sums",
        "Subagent: Check the sums · Explore",
        "Hook guard.sh blocked the call: Keep the ledger",
        "Hook check.sh sent the subagent back to work",
        "Agent Read the docs",
        "Subagent: Read the docs · Explore",
        "ls docs",
        "Asked the person, who answered after 40.0 s",
        "Hook lint.sh objected after the call ran: Totals differ",
        "Working folder changed",
        "Answer",
        "Hook done.sh sent the agent back to work",
        "Idle for 3 h",
        "make publish",
    ] {
        rest =
            rest.split_once(told).unwrap_or_else(|| panic!("no {told:?} in its place: {story}")).1;
    }
    assert_eq!(page.matches("class=\"day\"").count(), 2);
    assert!(!story.contains('_') && story.matches("Asked").count() == 1, "{story}");

    let shares = words(between(&page, "class=\"legend\">", "</div>"));
    for share in ["Waiting for a person 40.0 s", "Between turns 3 h Model and the rest 52.0 s"] {
        assert!(shares.contains(share), "{shares}");
    }

    for list in ["/sessions", "/sessions?q=state:silent", "/sessions/story"] {
        assert!(collector.text(list).await.contains("not heard from since"), "{list}");
    }
    let objections = words(&collector.text("/blocks/turns").await);
    assert!(objections.contains("Hook lint.sh objected after the call ran"), "{objections}");
    assert!(!objections.contains("Keep the ledger"));
    assert_eq!(collector.items("tool-calls", "is:objection").await[0]["outcome"], "succeeded");
}

#[tokio::test]
async fn recorded_stories_show_no_event_name_or_code() {
    let collector = Collector::start(Engine::Sqlite).await;
    let device = collector.device("ana", "laptop").await;

    for name in ["claude-guarded", "claude-interactive", "codex-guarded", "codex-code-mode"] {
        let recording = Recording::load(name);
        device.send(&recording.records()).await;
        collector.settle().await;

        let page = collector.text(&format!("/sessions/{}", recording.session_id)).await;
        let headings =
            page.split("<p><b>").skip(1).map(|rest| words(rest.split_once("</p>").unwrap().0));
        let headings: Vec<String> = headings.collect();
        assert!(headings.len() > 2, "{name}");
        for heading in headings {
            let is_plain = heading.chars().skip(1).all(|sign| !sign.is_uppercase() && sign != '_');
            assert!(is_plain, "{name}: {heading}");
        }
    }
}

#[tokio::test]
async fn a_subagent_keeps_its_label_on_the_next_page() {
    let collector = Collector::start(Engine::Sqlite).await;
    let mut records = vec![tool("s", "PreToolUse", "a", "Agent", &json!({"description": "Count"}))];
    for mut record in (0..250).flat_map(|number| call("s", &number.to_string(), "ls", None)) {
        record["body"]["agent_id"] = "counter".into();
        records.push(record);
    }
    collector.device("ana", "laptop").await.send(&records).await;
    collector.settle().await;

    let page = collector.text("/sessions/s?page=2").await;
    assert!(words(&page).contains("Subagent: Count · continued"));
    assert_eq!(page.matches("<ol").count(), page.matches("</ol>").count());
}

#[tokio::test]
#[ignore = "needs Chromium and npm packages; run tests/run"]
async fn a_story_reads_well_on_a_phone_in_chromium() {
    let collector = Collector::start(Engine::Sqlite).await;
    collector.device("ana", "laptop").await.send(&long_story()).await;
    collector.settle().await;
    run_script("story.test.js", &collector.url, &collector.admin_token, &[]).await;
}

#[tokio::test]
async fn a_question_reads_as_one() {
    let collector = Collector::start(Engine::Sqlite).await;
    let options = json!([{"label": "Red"}, {"label": "Blue"}]);
    let input = json!({"questions": [{"question": "Which colour?", "options": options}]});
    let device = collector.device("ana", "laptop").await;
    device.send(&[tool("s", "PreToolUse", "ask", "AskUserQuestion", &input)]).await;
    collector.settle().await;

    let story = words(&collector.text("/sessions/s").await);
    assert!(story.contains("Which colour? (Red / Blue)"), "{story}");
}

#[tokio::test]
async fn an_input_of_json_reads_as_words_and_a_pattern_as_it_was_typed() {
    let collector = Collector::start(Engine::Sqlite).await;
    let issue = json!({"team_name": "shop", "labels": ["bug", "urgent"]});
    let long = json!({"title": "Notes", "body": "word ".repeat(1_000)});
    let cases = [
        ("mcp__tracker__file", issue, "team name: shop, labels: bug, urgent"),
        ("mcp__wiki__write", long, "title: Notes, body: word word"),
        ("TodoWrite", json!({"todos": [{"content": "Test"}]}), "todos: (content: Test)"),
        ("Grep", json!({"pattern": "[[:digit:]]+"}), "[[:digit:]]+"),
    ];
    let records =
        cases.each_ref().map(|(name, input, _)| tool("s", "PreToolUse", name, name, input));
    collector.device("ana", "laptop").await.send(&records).await;
    collector.settle().await;

    for path in ["/sessions/s", "/calls"] {
        let page = words(&collector.text(path).await);
        for (.., expected) in &cases {
            assert!(page.contains(expected), "{path}, {expected}: {page}");
        }
    }
}

#[tokio::test]
async fn a_failed_turn_says_why_in_words() {
    let collector = Collector::start(Engine::Sqlite).await;
    let said = format!("API Error: 429 {}", json!({"error": {"message": "Slow down"}}));
    let failure = json!({"error": "rate_limit", "last_assistant_message": said});
    collector.device("ana", "laptop").await.send(&[event("s", "StopFailure", failure)]).await;
    collector.settle().await;

    let story = words(&collector.text("/sessions/s").await);
    assert!(story.contains("API Error: 429 Slow down"), "{story}");
}
