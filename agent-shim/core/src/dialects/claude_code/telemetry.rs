//! Claude Code's OpenTelemetry logs.

use serde_json::Value;

use super::usage;
use crate::dialects::telemetry::Call;
use crate::dialects::values::{flag, milliseconds, name};
use crate::dialects::{Attributes, DecidedBy, Decision, Ending, Phase, Reading, Telemetry};

/// Attributes that hold a code or a number.
#[rustfmt::skip]
const CODES: &[&str] = &[
    "decision", "source", "success", "duration_ms", "error_type", "permission_mode", "from_mode",
    "to_mode", "trigger", "hook_event", "hook_name", "hook_source", "num_hooks", "num_success",
    "num_blocking", "num_non_blocking_error", "num_cancelled", "total_duration_ms",
];

pub fn select(attributes: &Attributes) -> Option<Telemetry<'_>> {
    let text = |key: &str| attributes.get(key)?.as_str();
    let event = text("event.name")?.trim_start_matches("claude_code.");
    let phase = match event {
        "tool_result" => Phase::AfterTool,
        "tool_decision" | "hook_execution_complete" | "permission_mode_changed" => {
            Phase::BeforeTool
        }
        usage::EVENT => return Some(usage::select(attributes)),
        _ => return None,
    };

    let call = Call {
        tool: text("tool_name"),
        id: attributes.get("tool_use_id"),
        arguments: text("tool_input").or(text("tool_parameters")),
        result: text("output").or(text("error")),
    };
    let session_id = attributes.get("session.id");
    Some(Telemetry { event, phase, session_id, call: call.into_fields(), codes: CODES })
}

pub fn read(body: &Value, reading: &mut Reading) {
    reading.set_call(body);

    let facts = &mut reading.facts;
    facts.event = name(&body["otlp_event"]);
    facts.mode = name(&body["permission_mode"]).or_else(|| name(&body["to_mode"]));
    match body["otlp_event"].as_str().unwrap_or_default() {
        "tool_decision" => {
            let by = match body["source"].as_str().unwrap_or_default() {
                "config" => DecidedBy::Rule,
                "hook" => DecidedBy::Hook,
                "user_temporary" | "user_reject" | "user_abort" => DecidedBy::User,
                // `user_permanent` is also what a rule in the user's own settings reports.
                _ => DecidedBy::Unknown,
            };
            facts.decision = match body["decision"].as_str() {
                Some("accept") => Decision::allowed(by),
                Some("reject") => Decision::refused(by),
                _ => None,
            };
        }
        "tool_result" => {
            facts.duration_us = milliseconds(&body["duration_ms"]);
            facts.ending = Some(match flag(&body["success"]) {
                Some(true) => Ending::Succeeded,
                Some(false) => Ending::Failed,
                None => Ending::Ran,
            });
        }
        usage::EVENT => usage::read(body, reading),
        "hook_execution_complete" => {
            facts.code = name(&body["hook_event"]);
            facts.duration_us = milliseconds(&body["total_duration_ms"]);
        }
        _ => {}
    }
}
