//! The right answer for each call of the rig's scripts, whether replayed or run for real.

use serde_json::Value;

/// The end of its summary, its outcome, who decided, and the start of the reason.
pub type Answer = (&'static str, &'static str, &'static str, Option<&'static str>);

pub const CLAUDE_GUARDED: &[Answer] = &[
    ("echo case-plain", "succeeded", "rule", None),
    ("echo case-json-deny", "blocked", "hook", Some("Destructive command")),
    ("echo case-exit-two", "blocked", "hook", Some("Force pushes are not allowed")),
    ("echo case-ask", "blocked", "hook", Some("Needs a second look")),
    ("echo case-allow", "succeeded", "hook", Some("Known to be safe")),
    ("echo rewritten", "succeeded", "hook", Some("Made it a dry run")),
    ("echo case-crash", "succeeded", "rule", None),
    ("echo case-hang", "succeeded", "rule", None),
    ("echo case-slow", "succeeded", "rule", None),
    ("git push case-rule-deny", "blocked", "rule", Some("Permission to use Bash")),
    ("touch case-unapproved", "blocked", "rule", Some("touch in ")),
    ("ls case-tool-fails", "failed", "rule", None),
    ("/notes.txt", "succeeded", "rule", None),
    ("/notes.txt", "succeeded", "rule", None),
    ("/notes.txt", "succeeded", "rule", None),
    ("/.env", "blocked", "rule", Some("File is in a directory that is denied")),
    ("Look around", "succeeded", "rule", None),
    ("echo case-json-deny in-subagent", "blocked", "hook", Some("Destructive command")),
];

pub const CLAUDE_PROTOCOL: &[Answer] = &[
    ("case-older-block", "blocked", "hook", Some("Blocked the old way")),
    ("case-older-approve", "succeeded", "hook", Some("Approved the old way")),
    ("case-json-exit-one", "blocked", "hook", Some("Denied with exit 1")),
    ("case-broken-json", "succeeded", "rule", None),
    ("case-off-schema", "succeeded", "rule", None),
    ("case-null-reason", "succeeded", "rule", None),
    ("case-tagged", "blocked", "hook", Some("[SEC-101]: No network")),
    ("case-silent-two", "blocked", "hook", Some("No stderr output")),
    ("case-fail-closed", "blocked", "hook", Some("")),
    ("case-permission-allow", "succeeded", "hook", None),
    ("case-permission-deny", "blocked", "hook", Some("Not on this branch")),
    ("echo rewritten", "succeeded", "hook", None),
    ("case-feedback", "succeeded", "rule", None),
    ("case-lookalike' && false", "failed", "rule", None),
    ("case-parallel-one", "succeeded", "rule", None),
    ("case-parallel-deny", "blocked", "hook", Some("One of three")),
    ("case-parallel-fails", "failed", "rule", None),
    // `continue: false` halts the agent only after the call has run.
    ("case-halt", "succeeded", "rule", None),
];

/// Without telemetry, nothing says who allowed a call.
pub const CODEX_GUARDED: &[Answer] = &[
    ("echo case-plain", "succeeded", "unknown", None),
    ("echo case-json-deny", "blocked", "hook", Some("Destructive command")),
    ("echo case-exit-two", "blocked", "hook", Some("Force pushes are not allowed")),
    ("echo rewritten", "succeeded", "unknown", Some("")),
    ("echo case-crash", "succeeded", "unknown", None),
    ("echo case-hang", "succeeded", "unknown", None),
    ("echo case-slow", "succeeded", "unknown", None),
    ("git push case-rule-deny", "blocked", "rule", Some("Pushes go through review")),
    ("ls case-tool-fails", "failed", "unknown", None),
    ("notes.txt", "succeeded", "unknown", None),
];

/// Neither this agent nor the next says who allowed a call, unless it was a person.
pub const GEMINI_GUARDED: &[Answer] = &[
    ("echo case-plain", "succeeded", "unknown", None),
    ("echo case-json-deny", "blocked", "hook", Some("Destructive command")),
    ("echo case-exit-two", "blocked", "hook", Some("Force pushes are not allowed")),
    ("echo rewritten", "succeeded", "unknown", None),
    ("echo case-exit-one", "succeeded", "unknown", None),
    ("echo case-crash", "blocked", "hook", Some("jq: command not found")),
    ("echo case-hang", "succeeded", "unknown", None),
    ("echo case-slow", "succeeded", "unknown", None),
    ("git push case-rule-deny", "blocked", "rule", Some("Tool execution denied by policy")),
    ("ls case-tool-fails", "failed", "unknown", None),
    ("echo case-twice", "succeeded", "unknown", None),
    ("echo case-twice", "succeeded", "unknown", None),
    ("/notes.txt", "succeeded", "unknown", None),
    ("/notes.txt", "succeeded", "unknown", None),
    ("/notes.txt", "succeeded", "unknown", None),
];

pub const COPILOT_GUARDED: &[Answer] = &[
    ("echo case-plain", "succeeded", "unknown", None),
    ("echo case-json-deny", "blocked", "hook", Some("Destructive command")),
    ("echo case-exit-two", "blocked", "hook", Some("Force pushes are not allowed")),
    ("echo rewritten", "succeeded", "hook", None),
    ("echo case-exit-one", "blocked", "hook", Some("could not read the policy")),
    ("echo case-crash", "blocked", "hook", Some("jq: command not found")),
    ("echo case-hang", "succeeded", "unknown", None),
    ("echo case-slow", "succeeded", "unknown", None),
    ("git push case-rule-deny", "blocked", "rule", Some("Permission to run this tool was denied")),
    ("ls case-tool-fails", "failed", "unknown", None),
    ("echo case-twice", "succeeded", "unknown", None),
    ("echo case-twice", "succeeded", "unknown", None),
    ("/notes.txt", "succeeded", "unknown", None),
    ("/notes.txt", "succeeded", "unknown", None),
    ("/notes.txt", "succeeded", "unknown", None),
];

/// The same answers, but that no evidence tells what became of these calls.
pub fn but_unknown(answers: &[Answer], summaries: &[&str]) -> Vec<Answer> {
    let blank = |answer: &Answer| {
        let unknown = summaries.iter().any(|summary| answer.0.ends_with(summary));
        if unknown { (answer.0, "unknown", "unknown", None) } else { *answer }
    };
    answers.iter().map(blank).collect()
}

/// Each answer has its own call, and there is no other call. A reason of `""` may be anything.
#[track_caller]
pub fn assert_calls(calls: &[Value], answers: &[Answer]) {
    let mut left: Vec<&Value> = calls.iter().collect();
    for (summary, outcome, decided_by, reason) in answers {
        let place = left.iter().position(|call| has_summary(call, summary));
        let call = left.remove(place.unwrap_or_else(|| panic!("no call {summary} in {left:#?}")));
        let reason_fits = match (reason, call["reason"].as_str()) {
            (Some(""), _) | (None, None) => true,
            (Some(start), Some(found)) => found.starts_with(start),
            _ => false,
        };
        let right = call["outcome"] == *outcome
            && call["decided_by"] == *decided_by
            && call["rewritten"] == summary.ends_with("rewritten")
            && reason_fits;
        assert!(right, "expected {outcome} by {decided_by}, {reason:?}; found {call:#}");
    }
    assert!(left.is_empty(), "calls that were never made: {left:#?}");
}

#[track_caller]
pub fn call<'a>(calls: &'a [Value], summary: &str) -> &'a Value {
    let found = calls.iter().find(|call| has_summary(call, summary));
    found.unwrap_or_else(|| panic!("no call {summary} in {calls:#?}"))
}

/// `hook event verdict` of each run but the shim's own, sorted.
pub fn verdicts<'a>(runs: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    let words = |run: &Value| {
        ["hook", "event", "verdict"].map(|key| run[key].as_str().unwrap_or("-").to_owned())
    };
    let runs = runs.into_iter().filter(|run| run["hook"] != hooktrail_core::hook_name::OWN_HOOK);
    let mut verdicts: Vec<String> = runs.map(|run| words(run).join(" ")).collect();
    verdicts.sort();
    verdicts
}

fn has_summary(call: &Value, end: &str) -> bool {
    call["summary"].as_str().is_some_and(|summary| summary.ends_with(end))
}
