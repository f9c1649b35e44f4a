//! The pure function from all the facts about one call or firing to its rows.
//!
//! Nothing here depends on the order in which the records arrived, and a repeated record changes
//! nothing. The precedence is set out in docs/evidence.md.

mod call;
mod runs;
mod wait;

use super::{Call, GroupKey, Outcome, Run, waits};
use crate::log::{Ending, Entry, Kind};

/// Where a text is: a record, and the run in it if the text is a run's.
type TextPlace = (i64, Option<i64>);

/// Rows come back without their texts. A call that started before `settled_us` is not pending.
pub fn resolve(key: GroupKey, mut group: Vec<Entry>, settled_us: i64) -> (Option<Call>, Vec<Run>) {
    group.sort_by(|a, b| (precedence(a), a.id).cmp(&(precedence(b), b.id)));
    group.dedup_by(|later, earlier| precedence(later) == precedence(earlier));
    // These are only linked to the call by a likeness, so they tell of nothing but the wait.
    let requests: Vec<Entry> = group.extract_if(.., |entry| waits::is_request(entry)).collect();
    let mut runs = runs::merge(&group);
    let proves_a_run =
        |entry: &Entry| entry.verified() && entry.facts.ending.is_some_and(Ending::proves_a_run);
    if group.iter().any(proves_a_run) {
        runs.iter_mut().filter(|run| !run.facts.mention).for_each(runs::Merged::disregard);
    }
    let mut call = call::resolve(key, &group, &runs, settled_us);
    let ran = call
        .as_ref()
        .is_some_and(|call| matches!(call.outcome, Outcome::Succeeded | Outcome::Failed));
    // Nothing reports that a prompt went ahead, so there it is enough that nothing stopped it.
    let went_ahead = match &call {
        Some(call) => {
            call.outcome != Outcome::Blocked
                && group.iter().any(|entry| entry.facts.ending.is_some_and(Ending::proves_a_run))
        }
        None => !runs.iter().any(runs::Merged::blocks),
    };
    let runs: Vec<Run> = runs
        .into_iter()
        // Words in a result are no evidence of a block when the call is known to have run.
        .filter(|run| !(ran && run.blocks() && run.facts.mention))
        .map(|run| run.into_row(key, went_ahead))
        .collect();
    if let Some(call) = &mut call {
        call.failed_open = runs.iter().any(|run| run.failed_open);
        (call.asked_us, call.wait_us) = wait::resolve(call, &group, &requests);
    }
    (call, runs)
}

/// Lower is believed first.
fn precedence(entry: &Entry) -> (bool, u8, i64, &crate::log::Facts) {
    let rank = match entry.kind {
        Kind::Event => 0,
        Kind::Transcript => 1,
        Kind::HookRun => 2,
        Kind::Otlp => 3,
        _ => 4,
    };
    (!entry.verified(), rank, entry.time_us, &entry.facts)
}
