//! What the shim sees of a running agent, and no hook tells.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::values::{name, plausible_duration};
use super::{Dialect, Reading, Signal};

crate::words! {
    pub enum Status {
        /// The question about a call no longer stands.
        Answered = "answered",
        /// A call has started a subagent.
        Delegated = "delegated",
        /// The agent is quiet, and its process runs.
        Alive = "alive",
        /// Its process has gone without ending the session.
        Gone = "gone",
    }
}

/// The body of a `status` record, whose time is that of the change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StatusReport {
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_use_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// These two stand in where the agent gives a call no id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub likeness: Option<u16>,
    /// How long the question had stood.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_us: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delegate_id: Option<String>,
}

impl From<Status> for StatusReport {
    fn from(status: Status) -> Self {
        Self {
            status,
            tool_use_id: None,
            agent_id: None,
            tool_name: None,
            likeness: None,
            duration_us: None,
            delegate_id: None,
        }
    }
}

impl Reading {
    pub fn of_status(dialect: &dyn Dialect, body: &Value) -> Self {
        let mut reading = Self::default();
        let Ok(report) = StatusReport::deserialize(body) else { return reading };
        reading.set_call(body);

        let facts = &mut reading.facts;
        facts.signal = match report.status {
            Status::Answered => Some(Signal::Answered),
            Status::Delegated => None,
            Status::Alive => Some(Signal::Lives),
            Status::Gone => Some(Signal::Vanishes),
        };
        facts.needs_pairing = !dialect.has_call_ids() && facts.tool.is_some();
        facts.likeness = report.likeness;
        facts.waited_us = report.duration_us.and_then(plausible_duration);
        facts.delegate = name(&body["delegate_id"]);
        reading
    }
}
