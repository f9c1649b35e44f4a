//! From prompts to the narrowest allow rules that would have saved them.
//!
//! Calls of one [`Kind`] are served by the same rules. Rules are offered only if the judge of this
//! crate says that they work, and never if a wildcard in them would let any code run.

mod breadth;
mod reasons;
mod spelling;
mod wants;

use std::collections::{BTreeMap, BTreeSet};

pub use reasons::{Obstacle, Warning};

use crate::{Agent, Call, Effect, Rules, Verdict};
use wants::Want;

/// What sort of call it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    /// Such as `cargo fmt + cargo test`, or `Edit src/`.
    pub label: String,
    /// No rule can serve calls of this kind.
    pub obstacle: Option<Obstacle>,
    /// Only a rule for their exact text can.
    is_whole: bool,
}

#[derive(Debug)]
pub struct Suggestion {
    pub rules: Rules,
    /// For the agent's own file: JSON or Starlark.
    pub snippet: String,
    pub warnings: BTreeSet<Warning>,
}

/// One rule that is on offer.
#[derive(Debug, PartialEq)]
struct Offer {
    /// As [`Rules::parse`] reads it.
    rule: String,
    /// As the agent's file has it.
    pasted: String,
    warnings: Vec<Warning>,
}

impl Kind {
    pub fn of(call: &Call) -> Self {
        let (wants, obstacle) = wants::of(call);
        let stems = BTreeSet::from_iter(wants.iter().map(|(stem, _)| stem.as_str()));
        let label = Vec::from_iter(stems).join(" + ");

        Self {
            label: if label.is_empty() { call.tool.clone() } else { label },
            is_whole: wants.iter().any(|(_, want)| matches!(want, Want::Whole(_))),
            obstacle,
        }
    }
}

/// The calls are of one agent and one [`Kind`].
pub fn for_calls(calls: &[&Call]) -> Result<Suggestion, Obstacle> {
    let agent = calls.first().ok_or(Obstacle::Unread)?.agent;
    let mut by_stem: BTreeMap<String, BTreeSet<Want>> = BTreeMap::new();
    for call in calls {
        let (wants, obstacle) = wants::of(call);
        obstacle.map_or(Ok(()), Err)?;
        for (stem, want) in wants {
            by_stem.entry(stem).or_default().insert(want);
        }
    }

    let mut offers: Vec<Offer> = Vec::new();
    for wants in by_stem.values() {
        for offer in spelling::offers(agent, wants)? {
            if !offers.contains(&offer) {
                offers.push(offer);
            }
        }
    }

    let written = Vec::from_iter(offers.iter().map(|offer| offer.rule.as_str())).join(", ");
    let rules = Rules::parse(&written, Effect::Allow).map_err(|_| Obstacle::Untried)?;
    if !calls.iter().any(|call| rules.decide(call) == Verdict::Yes) {
        return Err(Obstacle::Untried);
    }

    let mut warnings = BTreeSet::from_iter(offers.iter().flat_map(|offer| offer.warnings.clone()));
    warnings.extend((agent == Agent::Codex).then_some(Warning::LeavesSandbox));
    Ok(Suggestion { rules, snippet: snippet(agent, &offers), warnings })
}

fn snippet(agent: Agent, offers: &[Offer]) -> String {
    let pasted = Vec::from_iter(offers.iter().map(|offer| offer.pasted.as_str()));
    match agent {
        Agent::ClaudeCode => format!(r#"{{"permissions": {{"allow": [{}]}}}}"#, pasted.join(", ")),
        Agent::Codex => pasted.join("\n"),
    }
}

impl Agent {
    /// Where a [`Suggestion::snippet`] goes.
    pub fn rules_file(self) -> &'static str {
        match self {
            Self::ClaudeCode => "~/.claude/settings.json",
            Self::Codex => "~/.codex/rules/default.rules",
        }
    }
}
