//! Codex's OpenTelemetry logs.

use serde_json::Value;

use super::transcript::read_refusal;
use super::usage;
use crate::dialects::telemetry::Call;
use crate::dialects::values::{flag, milliseconds, name};
use crate::dialects::{Attributes, DecidedBy, Decision, Ending, Phase, Reading, Telemetry};

/// Attributes that hold a code or a number.
const CODES: &[&str] = &["decision", "source", "success", "duration_ms"];

pub fn select(attributes: &Attributes) -> Option<Telemetry<'_>> {
    let text = |key: &str| attributes.get(key)?.as_str();
    let event = text("event.name")?.strip_prefix("codex.")?;
    let phase = match event {
        "tool_decision" => Phase::BeforeTool,
        "tool_result" => Phase::AfterTool,
        usage::EVENT => return usage::select(attributes),
        _ => return None,
    };
    let tool = match text("tool_name") {
        // A script and the polling of a command are no calls to hooks; the calls in them are.
        Some("exec" | "wait" | "write_stdin") => return None,
        Some("exec_command" | "shell" | "shell_command") => Some("Bash"),
        tool => tool,
    };

    let call = Call {
        tool,
        id: attributes.get("call_id"),
        arguments: text("arguments"),
        result: text("output").or(text("error")),
    };
    let session_id = attributes.get("conversation.id");
    Some(Telemetry { event, phase, session_id, call: call.into_fields(), codes: CODES })
}

pub fn read(body: &Value, reading: &mut Reading) {
    if body["otlp_event"] == usage::EVENT {
        return usage::read(body, reading);
    }

    reading.facts.event = name(&body["otlp_event"]);
    reading.set_call(body);

    let word = |key: &str| body[key].as_str().unwrap_or_default().to_ascii_lowercase();
    if body["otlp_event"] == "tool_decision" {
        let by = match word("source").as_str() {
            "config" => DecidedBy::Rule,
            "user" => DecidedBy::User,
            "automatedreviewer" => DecidedBy::Classifier,
            _ => DecidedBy::Unknown,
        };
        let allowed = word("decision").starts_with("approved");
        reading.facts.decision = Some(Decision { allowed, by });
        return;
    }
    // `success` only says that the tool could be run.
    let output = body["tool_response"].as_str().unwrap_or_default();
    let header = output.lines().take_while(|line| *line != "Output:").take(5);
    let leads = ["Process exited with code ", "Exit code: "];
    let mut exit_codes =
        header.filter_map(|line| leads.iter().find_map(|lead| line.strip_prefix(lead)));
    reading.facts.exit_code = exit_codes.next().and_then(|code| code.parse().ok());
    reading.facts.duration_us = milliseconds(&body["duration_ms"]);
    let ran = flag(&body["success"]) != Some(false);
    if !ran {
        // The arguments tell the input better than a refusal that quotes it.
        let input = reading.facts.input;
        read_refusal(output, reading);
        reading.facts.input = input;
    }
    reading.facts.ending = match reading.facts.exit_code {
        _ if reading.facts.decision.is_some() => None,
        Some(0) => Some(Ending::Succeeded),
        Some(_) => Some(Ending::Failed),
        None if !ran => Some(Ending::Invalid),
        None if body["tool_name"] == "Bash" => Some(Ending::Ran),
        None => Some(Ending::Succeeded),
    };
}
