//! The fields of Claude Code's transcript that may leave the machine: decisions and hooks' runs.
//! Prompts, file contents and ordinary tool output never do.

use serde_json::{Value, json};

use crate::dialects::values::{pick, texts};
use crate::hook_name;
use crate::text::strip_bom;

const OF_EVERY_ROW: &[&str] =
    &["type", "subtype", "uuid", "timestamp", "version", "agentId", "promptId"];

const DENIAL_MARKS: &[&str] = &["toolDenialKind", "toolDenialByPerson", "toolDenialBeforeRun"];

const OF_TOOL_RESULT: &[&str] =
    &["permissionDecision", "toolCallEnded", "toolRefusal", "toolResultFileRefusal"];

const OF_HOOK_RUN: &[&str] = &[
    "type",
    "hookName",
    "hookEvent",
    "toolUseID",
    "command",
    "exitCode",
    "durationMs",
    "timedOut",
    "timeoutMs",
    "blockingError",
    "decision",
    "message",
    "stderr",
];

const OF_STOP_SUMMARY: &[&str] =
    &["hookErrors", "failedHookErrorIndexes", "preventedContinuation", "stopReason", "toolUseID"];

pub fn allowed_fields(row: &Value) -> Option<Value> {
    let own = match row["type"].as_str()? {
        "user" => subagent_feedback(row).or_else(|| tool_results(row)),
        "attachment" => hook_run(&row["attachment"]),
        "system" => system_notice(row),
        _ => None,
    };
    let mut allowed = pick(row, OF_EVERY_ROW);
    allowed.as_object_mut()?.append(own?.as_object_mut()?);
    Some(allowed)
}

pub fn is_denial(row: &Value) -> bool {
    row["permissionDecision"]["decision"] == "reject"
        || DENIAL_MARKS.iter().any(|mark| !matches!(row[mark], Value::Null | Value::Bool(false)))
}

fn tool_results(row: &Value) -> Option<Value> {
    let denied = is_denial(row);
    let blocks = row["message"]["content"].as_array()?.iter();
    let results = blocks.filter(|block| block["type"] == "tool_result").map(|block| {
        let mut result = pick(block, &["type", "tool_use_id", "is_error"]);
        let text = texts(&block["content"]).join("\n");
        if denied || (block["is_error"] == true && text.starts_with("<tool_use_error>")) {
            result["content"] = text.into();
        }
        result
    });
    let results: Vec<Value> = results.collect();
    if results.is_empty() {
        return None;
    }
    let mut allowed = pick(row, &[OF_TOOL_RESULT, DENIAL_MARKS].concat());
    if let Some(executed) = row.get("executedInput") {
        allowed["executedInput"] = pick(executed, &["sources"]);
    }
    allowed["message"] = json!({"content": results});
    Some(allowed)
}

/// What a hook said when it sent a subagent back, which has no summary of its Stop hooks.
fn subagent_feedback(row: &Value) -> Option<Value> {
    let feedback = &row["hookFeedback"];
    let stops = feedback["event"].as_str()?.ends_with("Stop") && row["agentId"].is_string();
    let text = row["message"]["content"].as_str().filter(|_| stops)?.split_once('\n')?.1;
    Some(json!({"hookFeedback": pick(feedback, &["event"]), "hookErrors": [text]}))
}

fn hook_run(attachment: &Value) -> Option<Value> {
    let kind = attachment["type"].as_str()?.strip_prefix("hook_")?;
    if matches!(kind, "additional_context" | "system_message") {
        return None;
    }
    let mut allowed = pick(attachment, OF_HOOK_RUN);
    // Plain output is context for the model, and can hold anything. JSON holds the verdict.
    let stdout = attachment["stdout"].as_str().unwrap_or_default();
    if strip_bom(stdout.trim_start()).trim_start().starts_with('{') {
        allowed["stdout"] = stdout.into();
    }
    Some(json!({"attachment": allowed}))
}

/// Each hook comes with its prompt, if it has one, and then mostly has that for its command too.
fn stop_summary(row: &Value) -> Value {
    let without_prompt = |hook: &Value| {
        let mut allowed = pick(hook, &["command", "durationMs"]);
        if let Some(prompt) = hook["promptText"].as_str().filter(|text| hook["command"] == *text) {
            allowed["command"] = hook_name::of_prose(prompt).into();
        }
        allowed
    };

    let mut allowed = pick(row, OF_STOP_SUMMARY);
    if let Some(hooks) = row["hookInfos"].as_array() {
        allowed["hookInfos"] = hooks.iter().map(without_prompt).collect();
    }
    allowed
}

fn system_notice(row: &Value) -> Option<Value> {
    match row["subtype"].as_str() {
        Some("stop_hook_summary") => Some(stop_summary(row)),
        Some("turn_duration") => Some(pick(row, &["durationMs"])),
        _ => {
            let ending = row.get("promptSubmitEnding")?;
            let notice =
                row["content"].as_str().and_then(|text| text.split("Original prompt:").next());
            Some(
                json!({"promptSubmitEnding": ending, "content": notice.unwrap_or_default().trim_end()}),
            )
        }
    }
}
