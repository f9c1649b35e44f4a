//! Copilot CLI's transcript: a row when a call starts, one if a person is asked, and one at its end.
//! A subagent's rows are among the session's.

use serde_json::{Value, json};

use super::{Copilot, names};
use crate::dialects::call_row::{self, CallRow};
use crate::dialects::tools::mcp_name;
use crate::dialects::values::{milliseconds, name};
use crate::dialects::{DecidedBy, Decision, Ending, Reading, RunFacts, handlers};
use crate::words::Verdict;
use crate::{hook_name, launcher};

pub fn select(row: &Value) -> Option<Value> {
    let data = &row["data"];
    let told = match row["type"].as_str()? {
        "tool.execution_start" => {
            CallRow { tool: tool_name(data), input: data.get("arguments"), ..CallRow::default() }
        }
        "permission.requested" => CallRow {
            id: data["permissionRequest"]["toolCallId"].as_str(),
            asks: true,
            ..CallRow::default()
        },
        "subagent.started" => CallRow { delegate: row["agentId"].as_str(), ..CallRow::default() },
        "permission.completed" => CallRow { decision: Some(decision(data)?), ..CallRow::default() },
        "tool.execution_complete" => ending(data),
        "abort" if row["agentId"].is_null() => return Some(call_row::interruption(row)),
        "hook.end" => return timed_out_guard(row),
        _ => return None,
    };

    // The row of a subagent's start is marked as its own, though the call is its parent's.
    let subagent = row["agentId"].as_str().filter(|_| told.delegate.is_none());
    let timestamp = row["timestamp"].as_str();
    let id = Some(told.id.or(data["toolCallId"].as_str())?);
    Some(CallRow { id, timestamp, subagent, ..told }.into_part(&Copilot))
}

pub fn read(part: &Value, reading: &mut Reading) {
    if part["verdict"] != Verdict::Timeout.as_str() {
        return call_row::read(part, reading);
    }

    reading.facts.event = name(&part["hook_event_name"]);
    reading.facts.firing = name(&part["request_id"]);
    let run = RunFacts {
        duration_us: milliseconds(&part["duration_ms"]),
        ..RunFacts::new(part["command"].as_str().map(hook_name::from_command), Verdict::Timeout)
    };
    reading.add_run(run, None);
}

pub fn tool_name(data: &Value) -> Option<String> {
    match data["mcpServerName"].as_str().zip(data["mcpToolName"].as_str()) {
        Some((server, tool)) => Some(mcp_name(server, tool)),
        None => Some(names::tool(data["toolName"].as_str()?, &data["arguments"]).to_owned()),
    }
}

/// Where nobody was there to ask, the call's last row says who had wanted to.
fn decision(data: &Value) -> Option<Decision> {
    // The person has pressed Escape.
    if data["result"]["kind"] == "cancelled" && data["result"]["reason"] == "Session aborted" {
        return Decision::refused(DecidedBy::User);
    }

    let by = match data["decisionSource"].as_str()? {
        "human_response" => DecidedBy::User,
        "assisted_approval" => DecidedBy::Classifier,
        "host_policy" | "authorization_carry_forward" => DecidedBy::Rule,
        _ => return None,
    };
    match data["result"]["kind"].as_str()?.split('-').next()? {
        "approved" => Decision::allowed(by),
        "denied" => Decision::refused(by),
        _ => None,
    }
}

pub fn ending(data: &Value) -> CallRow<'_> {
    let error = &data["error"];
    let exit_code = data["shellExecution"]["exitCode"].as_i64();

    match (error["code"].as_str(), exit_code) {
        (Some("denied" | "rejected"), _) => refusal(error["message"].as_str().unwrap_or_default()),
        (_, Some(code)) => CallRow::exited(code),
        // A command that goes on in the background has no exit code yet.
        _ if data["toolTelemetry"]["properties"]["executionMode"].is_string() => {
            CallRow::ended(Ending::Ran)
        }
        _ if data["success"] == true => CallRow::ended(Ending::Succeeded),
        _ => CallRow::ended(Ending::Invalid),
    }
}

fn refusal(message: &str) -> CallRow<'_> {
    if let Some(rest) = message.strip_prefix("Denied by preToolUse hook") {
        return match rest.strip_prefix(" (unable to ask user for confirmation): ") {
            Some(reason) => {
                CallRow { verdict: Some(Verdict::Ask), ..CallRow::refused(DecidedBy::Hook, reason) }
            }
            None => CallRow::blocked_by_hook(rest.strip_prefix(": ").unwrap_or(message)),
        };
    }

    let starts = |leads: &[&str]| leads.iter().any(|lead| message.starts_with(lead));
    let by = match () {
        _ if starts(&["Permission denied by a PermissionRequest", "Permission denied by hook"]) => {
            DecidedBy::Hook
        }
        _ if starts(&["Permission denied because the assisted approval"]) => DecidedBy::Classifier,
        _ if starts(&["Permission denied", "Permission to run this tool"]) => DecidedBy::Rule,
        // What follows is the person's feedback, which is a prompt.
        _ if starts(&["The user rejected"]) => {
            return CallRow::refused(DecidedBy::User, "The user rejected this tool call");
        }
        _ => DecidedBy::Unknown,
    };
    CallRow::refused(by, message)
}

/// A guard that timed out has failed open. One that is wrapped reports that by itself.
fn timed_out_guard(row: &Value) -> Option<Value> {
    let data = &row["data"];
    let message = data["error"]["message"].as_str().filter(|_| data["hookType"] == "preToolUse")?;
    let rest = message.strip_prefix("HookTimeoutError: Hook command timed out after ")?;
    let (seconds, command) = rest.split_once(" seconds: ")?;
    if launcher::is_at_start_of(command) || handlers::runs_shim(command) {
        return None;
    }

    Some(json!({
        "timestamp": row["timestamp"].as_str(),
        "hook_event_name": "PreToolUse",
        "request_id": data["hookInvocationId"].as_str()?,
        "command": command,
        "verdict": Verdict::Timeout,
        "duration_ms": seconds.parse::<f64>().ok()? * 1_000.0,
    }))
}
