//! Tool calls, hook runs, sessions and totals, derived from the log.
//!
//! They come out the same in any order of arrival, and [`clear`] has them made again.

mod devices;
mod groups;
mod links;
mod resolve;
mod round;
mod rows;
mod sessions;
mod tally;
mod totals;

use std::time::{Duration, Instant};

pub use groups::Changes;
pub use round::{Round, refresh};
pub use rows::{Call, GroupKey, Outcome, Run, Source};
pub use sessions::{SessionState, TranscriptState};
pub use tally::Tally;
pub use totals::{DAY_S, HOUR_S};

use crate::app::App;
use crate::log::{Head, cursor};
use crate::sql;
use crate::store::Store;

/// What retention or an erasure is removing, for whoever keeps something derived from it.
#[derive(Debug, Default)]
pub struct Gone {
    /// Records whose content goes, those in `records` among them.
    pub contents: Vec<i64>,
    /// Records that go altogether.
    pub records: Vec<i64>,
    /// Sessions of which nothing is left.
    pub sessions: Vec<i64>,
    /// A person who is being erased.
    pub person: Option<i64>,
}

/// How soon another collector's commits are noticed.
const POLL: Duration = Duration::from_millis(500);
/// Lets small commits gather into one round.
const GATHER: Duration = Duration::from_millis(25);
const SWEEP_EVERY: Duration = Duration::from_secs(600);

/// Keeps the views up to date until shutdown.
pub async fn follow(app: App) {
    let mut commits = app.log.commits();
    let mut swept = Instant::now();
    loop {
        commits.mark_unchanged();
        let sweep = swept.elapsed() > SWEEP_EVERY;
        match step(&app.store, sweep).await {
            Ok(Some(round)) => {
                app.metrics.observe_round(&round);
                swept = if sweep { Instant::now() } else { swept };
                if round.fresh.len() as i64 == round::ROUND_RECORDS && !app.shutdown.is_cancelled()
                {
                    continue;
                }
            }
            Ok(None) => {}
            Err(error) => tracing::error!(%error, "cannot update the views"),
        }
        tokio::select! {
            () = app.shutdown.cancelled() => return,
            () = tokio::time::sleep(POLL) => {}
            _ = commits.changed() => tokio::time::sleep(GATHER).await,
        }
    }
}

/// Takes in everything that the log holds now, and tells how many records that was.
pub async fn catch_up(store: &Store) -> sqlx::Result<usize> {
    let end = Head::read(&mut store.read().await?).await?.last_record;
    let mut taken = 0;
    while let Some(round) = step(store, false).await? {
        taken += round.fresh.len();
        if round.fresh.last().is_none_or(|last| last.id >= end) {
            break;
        }
    }
    Ok(taken)
}

/// Empties the views and sends their follower back to the start. Retired totals stay, because the
/// log no longer has what they count.
pub async fn clear(store: &Store) -> sqlx::Result<()> {
    let mut db = store.write().await?;
    cursor::VIEWS.lock(&mut db).await?;
    for statement in [
        "DELETE FROM tool_calls",
        "DELETE FROM hook_runs",
        "DELETE FROM messages",
        "DELETE FROM links",
        "DELETE FROM session_summaries",
        "DELETE FROM device_totals",
        "INSERT INTO device_totals (device_id, last_batch_us, received, next_seq)
         SELECT device_id, last_batch_us, received, next_seq FROM retired_device_totals",
        "DELETE FROM call_totals WHERE NOT retired",
        "DELETE FROM hook_totals WHERE NOT retired",
    ] {
        db.run(sql!(statement)).await?;
    }
    cursor::VIEWS.set(&mut db, 0).await?;
    db.commit().await
}

async fn step(store: &Store, sweep: bool) -> sqlx::Result<Option<Round>> {
    // Looking first keeps an idle collector from taking the write lock.
    let behind = sql!(
        "SELECT position < (SELECT last_record FROM chain_head) FROM cursors WHERE follower = ?",
        cursor::VIEWS.0
    );
    if !sweep && !store.read().await?.value::<bool>(behind).await? {
        return Ok(None);
    }
    let mut db = store.write().await?;
    let round = round::advance(&mut db, sweep).await?;
    db.commit().await?;
    Ok(Some(round))
}
