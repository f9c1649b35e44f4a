//! Which prompts only waste time.

use hooktrail::base::clock::{self, HOUR_US, SECOND_US};
use hooktrail_tests::{Collector, Engine, event, eventually, on_both_engines, record};
use serde_json::{Value, json};

use super::{answer, expire_content_of};

on_both_engines!(prompts_are_ranked_and_each_rule_is_checked);

#[derive(Clone, Copy)]
enum Answer {
    /// After so many seconds.
    Approves(i64),
    Refuses(i64),
    /// Nothing tells when.
    Untimed,
}
use Answer::{Approves, Refuses, Untimed};

/// A session of its own, an hour ago, in which a person is asked about a command.
fn prompt(command: &str, answer: Answer) -> Vec<Value> {
    let session = hex::encode(hooktrail::base::random::bytes::<8>());
    let asked = json!({"tool_name": "Bash", "tool_input": {"command": command}});
    let mut call = asked.clone();
    call["tool_use_id"] = "call".into();
    let before = event(&session, "PreToolUse", call.clone());

    let (seconds, end) = match answer {
        Untimed => (500, event(&session, "PostToolUse", call)),
        Approves(seconds) => {
            call["duration_ms"] = 100_000.into();
            (seconds + 100, event(&session, "PostToolUse", call))
        }
        Refuses(seconds) => {
            let result = json!({"content": [{"type": "tool_result", "tool_use_id": "call"}]});
            let row = json!({"type": "user", "message": result, "toolDenialByPerson": true});
            (seconds, record("transcript", "claude-code", &session, row))
        }
    };

    let start_us = clock::now_us() - HOUR_US;
    let records = [(-1, before), (0, event(&session, "PermissionRequest", asked)), (seconds, end)];
    let dated = records.map(|(seconds, mut record)| {
        record["time_us"] = (start_us + seconds * SECOND_US).into();
        record
    });
    dated.into()
}

async fn ranking(collector: &Collector, filter: &str) -> Value {
    eventually("every record to be analysed", async || {
        let report = answer(collector, "permission-prompts", &[("q", filter)]).await;
        Some(report).filter(|report| report["checked"]["complete"] == true)
    })
    .await
}

fn lines(report: &Value) -> Vec<String> {
    let line = |group: &Value| {
        let rule = group["rule"]["text"].as_str().or(group["no_rule"]["code"].as_str()).unwrap();
        let [label, advice] = ["label", "advice"].map(|key| group[key].as_str().unwrap());
        format!("{label}: {} in {} ms, {advice}, {rule}", group["prompts"], group["lost_ms"])
    };
    report["items"].as_array().unwrap().iter().map(line).collect()
}

async fn prompts_are_ranked_and_each_rule_is_checked(engine: Engine) {
    let collector = Collector::start(engine).await;
    assert!(collector.text("/permission-prompts").await.contains("Nobody was asked"));

    let ana = [
        prompt("npm test", Approves(60)),
        prompt("cd web && npm test -- cart | tail -5", Approves(30)),
        prompt("npm test", Approves(1)),
        prompt("npm test", Untimed),
        prompt("npm test && npm run lint", Approves(4)),
        prompt("git push origin one", Approves(20)),
        prompt("git push origin two", Approves(20)),
        prompt("make docs", Approves(9)),
        prompt("python3 -", Approves(8)),
        prompt("shipit", Untimed)[..2].to_vec(),
        prompt("echo '<script>' | sh", Approves(1)),
    ];
    collector.device("ana", "laptop").await.send(&ana.concat()).await;
    let bo = [
        prompt("git push origin main --force", Refuses(7)),
        prompt("make docs && shipit", Refuses(2)),
    ];
    collector.device("bo", "desk").await.send(&bo.concat()).await;

    let report = ranking(&collector, "user:ana").await;
    assert_eq!(
        lines(&report),
        [
            "npm test: 4 in 91000 ms, wastes-time, Bash(npm test *)",
            "git push: 2 in 40000 ms, worth-asking, Bash(git push origin *)",
            "make docs: 1 in 9000 ms, check-first, Bash(make docs)",
            "python3 -: 1 in 8000 ms, no-rule, too-broad",
            "npm run lint + npm test: 1 in 4000 ms, check-first, Bash(npm run lint), Bash(npm test)",
            "sh: 1 in 1000 ms, no-rule, too-broad",
            "shipit: 1 in 0 ms, no-rule, none-approved",
        ]
    );
    let totals =
        json!({"prompts": 11, "lost_ms": 153_000, "untimed": 2, "refused": 0, "rubber_stamps": 2});
    assert_eq!(report["totals"], totals);

    let [tests, push, docs] = [0, 1, 2].map(|place| &report["items"][place]["rule"]);
    assert_eq!(tests["paste"], r#"{"permissions": {"allow": ["Bash(npm test *)"]}}"#);
    assert_eq!(tests["saves"], json!({"prompts": 4, "time_ms": 91_000, "cannot_tell": 0}));
    assert_eq!(
        collector.items("tool-calls", r#"is:asked would_allow:"Bash(npm test *)""#).await.len(),
        4
    );

    // The rule is tried on Bo's calls too, though the ranking is of Ana's.
    let passes = &push["also_passes"];
    assert_eq!([&passes["passed"], &passes["refused"], &passes["flagged"]], [1, 1, 1]);
    assert_eq!(passes["calls"][0]["summary"], "git push origin main --force");
    assert_eq!(docs["also_passes"]["calls"][0]["passage"], "in-part");

    let page = collector.text("/permission-prompts").await;
    assert!(
        page.contains(&format!("/calls/{}", passes["calls"][0]["id"]))
            && !page.contains("<script>'")
    );

    // What can no longer be read is not shown, and takes every all-clear away.
    expire_content_of(&collector, "bo").await;
    let report = ranking(&collector, "").await;
    assert!(
        lines(&report).contains(&"Bash: 2 in 9000 ms, worth-asking, unread".to_owned()),
        "{report}"
    );
    assert!(!report.to_string().contains("--force"));
    let check = &report["items"][0]["rule"]["also_passes"];
    assert_eq!([&check["clear"], &check["cannot_tell"]], [&json!(false), &json!(2)]);

    let second = answer(&collector, "permission-prompts", &[("limit", "1"), ("cursor", "1")]).await;
    assert_eq!([&second["items"][0]["label"], &second["next_cursor"]], ["git push", "2"]);
}
