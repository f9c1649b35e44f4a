use serde_json::json;

use super::*;
use crate::dialects::Dialect;
use crate::dialects::claude_code::ClaudeCode;
use crate::dialects::codex::Codex;

const BOTH: [&dyn Dialect; 2] = [&ClaudeCode, &Codex];

fn run(agent: &dyn Dialect, event: &str, exit_code: i32, stdout: &str, stderr: &str) -> Answer {
    agent.answer(&Finished { event, exit_code: Some(exit_code), stdout, stderr })
}

fn decide(decision: &str) -> String {
    let fields = json!({
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": "why",
    });
    json!({ "hookSpecificOutput": fields }).to_string()
}

#[test]
fn each_agent_reads_the_same_output_by_its_own_rules() {
    use Verdict::{Allow, Ask, Block, Defer, Error, None};
    let older_block = r#"{"decision":"block","reason":"why"}"#;
    let halt = r#"{"continue":false,"stopReason":"why"}"#;
    let cases = [
        ("PreToolUse", 0, "", "", None, None),
        ("PreToolUse", 0, "plain text", "", None, None),
        ("PreToolUse", 0, &decide("deny"), "", Block, Block),
        ("PreToolUse", 0, &decide("allow"), "", Allow, Error),
        ("PreToolUse", 0, &decide("ask"), "", Ask, Error),
        ("PreToolUse", 0, &decide("defer"), "", Defer, Error),
        ("PreToolUse", 0, &decide("perhaps"), "", Error, Error),
        ("PreToolUse", 1, &decide("deny"), "", Block, Error),
        ("PreToolUse", 2, &decide("allow"), "why", Block, Block),
        ("PreToolUse", 2, "", "", Block, Error),
        ("PreToolUse", 127, "", "not found", Error, Error),
        ("PreToolUse", 0, "{broken}", "", Error, Error),
        ("PreToolUse", 0, &decide("deny").replace(r#""why""#, "null"), "", Error, Error),
        ("PreToolUse", 0, &decide("deny").replace("hookEventName", "other"), "", Error, Error),
        ("PreToolUse", 0, older_block, "", Block, Block),
        ("PreToolUse", 0, r#"{"decision":"approve"}"#, "", Allow, Error),
        ("PreToolUse", 0, halt, "", Block, Error),
        ("PermissionRequest", 2, "", "why", Error, Block),
        ("SessionStart", 2, "", "why", Error, Error),
        ("UserPromptSubmit", 0, halt, "", Block, Block),
        ("Stop", 0, older_block, "", Block, Block),
        ("Stop", 0, halt, "", None, None),
        ("Stop", 0, "plain text", "", None, Error),
    ];
    for (event, code, stdout, stderr, claude_code, codex) in cases {
        let verdicts = BOTH.map(|agent| run(agent, event, code, stdout, stderr).verdict);
        assert_eq!(verdicts, [claude_code, codex], "{event}, exit {code}, {stdout}");
    }
}

#[test]
fn a_reason_in_json_beats_stderr() {
    let answer = run(&ClaudeCode, "PreToolUse", 2, &decide("deny"), "noise");
    assert_eq!(answer.reason.as_deref(), Some("why"));
}

#[test]
fn an_updated_input_is_a_rewrite() {
    let fields = json!({
        "hookEventName": "PreToolUse",
        "permissionDecision": "allow",
        "updatedInput": {"command": "ls"},
    });
    let stdout = json!({ "hookSpecificOutput": fields }).to_string();
    for agent in BOTH {
        let answer = run(agent, "PreToolUse", 0, &stdout, "");
        assert_eq!((answer.verdict, answer.rewrites), (Verdict::Allow, true));
    }
}
