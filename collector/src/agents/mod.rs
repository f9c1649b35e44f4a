//! Reads what the agents say: from a record, its facts and the texts that views show.
//!
//! Reading is pure and lenient. A field that is missing or of the wrong type says nothing, and
//! never costs the record. What is particular to one agent is in its own file.

mod claude_code;
mod codex;
mod event;
mod summary;
mod wrap;

use hooktrail_core::wire::Record;
use hooktrail_core::words::Agent;
use serde_json::Value;

use crate::base::clock::{self, MILLISECOND_US};
use crate::base::text;
use crate::log::{Facts, Kind, RunFacts};
pub use event::listed_calls;
pub use summary::{Summary, patch_files};

/// The most runs that one record can tell of.
pub const MAX_RUNS: usize = 64;
const MAX_REASON_BYTES: usize = 2_000;
/// Anything longer than this is a broken clock.
const MAX_DURATION_US: i64 = 30 * clock::DAY_US;

#[derive(Debug, Default)]
pub struct Reading {
    pub facts: Facts,
    /// When it happened, if the body knows better than the record.
    pub time_us: Option<i64>,
    pub summary: Option<Summary>,
    /// Why the call was refused or failed.
    pub reason: Option<String>,
    /// One for each of `facts.runs`.
    pub run_reasons: Vec<Option<String>>,
    /// A prompt, a notification or the agent's last message.
    pub message: Option<String>,
}

pub fn read(kind: Kind, record: &Record) -> Reading {
    let body = &record.body;
    let agent = record.agent.parse().ok();
    let mut reading = Reading::default();
    match (kind, agent) {
        (Kind::Event, _) => event::read(body, agent, &mut reading),
        (Kind::HookRun, _) => wrap::read(body, agent, &mut reading),
        (Kind::ListedCall, _) => claude_code::read_listed_call(body, &mut reading),
        (Kind::Transcript, Some(Agent::ClaudeCode)) => claude_code::read_row(body, &mut reading),
        (Kind::Transcript, Some(Agent::Codex)) => codex::read_row(body, &mut reading),
        (Kind::Otlp, Some(Agent::ClaudeCode)) => claude_code::read_telemetry(body, &mut reading),
        (Kind::Otlp, Some(Agent::Codex)) => codex::read_telemetry(body, &mut reading),
        (Kind::Dropped, _) => {
            reading.facts.code = name(&body["reason"]);
            reading.facts.count = count(body["count"].as_u64().unwrap_or(0));
        }
        _ => {}
    }
    if kind == Kind::Transcript {
        reading.time_us = body["timestamp"].as_str().and_then(clock::parse_rfc3339);
    }
    if reading.facts.signal.is_some() || reading.facts.unrecognised {
        let version = record.agent_version.as_deref().or(body["version"].as_str());
        reading.facts.version = version.map(text::name);
    }
    reading
}

impl Reading {
    fn set_input(&mut self, body: &Value) {
        let tool = self.facts.tool.as_deref().unwrap_or_default();
        self.summary = Summary::of(tool, &body["tool_input"], body["cwd"].as_str());
        self.facts.has_input = self.summary.is_some();
        self.facts.input = self.summary.as_ref().and_then(Summary::digest);
    }

    fn set_reason(&mut self, reason: Option<&str>) {
        self.reason = tidy_reason(reason);
        self.facts.has_reason = self.reason.is_some();
    }

    fn set_message(&mut self, message: Option<String>) {
        self.message = message.filter(|message| !message.trim().is_empty());
        self.facts.has_message = self.message.is_some();
    }

    fn add_run(&mut self, run: RunFacts, reason: Option<&str>) {
        if self.facts.runs.len() < MAX_RUNS {
            let reason = tidy_reason(reason);
            self.facts.runs.push(RunFacts { has_reason: reason.is_some(), ..run });
            self.run_reasons.push(reason);
        }
    }
}

fn tidy_reason(reason: Option<&str>) -> Option<String> {
    let reason = reason.map(str::trim).filter(|reason| !reason.is_empty())?;
    Some(text::shorten(reason, MAX_REASON_BYTES))
}

/// An id, name or code.
pub fn name(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text::name(text)),
        Value::Number(number) => Some(text::name(&number.to_string())),
        _ => None,
    }
}

fn count(number: impl TryInto<u32>) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

/// Telemetry often spells a number as a string.
fn milliseconds(value: &Value) -> Option<i64> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    plausible_duration((number * MILLISECOND_US as f64) as i64)
}

fn plausible_duration(duration_us: i64) -> Option<i64> {
    (0..=MAX_DURATION_US).contains(&duration_us).then_some(duration_us)
}

/// Telemetry often spells a boolean as a string.
fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| value.as_str()?.parse().ok())
}

/// The text of a tool's result, which is a string or a list of blocks.
fn result_text(result: &Value) -> String {
    match result {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}
