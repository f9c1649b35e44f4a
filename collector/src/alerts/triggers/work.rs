//! How long an agent has worked without a rest, which is what the default rule calls a turn.
//!
//! A stop that a queued prompt follows raises no alert, so its turn must count towards the next
//! one. Otherwise long work that ends with a short queued task would never be announced.
//!
//! A turn whose prompt was not seen has lasted at least since its first call.

use hooktrail_core::dialects::Phase;

use crate::base::clock::{MINUTE_US, SECOND_US};
use crate::log::{Entry, Signal, in_phases};
use crate::sql;
use crate::store::Db;
use crate::views::turns::{self, Course};

/// Longer than the rule's `after`, so that a prompt which cancels an alert also carries it on.
const QUEUED_WITHIN_US: i64 = 5 * SECOND_US;
/// With no prompt, a hook may have sent the agent back, and the model needs time for its next step.
const SENT_BACK_WITHIN_US: i64 = MINUTE_US;
const MAX_TURNS: usize = 64;
/// Of the transcript's rows, so many are searched for the end of the Stop hooks.
const MAX_ROWS: i64 = 30;

struct Beginning {
    time_us: i64,
    /// A pause before it that is no longer than this was no rest.
    max_pause_us: i64,
}

/// `length_us` is that of the turn that `end` ends, if its prompt was seen.
pub(super) async fn without_rest_us(
    db: &mut Db,
    end: &Entry,
    length_us: Option<i64>,
) -> sqlx::Result<i64> {
    let mut began = beginning(db, end, length_us).await?;

    for _ in 0..MAX_TURNS {
        let Some(stop) = stop_just_before(db, end, &began).await? else { break };
        let length_us = Course::up_to(db, &stop).await?.length_us();
        began = beginning(db, &stop, length_us).await?;
    }
    Ok(end.time_us - began.time_us)
}

async fn beginning(db: &mut Db, stop: &Entry, length_us: Option<i64>) -> sqlx::Result<Beginning> {
    if let Some(length_us) = length_us {
        return Ok(Beginning { time_us: stop.time_us - length_us, max_pause_us: QUEUED_WITHIN_US });
    }

    let boundary = turns::boundary_before(db, stop, stop.time_us).await?;
    let first_call = sql!(
        "SELECT time_us FROM records WHERE session_id = ? AND time_us > ? AND time_us < ?
           AND kind = 'event' AND event ? ORDER BY time_us LIMIT 1",
        stop.session_id,
        boundary.map_or(0, |boundary| boundary.time_us),
        stop.time_us,
        in_phases(&[Phase::BeforeTool]),
    );
    let time_us = db.column::<i64>(first_call).await?.pop().unwrap_or(stop.time_us);
    Ok(Beginning { time_us, max_pause_us: SENT_BACK_WITHIN_US })
}

/// The stop from which the agent went straight on, as soon as its hooks had ended.
async fn stop_just_before(
    db: &mut Db,
    end: &Entry,
    began: &Beginning,
) -> sqlx::Result<Option<Entry>> {
    let since_us = began.time_us - began.max_pause_us;
    let Some(stop) = turns::boundary_before(db, end, began.time_us).await?.filter(turns::is_stop)
    else {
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
        began.time_us,
        MAX_ROWS,
    );
    let ends_hooks =
        |row: &Entry| row.is_about(Phase::TurnEnd) || row.facts.signal == Some(Signal::Rests);
    Ok(Entry::select(db, rows).await?.iter().any(ends_hooks).then_some(stop))
}
