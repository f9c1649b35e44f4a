//! Hook events, as far as the agents share their shape.

use serde_json::Value;

use super::values::{count, milliseconds, name};
use super::{DecidedBy, Decision, Ending, Key, Phase, Reading, Signal, Term, ToolKind};
use crate::{capture, text};

const MAX_LAST_MESSAGE_BYTES: usize = 2_000;
const MAX_TASK_IDS: usize = 32;

pub(super) fn read(body: &Value, reading: &mut Reading) {
    reading.facts.event = name(Key::EventName.of(body));
    reading.facts.duration_us = milliseconds(&body["duration_ms"]);
    reading.set_call(body);

    let phase = reading.facts.phase();
    read_ending(phase, body, reading);
    read_session(phase, body, reading);

    if phase == Phase::AfterTool && reading.facts.tool_kind() == ToolKind::Delegate {
        reading.facts.delegate = delegate_in(Key::Result.of(body));
    }
    if reading.facts.signal.is_some() {
        reading.facts.model = name(&body["model"]);
    }
}

/// Some agents give the result as JSON in a string.
fn delegate_in(result: &Value) -> Option<String> {
    let parsed = result.as_str().and_then(|text| capture::parse(text.as_bytes()).ok());
    let result = parsed.as_ref().unwrap_or(result);
    name(&result["agentId"]).or_else(|| name(Key::Subagent.of(result)))
}

fn read_ending(phase: Phase, body: &Value, reading: &mut Reading) {
    match phase {
        Phase::AfterTool => reading.facts.ending = Some(Ending::Succeeded),
        Phase::ToolFailure => {
            let first_line = body["error"].as_str().and_then(|error| error.lines().next());
            reading.facts.ending = Some(Ending::Failed);
            reading.facts.exit_code =
                first_line.and_then(|line| line.strip_prefix("Exit code ")?.parse().ok());
        }
        Phase::Refusal => {
            reading.facts.decision = Decision::refused(DecidedBy::Classifier);
            reading.set_reason(body["reason"].as_str());
        }
        // A rule about one tool then also reaches the usual batch, which has one call.
        Phase::BatchEnd => {
            if let Some([only]) = Key::Calls.of(body).as_array().map(Vec::as_slice) {
                reading.facts.tool = name(Key::ToolName.of(only));
            }
        }
        _ => {}
    }
}

fn read_session(phase: Phase, body: &Value, reading: &mut Reading) {
    let text_of = |key: &str| body[key].as_str().map(str::to_owned);
    let last_message = || {
        let message = Key::LastMessage.of(body).as_str();
        message.map(|message| text::shorten(message, MAX_LAST_MESSAGE_BYTES))
    };

    let (signal, code, message) = match phase {
        Phase::SessionStart if Term::Compacted.is(body["source"].as_str()) => {
            (None, "source", None)
        }
        Phase::SessionStart => (Some(Signal::Rests), "source", None),
        Phase::SessionEnd => (Some(Signal::Ends), "reason", None),
        Phase::Prompt => (Some(Signal::Prompted), "source", text_of("prompt")),
        Phase::TurnEnd => (Some(Signal::Rests), "status", last_message()),
        Phase::TurnFailure => (Some(Signal::Rests), "error", last_message()),
        Phase::Interrupt => (Some(Signal::Rests), "reason", None),
        Phase::SubagentStart => (None, "agent_type", None),
        Phase::SubagentEnd => (None, "agent_type", last_message()),
        Phase::Permission => (Some(Signal::Asks), "", None),
        Phase::BeforeTool if reading.facts.tool_kind() == ToolKind::Ask => {
            (Some(Signal::Asks), "", None)
        }
        Phase::Question => (Some(Signal::Asks), "mode", text_of("message")),
        Phase::Reply => (Some(Signal::Answered), "action", None),
        Phase::Notice => {
            let kind = body["notification_type"].as_str();
            let asks = Term::PermissionNotice.is(kind) || Term::QuestionNotice.is(kind);
            (asks.then_some(Signal::Asks), "notification_type", text_of("message"))
        }
        Phase::SettingsChange => (None, "source", text_of("file_path")),
        Phase::Instructions => (None, "load_reason", text_of("file_path")),
        Phase::Compaction => (None, "trigger", None),
        _ => return,
    };

    reading.facts.signal = signal;
    reading.facts.code = name(&body[code]).filter(|code| is_code(code));
    reading.set_message(message);

    if phase == Phase::TurnEnd {
        let tasks = body["background_tasks"].as_array().into_iter().flatten();
        let running = tasks.filter(|task| !Term::FinishedTask.is(task["status"].as_str()));
        reading.facts.count = count(running.clone().count());
        let ids = running.filter_map(|task| name(&task["id"]));
        reading.facts.tasks = ids.take(MAX_TASK_IDS).collect();
    }
}

/// Facts outlive content, so free text in a field that usually holds a code must not become one.
fn is_code(text: &str) -> bool {
    text.len() <= 64 && !text.contains(' ')
}
