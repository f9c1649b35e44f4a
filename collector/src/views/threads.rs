//! Which of a session's threads waits for a person. One thread's progress answers no other's question.

use std::collections::BTreeMap;

use hooktrail_core::dialects::Phase;
use serde::{Deserialize, Serialize};

use crate::log::{Entry, Kind, Signal};

/// Those that were quiet the longest are forgotten.
const MAX_THREADS: usize = 16;

/// By subagent, with the main thread under no name.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Threads(BTreeMap<String, Latest>);

/// A thread's latest question or step.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Latest(i64, Doing);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Doing {
    Asks,
    GoesOn,
}

impl Threads {
    pub fn take_in(&mut self, entry: &Entry) {
        let facts = &entry.facts;
        let doing = match facts.signal {
            // A notice does not say whose question it announces.
            Some(Signal::Asks) if entry.kind != Kind::Event || entry.is_about(Phase::Notice) => {
                return;
            }
            Some(Signal::Asks) => Doing::Asks,
            Some(Signal::Answered | Signal::Rests) => Doing::GoesOn,
            _ if facts.settles_call() || entry.is_event(Phase::SubagentEnd) => Doing::GoesOn,
            _ => return,
        };

        let latest = Latest(entry.time_us, doing);
        let known = self.0.entry(facts.subagent.clone().unwrap_or_default()).or_insert(latest);
        *known = latest.max(*known);

        if self.0.len() > MAX_THREADS {
            let quietest = self.0.values().min().copied();
            self.0.retain(|_, latest| Some(*latest) != quietest);
        }
    }

    pub fn is_asking_since(&self, since_us: i64) -> bool {
        self.0.values().any(|Latest(time_us, doing)| *doing == Doing::Asks && *time_us > since_us)
    }
}
