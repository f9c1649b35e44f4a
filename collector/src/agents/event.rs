//! Hook events, whose shape the agents mostly share.

use hooktrail_core::wire::Record;
use hooktrail_core::words::Agent;
use serde_json::Value;

use super::{Reading, codex, count, milliseconds, name};
use crate::base::text;
use crate::log::{DecidedBy, Decision, Ending, Kind, Signal, own_record};

const MAX_LAST_MESSAGE_BYTES: usize = 2_000;
/// The most calls taken out of one PostToolBatch event.
const MAX_LISTED_CALLS: usize = 256;

const ASKING_TOOLS: &[&str] = &["AskUserQuestion", "ExitPlanMode", "request_user_input"];
const ASKING_NOTIFICATIONS: &[&str] =
    &["permission_prompt", "elicitation_dialog", "elicitation_url_dialog", "agent_needs_input"];

pub(super) fn read(body: &Value, agent: Option<Agent>, reading: &mut Reading) {
    let event = name(&body["hook_event_name"]);
    let facts = &mut reading.facts;
    facts.tool = name(&body["tool_name"]);
    facts.mode = name(&body["permission_mode"]);
    facts.call = name(&body["tool_use_id"]);
    facts.subagent = name(&body["agent_id"]);
    if facts.tool.is_some() {
        reading.set_input(body);
    }
    // Cursor spells the same events with a small first letter.
    let folded = event.as_deref().unwrap_or_default().to_ascii_lowercase();
    read_call(&folded, body, agent, reading);
    read_session(&folded, body, reading);
    if reading.facts.signal.is_some() {
        reading.facts.model = name(&body["model"]);
    }
    reading.facts.event = event;
}

fn read_call(event: &str, body: &Value, agent: Option<Agent>, reading: &mut Reading) {
    reading.facts.duration_us = milliseconds(&body["duration_ms"]);
    match event {
        "posttooluse" if agent == Some(Agent::Codex) => {
            reading.facts.ending = Some(codex::ending_of_event(body));
        }
        "posttooluse" => reading.facts.ending = Some(Ending::Succeeded),
        "posttoolusefailure" if body["failure_type"] == "permission_denied" => {
            reading.facts.decision = Decision::refused(DecidedBy::Unknown);
            reading.set_reason(body["error_message"].as_str());
        }
        "posttoolusefailure" => {
            let first_line = body["error"].as_str().and_then(|error| error.lines().next());
            reading.facts.ending = Some(Ending::Failed);
            reading.facts.exit_code =
                first_line.and_then(|line| line.strip_prefix("Exit code ")?.parse().ok());
        }
        "permissiondenied" => {
            reading.facts.decision = Decision::refused(DecidedBy::Classifier);
            reading.set_reason(body["reason"].as_str());
        }
        // A rule about one tool then also reaches the usual batch, which has one call.
        "posttoolbatch" => {
            if let Some([only]) = body["tool_calls"].as_array().map(Vec::as_slice) {
                reading.facts.tool = name(&only["tool_name"]);
            }
        }
        _ => {}
    }
}

fn read_session(event: &str, body: &Value, reading: &mut Reading) {
    let text_of = |key: &str| body[key].as_str().map(str::to_owned);
    let last_message = || {
        let message = body["last_assistant_message"].as_str().or(body["error_details"].as_str());
        message.map(|message| text::shorten(message, MAX_LAST_MESSAGE_BYTES))
    };
    let among = |names: &[&str], key: &str| names.iter().any(|name| body[key] == *name);
    let (signal, code, message) = match event {
        "sessionstart" if body["source"] == "compact" => (None, "source", None),
        "sessionstart" => (Some(Signal::Rests), "source", None),
        "sessionend" => (Some(Signal::Ends), "reason", None),
        "userpromptsubmit" | "beforesubmitprompt" => {
            (Some(Signal::Prompted), "source", text_of("prompt"))
        }
        "stop" => (Some(Signal::Rests), "status", last_message()),
        "stopfailure" => (Some(Signal::Rests), "error", last_message()),
        "interrupt" => (Some(Signal::Rests), "reason", None),
        "subagentstart" => (None, "agent_type", None),
        "subagentstop" => (None, "agent_type", last_message()),
        "permissionrequest" => (Some(Signal::Asks), "", None),
        "pretooluse" if among(ASKING_TOOLS, "tool_name") => (Some(Signal::Asks), "", None),
        "elicitation" => (Some(Signal::Asks), "mode", text_of("message")),
        "elicitationresult" => (Some(Signal::Answered), "action", None),
        "notification" => {
            let asks = among(ASKING_NOTIFICATIONS, "notification_type");
            (asks.then_some(Signal::Asks), "notification_type", text_of("message"))
        }
        "configchange" => (None, "source", text_of("file_path")),
        "instructionsloaded" => (None, "load_reason", text_of("file_path")),
        "precompact" | "postcompact" => (None, "trigger", None),
        _ => return,
    };
    reading.facts.signal = signal;
    reading.facts.code = name(&body[code]).filter(|code| is_code(code));
    reading.facts.count = count(body["background_tasks"].as_array().map_or(0, Vec::len));
    reading.set_message(message);
}

/// Facts outlive content, so free text in a field that usually holds a code must not become one.
fn is_code(text: &str) -> bool {
    text.len() <= 64 && !text.contains(' ')
}

/// The calls of a PostToolBatch event that may have had no other event. The shipper has cut the
/// rest down to their ids.
pub fn listed_calls(record: &Record) -> Vec<Record> {
    if record.body["hook_event_name"] != "PostToolBatch" {
        return Vec::new();
    }
    let calls = record.body["tool_calls"].as_array().into_iter().flatten();
    let calls = calls.filter_map(Value::as_object).filter(|call| call.len() > 2);
    calls
        .take(MAX_LISTED_CALLS)
        .map(|call| {
            let mut body = call.clone();
            for key in ["cwd", "permission_mode", "agent_id"] {
                if let Some(value) = record.body[key].as_str().filter(|text| text.len() < 1024) {
                    body.insert(key.to_owned(), value.into());
                }
            }
            own_record(Kind::ListedCall, record.time_us, &text::name(&record.agent), body.into())
        })
        .collect()
}
