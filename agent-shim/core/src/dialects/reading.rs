//! What a record says: its facts, and the texts that views show.
//!
//! Reading is pure and lenient. A field that is missing or of the wrong type says nothing, and
//! never costs the record.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::summary::input_digest;
use super::values::{name, plausible_duration};
use super::{Dialect, Facts, Key, RunFacts, Summary, event, input_of};
use crate::{hook_name, text};

/// The most runs that one record can tell of.
pub const MAX_RUNS: usize = 64;
const MAX_REASON_BYTES: usize = 2_000;

/// What a dialect remembers from one row of a session to the next. It is digests, so that the
/// shipper's ledger holds no prompt.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RowMemory(pub(super) VecDeque<u64>);

impl RowMemory {
    /// For an agent that restates its rows. Only the latest texts are remembered.
    pub(super) fn is_news(&mut self, text: &str) -> bool {
        const REMEMBERED: usize = 256;
        let digest = text::digest(text.as_bytes());
        if self.0.contains(&digest) {
            return false;
        }

        self.0.push_back(digest);
        self.0.drain(..self.0.len().saturating_sub(REMEMBERED));
        true
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[derive(Debug, Default)]
pub struct Reading {
    pub facts: Facts,
    pub summary: Option<Summary>,
    /// Why the call was refused or failed.
    pub reason: Option<String>,
    /// One for each of `facts.runs`.
    pub run_reasons: Vec<Option<String>>,
    /// A prompt, a notification or the agent's last message.
    pub message: Option<String>,
}

impl Reading {
    pub fn of_event(dialect: &dyn Dialect, body: &Value) -> Self {
        Self::by(dialect, |reading| {
            event::read(body, reading);
            dialect.read_event(reading.facts.phase(), body, reading);
        })
    }

    /// A run that `hooktrail-shim wrap` recorded.
    pub fn of_run(dialect: &dyn Dialect, body: &Value) -> Self {
        let Some(verdict) = body["verdict"].as_str().and_then(|word| word.parse().ok()) else {
            return Self::default();
        };

        Self::by(dialect, |reading| {
            reading.facts.event = name(Key::EventName.of(body));
            reading.set_call(body);

            let is_advisory = dialect.is_advisory(reading.facts.phase(), verdict);
            let run = RunFacts {
                duration_us: body["duration_us"].as_i64().and_then(plausible_duration),
                exit_code: body["exit_code"].as_i64(),
                rewrites: body["rewrites"] == true,
                advisory: body["halts"] == true || is_advisory,
                ..RunFacts::new(body["name"].as_str().map(hook_name::tidy), verdict)
            };
            reading.add_run(run, body["reason"].as_str());
        })
    }

    pub fn of_listed_call(dialect: &dyn Dialect, call: &Value) -> Self {
        Self::by(dialect, |reading| dialect.read_listed_call(call, reading))
    }

    pub fn of_row(dialect: &dyn Dialect, row: &Value) -> Self {
        Self::by(dialect, |reading| dialect.read_row(row, reading))
    }

    pub fn of_telemetry(dialect: &dyn Dialect, body: &Value) -> Self {
        Self::by(dialect, |reading| dialect.read_telemetry(body, reading))
    }

    fn by(dialect: &dyn Dialect, read: impl FnOnce(&mut Self)) -> Self {
        let mut reading = Self::default();
        read(&mut reading);

        let facts = &mut reading.facts;
        if !dialect.has_call_ids() && (facts.tool.is_some() || facts.call.is_some()) {
            facts.needs_pairing = true;
            facts.likeness = reading.summary.as_ref().map(|summary| input_digest(&summary.text));
        }
        reading
    }

    /// From a body in the shape of a hook event.
    pub(super) fn set_call(&mut self, body: &Value) {
        self.facts.tool = name(Key::ToolName.of(body));
        self.facts.call = name(Key::CallId.of(body));
        self.facts.mode = name(Key::Mode.of(body));
        self.facts.subagent = name(Key::Subagent.of(body));

        let input = body.as_object().and_then(input_of);
        if let Some(input) = input.filter(|_| self.facts.tool.is_some()) {
            self.set_input(&input, Key::Folder.of(body).as_str());
        }
    }

    pub(super) fn set_input(&mut self, input: &Value, cwd: Option<&str>) {
        let tool = self.facts.tool.as_deref().unwrap_or_default();
        self.summary = Summary::of(tool, input, cwd);
        self.facts.has_input = self.summary.is_some();
        self.facts.input = self.summary.as_ref().and_then(Summary::digest);
    }

    pub(super) fn set_reason(&mut self, reason: Option<&str>) {
        self.reason = tidy_reason(reason);
        self.facts.has_reason = self.reason.is_some();
    }

    pub(super) fn set_message(&mut self, message: Option<String>) {
        self.message = message.filter(|message| !message.trim().is_empty());
        self.facts.has_message = self.message.is_some();
    }

    pub(super) fn add_run(&mut self, run: RunFacts, reason: Option<&str>) {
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
