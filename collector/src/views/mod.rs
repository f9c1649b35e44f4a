//! Tool calls, hook runs, sessions and totals, derived from the log.
//!
//! They come out the same in any order of arrival, and [`rebuild`] makes them again.

pub mod actions;
pub mod device_health;
mod devices;
mod groups;
pub mod inventory;
mod labels;
mod links;
mod metrics;
mod pairing;
pub mod rebuild;
mod resolve;
mod round;
mod rows;
mod sessions;
pub mod tables;
mod tally;
mod threads;
mod totals;
pub mod turns;
pub mod usage;
pub mod waits;
mod window;

use std::time::{Duration, Instant};

use actions::Analysed;
use metrics::Metrics;
use prometheus::Registry;

pub use groups::Changes;
pub use labels::agent as agent_label;
pub use links::SUBJECT_OF_RECORD;
pub use pairing::is_paired;
#[cfg(test)]
pub use resolve::resolve;
pub use round::Round;
pub use rows::{Call, GroupKey, Outcome, Run, Source};
pub use sessions::{IS_IMPORTED, SessionState, TranscriptState};
pub use tally::Tally;
pub use totals::{DAY_S, HOUR_S};
pub use window::{Centre, Reach, Window};

use crate::log::{Head, cursor};
use crate::sql;
use crate::store::{Db, Store};
use crate::worker::Workers;
use crate::worker::{
    Attempt, Follower, Guard, Job, LogRange, Schedule, Step, Taken, Wake, set_aside,
};

/// How soon another collector's commits are noticed.
const POLL: Duration = Duration::from_millis(500);
const SWEEP_EVERY: Duration = Duration::from_secs(600);

/// Keeps the views up to date until shutdown.
pub fn start(store: &Store, workers: &Workers, registry: &Registry) -> prometheus::Result<()> {
    let schedule = Schedule { wake: Wake::OnCommit, ..Schedule::every(POLL) };
    let guard = Guard::new(Views(store.clone()), store, workers);
    let job = Following {
        store: store.clone(),
        metrics: Metrics::new(registry)?,
        guard,
        swept: Instant::now(),
    };
    workers.spawn(cursor::VIEWS.0, schedule, job);
    actions::backlog::start(store, workers);
    Ok(())
}

struct Following {
    store: Store,
    metrics: Metrics,
    guard: Guard<Views>,
    swept: Instant,
}

impl Job for Following {
    async fn step(&mut self) -> anyhow::Result<Step> {
        let (store, metrics) = (&self.store, &self.metrics);
        if self.swept.elapsed() > SWEEP_EVERY {
            self.swept = Instant::now();
            let mut db = store.write().await?;
            let round = round::sweep(&mut db).await?;
            db.commit().await?;
            metrics.observe_round(&round);
        }

        let waiting = waiting(store).await?;
        let taken = self.guard.take_in(waiting).await?;
        if let Taken::Done(_, Some(round)) = &taken {
            metrics.observe_round(round);
        }
        let full = waiting.is_some_and(|range| range.len() == round::ROUND_RECORDS);
        Ok(if full { Step::More } else { taken.step(waiting) })
    }
}

/// The views' follower. It analyses calls first, and does the rest inside the lock on its cursor.
pub struct Views(pub Store);

impl Follower for Views {
    type Output = Option<Round>;

    fn name(&self) -> String {
        cursor::VIEWS.0.to_owned()
    }

    async fn take_in(&self, attempt: &Attempt) -> anyhow::Result<Option<Round>> {
        let analysed = Analysed::of_range(&self.0, attempt.range).await?;
        let mut db = self.0.write().await?;
        let round = if attempt.retry {
            let reached = cursor::VIEWS.lock(&mut db).await? >= attempt.range.end;
            if !reached || !attempt.take_back(&mut db).await? {
                return Ok(None);
            }
            set_aside::hand_on(&mut db, cursor::FINDINGS.0, attempt.range.end).await?;
            round::make_up(&mut db, attempt.range.end).await?
        } else {
            round::advance(&mut db, attempt.range, analysed).await?
        };
        attempt.commit(db).await?;
        Ok(Some(round))
    }

    /// The cursor stays, since a round leaves out what is set aside but still counts it as received.
    async fn pass_over(&self, db: &mut Db, record_id: i64) -> sqlx::Result<bool> {
        Ok(cursor::VIEWS.lock(db).await? < record_id)
    }
}

/// Looking first keeps an idle collector from taking the write lock.
async fn waiting(store: &Store) -> sqlx::Result<Option<LogRange>> {
    // Positions that retention has emptied are not part of the range.
    let ends = sql!(
        "SELECT COALESCE((SELECT MIN(id) FROM records WHERE id > position), last_record) - 1,
                last_record
         FROM cursors CROSS JOIN chain_head WHERE follower = ? AND position < last_record",
        cursor::VIEWS.0,
    );
    let ends = store.read().await?.optional(ends).await?;
    Ok(ends.map(|(start, end)| LogRange { start, end }.first(round::ROUND_RECORDS)))
}

/// Takes in everything that the log holds now, and tells how many records that was.
pub async fn catch_up(store: &Store) -> sqlx::Result<usize> {
    let end = Head::read(&mut store.read().await?).await?.last_record;
    let mut taken = 0;
    while let Some(range) = waiting(store).await?.filter(|range| range.start < end) {
        let analysed = Analysed::of_range(store, range).await?;
        let mut db = store.write().await?;
        taken += round::advance(&mut db, range, analysed).await?.fresh.len();
        db.commit().await?;
    }
    Ok(taken)
}
