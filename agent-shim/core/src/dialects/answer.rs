//! What a hook's exit code and output mean to the agent that ran it.
//!
//! `wrap` asks this of the runs that it sees, and the collector of those in a transcript.

use serde_json::Value;

use super::Phase;
use crate::words::Verdict;

/// A hook that ran to its end.
#[derive(Clone, Copy, Debug)]
pub struct Finished<'a> {
    pub event: &'a str,
    /// Missing if a signal ended it.
    pub exit_code: Option<i32>,
    pub stdout: &'a str,
    pub stderr: &'a str,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub verdict: Verdict,
    pub reason: Option<String>,
    /// The hook replaced the tool's input.
    pub rewrites: bool,
    /// The hook told the agent to stop altogether. A call that it was asked about still runs first.
    pub halts: bool,
}

impl Answer {
    pub(super) fn new(verdict: Verdict, reason: Option<&str>) -> Self {
        let reason = reason.map(str::trim).filter(|reason| !reason.is_empty());
        Self { verdict, reason: reason.map(str::to_owned), rewrites: false, halts: false }
    }

    pub(super) fn none() -> Self {
        Self::new(Verdict::None, None)
    }

    pub(super) fn error(reason: &str) -> Self {
        Self::new(Verdict::Error, Some(reason))
    }

    /// `continue: false`. Where the agent was about to stop anyway, that blocks nothing.
    pub(super) fn halt(event: &str, output: &Value) -> Self {
        let stopping = matches!(Phase::of(event), Phase::TurnEnd | Phase::SubagentEnd);
        let verdict = if stopping { Verdict::None } else { Verdict::Block };
        Self { halts: true, ..Self::new(verdict, output["stopReason"].as_str()) }
    }

    /// The shape in which the agents answer a request for permission.
    pub(super) fn to_permission_request(output: &Value) -> Self {
        let decision = &output["hookSpecificOutput"]["decision"];
        match decision["behavior"].as_str() {
            Some("allow") => Self {
                rewrites: decision["updatedInput"].is_object(),
                ..Self::new(Verdict::Allow, None)
            },
            Some("deny") => Self::new(Verdict::Block, decision["message"].as_str()),
            _ if decision.is_null() => Self::none(),
            _ => Self::error("decision.behavior is neither allow nor deny"),
        }
    }
}

#[cfg(test)]
mod tests;
