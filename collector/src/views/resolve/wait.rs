//! When a person was asked about a call, and how long they took to answer.
//!
//! The time that the call then ran is never part of it. Where the two cannot be told apart, the
//! wait has no length.

use hooktrail_core::dialects::ToolKind;

use crate::log::{DecidedBy, Ending, Entry, Kind, Signal};
use crate::views::{Call, Outcome};

pub(super) fn resolve(
    call: &Call,
    group: &[Entry],
    requests: &[Entry],
) -> (Option<i64>, Option<i64>) {
    let kind = call.tool.as_deref().map_or(ToolKind::Other, ToolKind::of);
    let was_left_to_person = matches!(call.decided_by, DecidedBy::User | DecidedBy::Unknown)
        || (kind == ToolKind::Ask && call.outcome == Outcome::Succeeded);
    if !was_left_to_person {
        return (None, None);
    }

    // A shared token's word counts only where no device has spoken.
    let has_device = group.iter().any(Entry::verified);
    let believed = group.iter().chain(requests).filter(|entry| entry.verified() == has_device);
    let Some(asked_us) = believed.clone().filter_map(asked_us).min() else { return (None, None) };

    // Each source notices the answer a little late, so the earliest is the nearest.
    let answers = believed.filter_map(|entry| answered_us(entry, kind));
    let answered_us = answers.filter(|answered_us| *answered_us >= asked_us).min();
    (Some(asked_us), answered_us.map(|answered_us| answered_us - asked_us))
}

fn asked_us(entry: &Entry) -> Option<i64> {
    match entry.facts.signal {
        Some(Signal::Asks) => Some(entry.time_us),
        _ => Some(entry.time_us - entry.facts.waited_us?),
    }
}

fn answered_us(entry: &Entry, kind: ToolKind) -> Option<i64> {
    let facts = &entry.facts;
    if !facts.ending.is_some_and(Ending::proves_a_run) {
        let is_answer = facts.signal == Some(Signal::Answered) || facts.decision.is_some();
        return is_answer.then_some(entry.time_us);
    }

    // A question is over with its answer, and a file is read or written in no time to speak of.
    use ToolKind::{Ask, Create, Edit, Patch, Read};
    let is_instant =
        entry.kind == Kind::Event && matches!(kind, Ask | Create | Edit | Patch | Read);
    let ran_us = facts.duration_us.filter(|_| kind != Ask).or(is_instant.then_some(0))?;
    Some(entry.time_us - ran_us)
}
