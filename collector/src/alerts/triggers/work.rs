//! How long an agent has worked without a rest, which is what the default rule calls a turn.
//!
//! A stop that a queued prompt follows raises no alert, so its turn must count towards the next
//! one. Otherwise long work that ends with a short queued task would never be announced.

use hooktrail_core::dialects::Phase;

use crate::base::clock::SECOND_US;
use crate::log::{Entry, Signal, in_phases};
use crate::sql;
use crate::store::Db;
use crate::views::turns::{self, Course};

/// Longer than the rule's `after`, so that a prompt which cancels an alert also carries it on.
const QUEUED_WITHIN_US: i64 = 5 * SECOND_US;
const MAX_TURNS: usize = 64;
/// Of the transcript's rows, so many are searched for the end of the Stop hooks.
const MAX_ROWS: i64 = 30;

/// `length_us` is that of the turn that `end` ends.
pub(super) async fn without_rest_us(db: &mut Db, end: &Entry, length_us: i64) -> sqlx::Result<i64> {
    let mut began_us = end.time_us - length_us;

    for _ in 0..MAX_TURNS {
        let Some(stop) = stop_just_before(db, end, began_us).await? else { break };
        let Some(length_us) = Course::up_to(db, &stop).await?.length_us() else { break };
        began_us = stop.time_us - length_us;
    }
    Ok(end.time_us - began_us)
}

/// The stop from which the agent went straight on, as soon as its hooks had ended.
async fn stop_just_before(db: &mut Db, end: &Entry, began_us: i64) -> sqlx::Result<Option<Entry>> {
    let since_us = began_us - QUEUED_WITHIN_US;
    let Some(stop) = boundary_before(db, end, began_us).await?.filter(turns::is_stop) else {
        return Ok(None);
    };
    if stop.time_us >= since_us {
        return Ok(Some(stop));
    }

    let rows = sql!(
        "records r WHERE r.session_id = ? AND r.time_us BETWEEN ? AND ? AND r.kind = 'transcript'
         ORDER BY r.time_us DESC LIMIT ?",
        end.session_id,
        since_us,
        began_us,
        MAX_ROWS,
    );
    let ends_hooks =
        |row: &Entry| row.is_about(Phase::TurnEnd) || row.facts.signal == Some(Signal::Rests);
    Ok(Entry::select(db, rows).await?.iter().any(ends_hooks).then_some(stop))
}

/// The latest prompt or stop that is of the same session and source as `end`.
async fn boundary_before(db: &mut Db, end: &Entry, time_us: i64) -> sqlx::Result<Option<Entry>> {
    let latest = sql!(
        "records r WHERE r.session_id = ? AND r.time_us < ? AND r.kind = 'event'
           AND r.event ? AND (r.device_id IS NOT NULL) = ? ORDER BY r.time_us DESC LIMIT 1",
        end.session_id,
        time_us,
        in_phases(&[Phase::Prompt, Phase::TurnEnd]),
        end.verified(),
    );
    Ok(Entry::select(db, latest).await?.pop())
}
