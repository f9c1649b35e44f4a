//! Codex reads JSON only after exit 0, and counts whatever it does not support as a failed run,
//! after which the action goes ahead.

use serde_json::Value;

use crate::dialects::{Answer, Finished};
use crate::words::Verdict;

const CAN_BLOCK: &[&str] =
    &["UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "Stop", "SubagentStop"];

const KNOWN_KEYS: &[&str] = &[
    "continue",
    "stopReason",
    "suppressOutput",
    "systemMessage",
    "decision",
    "reason",
    "hookSpecificOutput",
];

pub fn of(run: &Finished) -> Answer {
    match run.exit_code {
        Some(0) => read_stdout(run.event, run.stdout.trim()),
        Some(2) if CAN_BLOCK.contains(&run.event) => block(Some(run.stderr)),
        _ => Answer::error(run.stderr),
    }
}

fn block(reason: Option<&str>) -> Answer {
    match Answer::new(Verdict::Block, reason) {
        Answer { reason: None, .. } => Answer::error("Codex ignores a block that gives no reason"),
        answer => answer,
    }
}

fn read_stdout(event: &str, stdout: &str) -> Answer {
    let needs_json = matches!(event, "Stop" | "SubagentStop" | "Interrupt");
    if stdout.is_empty() || !(needs_json || stdout.starts_with(['{', '['])) {
        return Answer::none();
    }
    let Ok(Value::Object(fields)) = serde_json::from_str(stdout) else {
        return Answer::error("the hook's output is not a valid JSON object");
    };
    if fields.keys().any(|key| !KNOWN_KEYS.contains(&key.as_str())) {
        return Answer::error("the hook's output has a key that Codex does not know");
    }
    let output = Value::Object(fields);
    match event {
        "PreToolUse" => before_tool(&output),
        "PermissionRequest" => match Answer::to_permission_request(&output) {
            Answer { rewrites: true, .. } => Answer::error("Codex takes no updatedInput here"),
            answer => answer,
        },
        _ if output["continue"] == false => Answer::halt(event, &output),
        _ if output["decision"] == "block" && CAN_BLOCK.contains(&event) => {
            block(output["reason"].as_str())
        }
        _ => Answer::none(),
    }
}

fn before_tool(output: &Value) -> Answer {
    let specific = &output["hookSpecificOutput"];
    let reason = specific["permissionDecisionReason"].as_str();
    let unsupported = || Answer::error("Codex does not support this answer to PreToolUse");
    if output["continue"] == false
        || output["suppressOutput"] == true
        || !output["stopReason"].is_null()
    {
        return unsupported();
    }
    if !specific.is_null() && specific["hookEventName"].is_null() {
        return Answer::error("hookSpecificOutput has no hookEventName");
    }
    let rewrites = !specific["updatedInput"].is_null();
    match (specific["permissionDecision"].as_str(), output["decision"].as_str()) {
        (Some("deny"), _) => block(reason),
        (Some("allow"), _) if rewrites => {
            Answer { rewrites, ..Answer::new(Verdict::Allow, reason) }
        }
        (None, Some("block")) => block(output["reason"].as_str()),
        (None, None) if !rewrites => Answer::none(),
        _ => unsupported(),
    }
}
