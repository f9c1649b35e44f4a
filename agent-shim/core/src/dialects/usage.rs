//! What the agents' transcripts and telemetry say of tokens.
//!
//! Agents restate, copy and replay their rows. So each request gets a key that its copies share,
//! and the collector counts a key once. What a dialect leaves out here saves records, and keeps a
//! copy from being credited to the wrong session.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::values::name;
use super::{Attributes, Dialect, Phase, Reading, Telemetry};
use crate::capture::Capture;
use crate::text;
use crate::wire::{MAX_USAGE_REQUESTS, ModelRequest, Tokens, Usage, UsageBasis, usage_key};

const UNKNOWN_MODEL: &str = "unknown";

/// One request, as one row tells of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub request: ModelRequest,
    pub timestamp: Option<String>,
    pub model: String,
    pub basis: UsageBasis,
    pub thread: Option<i64>,
    /// Where the row itself says whose it is.
    pub subagent: Option<String>,
}

/// Reads the rows of one transcript, in order. Each dialect uses some of the fields.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Meter {
    /// The request that was told of last.
    last: Option<ModelRequest>,
    /// The time of the latest request, as it was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) latest: Option<String>,
    /// For rows that name none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) model: Option<String>,
    /// What has been counted so far, by the key of each model's name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) counted: BTreeMap<i64, Tokens>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) thread: Option<Thread>,
}

/// For an agent that gives running totals, and replays a parent's in its forks.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Thread {
    pub id: String,
    /// The turn that the rows are in, or else the thread that they were first written in.
    pub place: String,
    pub has_parent: bool,
    pub is_replaying: bool,
    pub total: Tokens,
    /// It has a row for each request too, which is the better source.
    pub is_itemised: bool,
}

impl Meter {
    pub fn read(&mut self, dialect: &dyn Dialect, row: &Value, capture: &Capture) -> Vec<Spent> {
        let known_model = self.model.clone();
        let mut all = dialect.usage_in_row(row, self);
        if self.model != known_model {
            self.model = self.model.as_deref().map(|model| capture.text(model));
        }

        all.retain(|spent| spent.request.tokens.total() > 0 && self.is_news(spent.request));
        for spent in &mut all {
            spent.model = capture.text(&spent.model);
        }
        all
    }

    /// Otherwise forgetting it costs no more than a request that is sent twice.
    pub fn has_running_totals(&self) -> bool {
        self.thread.is_some() || !self.counted.is_empty()
    }

    fn is_news(&mut self, request: ModelRequest) -> bool {
        let is_repeat = self.last.is_some_and(|last| {
            (last.id, last.attempt) == (request.id, request.attempt)
                && last.tokens.total() >= request.tokens.total()
        });
        if !is_repeat {
            self.last = Some(request);
        }
        !is_repeat
    }
}

impl Spent {
    pub(super) fn new(row: &Value, id: &str, model: &Value, tokens: Tokens) -> Self {
        Self {
            request: ModelRequest { id: usage_key(id), tokens, ..ModelRequest::default() },
            timestamp: row["timestamp"].as_str().map(text::name),
            model: model_name(model),
            basis: UsageBasis::Step,
            thread: None,
            subagent: None,
        }
    }
}

/// A sentence in a name's place is no name, and could hold anything.
pub(super) fn model_name(value: &Value) -> String {
    let name = name(value).filter(|name| name.split_whitespace().count() <= 4);
    name.unwrap_or_else(|| UNKNOWN_MODEL.to_owned())
}

/// Telemetry often spells a number as a string.
pub(super) fn number(value: &Value) -> i64 {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    (number.unwrap_or(0.0) as i64).clamp(0, u32::MAX.into())
}

/// A log record about one request. `codes` are the attributes that are kept of it.
pub(super) fn telemetry<'a>(
    event: &'a str,
    session_id: Option<&'a Value>,
    attributes: &Attributes,
    codes: &'static [&'static str],
) -> Telemetry<'a> {
    // A model's name may hold characters that a code may not.
    let model = attributes.get("model").map(|model| ("model".to_owned(), model.clone()));
    Telemetry { event, phase: Phase::TurnEnd, session_id, call: model.into_iter().collect(), codes }
}

impl Reading {
    /// A record of the kind `usage`.
    pub fn of_usage(body: &Value) -> Self {
        let mut reading = Self::default();
        if let Ok(mut usage) = Usage::deserialize(body) {
            usage.requests.truncate(MAX_USAGE_REQUESTS);
            usage.model = model_name(&body["model"]);
            reading.facts.subagent = usage.subagent.take().as_deref().map(text::name);
            reading.facts.usage = Some(Box::new(usage));
        }
        reading
    }

    /// Of a log record of telemetry, which has no id for its request.
    pub(super) fn set_usage(&mut self, body: &Value, basis: UsageBasis, tokens: Tokens) {
        self.facts.event = name(&body["otlp_event"]);
        let request =
            ModelRequest { id: usage_key(&body.to_string()), tokens, ..ModelRequest::default() };
        self.facts.usage = Some(Box::new(Usage {
            model: model_name(&body["model"]),
            basis,
            thread: None,
            subagent: None,
            requests: vec![request],
        }));
    }
}
