//! Which log records are kept, and what of them.

use hooktrail_core::capture::Capture;
use hooktrail_core::wire::Record;
use hooktrail_core::words::Agent;
use serde_json::{Value, json};

use super::decode::Log;
use crate::agents::name;
use crate::base::{clock, text};
use crate::log::Kind;

const KEPT_EVENTS: &[&str] =
    &["tool_decision", "tool_result", "hook_execution_complete", "permission_mode_changed"];

/// Attributes that hold a code or a number.
const KEPT_CODES: &[&str] = &[
    "decision",
    "source",
    "success",
    "duration_ms",
    "error_type",
    "permission_mode",
    "from_mode",
    "to_mode",
    "trigger",
    "hook_event",
    "hook_name",
    "hook_source",
    "num_hooks",
    "num_success",
    "num_blocking",
    "num_non_blocking_error",
    "num_cancelled",
    "total_duration_ms",
];

/// The record's body has the shape of a hook event, so that the capture policy applies to it.
pub(super) fn keep(log: &Log, capture: &Capture) -> Option<Record> {
    let get = |key: &str| log.attributes.get(key);
    let text = |key: &str| get(key)?.as_str();
    let event = text("event.name")?;
    let (agent, event, session_id) = match event.strip_prefix("codex.") {
        Some(event) => (Agent::Codex, event, get("conversation.id")),
        None => (Agent::ClaudeCode, event.trim_start_matches("claude_code."), get("session.id")),
    };
    let tool = match (agent, text("tool_name")) {
        _ if !KEPT_EVENTS.contains(&event) => return None,
        // A script and the polling of a command are no calls to hooks; the calls in them are.
        (Agent::Codex, Some("exec" | "wait" | "write_stdin")) => return None,
        (Agent::Codex, Some("exec_command" | "shell" | "shell_command")) => Some("Bash"),
        (_, tool) => tool,
    };
    let mut body = json!({
        "hook_event_name": if event == "tool_result" { "PostToolUse" } else { "PreToolUse" },
        "tool_name": tool,
        "tool_use_id": get("tool_use_id").or(get("call_id")),
        "tool_input": input(text("tool_input").or(text("arguments")).or(text("tool_parameters"))),
        "tool_response": text("output").or(text("error")),
    });
    body.as_object_mut()?.retain(|_, value| !value.is_null());
    let (mut body, redactions) = capture.event(body).into_parts();
    let fields = body.as_object_mut()?;
    fields.shift_remove("hook_event_name");
    fields.insert("otlp_event".to_owned(), event.into());
    for (key, code) in KEPT_CODES.iter().filter_map(|key| Some((*key, get(key)?))) {
        let kept = match code {
            Value::String(code) if is_code(code) => text::name(&capture.text(code)).into(),
            Value::Number(_) | Value::Bool(_) => code.clone(),
            _ => continue,
        };
        fields.insert(key.to_owned(), kept);
    }
    let stated_us = text("event.timestamp").and_then(clock::parse_rfc3339);
    let time_us = stated_us.or(log.time_us).unwrap_or_else(clock::now_us);
    Some(Record {
        agent_version: log.resource.get("service.version").and_then(name),
        session_id: session_id.and_then(name),
        redactions,
        ..crate::log::own_record(Kind::Otlp, time_us, agent.as_str(), body)
    })
}

/// Codes are kept at every level, so a sentence in their place is not.
fn is_code(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-:.|*".contains(&byte))
}

/// Arguments come as JSON in a string, or as a patch. A command goes under the key that hooks use.
fn input(arguments: Option<&str>) -> Option<Value> {
    let Ok(Value::Object(mut fields)) = hooktrail_core::capture::parse(arguments?.as_bytes())
    else {
        return Some(json!({"command": arguments}));
    };
    if let Some(command) = fields.shift_remove("cmd").or(fields.shift_remove("full_command")) {
        fields.insert("command".to_owned(), command);
    }
    Some(fields.into())
}

/// The user and host that the sender says it has.
pub(super) fn claims(log: &Log) -> (Option<String>, Option<String>) {
    let get = |key: &str| log.attributes.get(key).or(log.resource.get(key)).and_then(name);
    (get("user.email").or_else(|| get("user.name")), get("host.name"))
}
