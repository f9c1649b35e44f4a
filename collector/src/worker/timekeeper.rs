//! The time by which things are removed. It does not follow a clock that jumps.
//!
//! Collectors count time for themselves while they run, and save it in the database. When the
//! clock departs from that, whether it is wrong or nothing ran for a while, the difference is not
//! counted until an admin confirms it, or the clock has stuck to it for long enough.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::json;

use super::{Schedule, Step, Workers};
use crate::base::clock::{self, MINUTE_US};
use crate::log::{Audit, AuditAction, Head};
use crate::sql;
use crate::store::{Db, Store};

/// A restart, a correction by NTP, and the differences between collectors are within this.
const TOLERANCE_US: i64 = 10 * MINUTE_US;
/// A clock is believed once collectors have run with it for this part of its jump.
const PROBATION_DIVISOR: i64 = 4;

/// One process's count of time.
#[derive(Clone, Default)]
pub struct Timekeeper(Arc<Mutex<Option<Anchor>>>);

/// The trusted time at one moment of the monotonic clock.
#[derive(Clone, Copy)]
struct Anchor {
    trusted_us: i64,
    at: Instant,
}

#[derive(Clone, Copy, sqlx::FromRow)]
struct Saved {
    time_us: i64,
    doubted_since_us: Option<i64>,
}

/// What the clock says, and what has been counted. They are the same unless the clock is doubted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    pub clock_us: i64,
    pub trusted_us: i64,
    /// In trusted time.
    doubted_since_us: Option<i64>,
}

impl Anchor {
    fn now_us(self) -> i64 {
        self.trusted_us + self.at.elapsed().as_micros() as i64
    }
}

impl Reading {
    fn new(saved: Saved, counted_us: i64, clock_us: i64) -> Self {
        let agrees = |time_us: i64| (clock_us - time_us).abs() <= TOLERANCE_US;
        if saved.time_us == 0 || agrees(counted_us) {
            return Self::believing(clock_us);
        }

        let doubted_since_us = saved.doubted_since_us.or(Some(counted_us));
        Self { clock_us, trusted_us: counted_us, doubted_since_us }
    }

    pub fn believing(clock_us: i64) -> Self {
        Self { clock_us, trusted_us: clock_us, doubted_since_us: None }
    }

    /// The time to work out ages by. It is never ahead of the clock, so changing the database's
    /// count cannot make a record old.
    pub fn now_us(self) -> i64 {
        self.clock_us.min(self.trusted_us)
    }

    /// How far the clock is ahead. It is negative if the clock is behind.
    pub fn jump_us(self) -> i64 {
        self.clock_us - self.trusted_us
    }

    /// How much longer a collector must run with a doubted clock before it is believed.
    pub fn probation_left_us(self) -> Option<i64> {
        let served_us = self.trusted_us - self.doubted_since_us?;
        Some((self.jump_us().abs() / PROBATION_DIVISOR - served_us).max(0))
    }
}

impl Timekeeper {
    /// Keeps counting until shutdown.
    pub fn start(&self, store: &Store, workers: &Workers) {
        /// A collector that is killed loses no more than this of the time that it has counted.
        const TICK_EVERY: Duration = Duration::from_secs(60);

        let (store, timekeeper) = (store.clone(), self.clone());
        let tick = move || {
            let (store, timekeeper) = (store.clone(), timekeeper.clone());
            async move { Ok(timekeeper.tick(&store).await.map(|_| Step::Idle)?) }
        };
        workers.spawn("timekeeper", Schedule::every(TICK_EVERY), tick);
    }

    /// From this process's own count since its last [`tick`](Self::tick), without the database.
    pub fn glance(&self) -> Reading {
        let clock_us = clock::now_us();
        let counted_us = self.anchor().map_or(clock_us, Anchor::now_us);
        Reading::new(Saved { time_us: counted_us, doubted_since_us: None }, counted_us, clock_us)
    }

    /// Changes nothing.
    pub async fn read(&self, db: &mut Db) -> sqlx::Result<Reading> {
        let saved: Saved = db.one(sql!("SELECT * FROM trusted_time")).await?;

        // The saved time goes back only when a clock is believed, which outdates our own count.
        let anchor =
            self.anchor().filter(|anchor| anchor.trusted_us <= saved.time_us + TOLERANCE_US);
        let counted_us = anchor.map_or(0, Anchor::now_us).max(saved.time_us);
        Ok(Reading::new(saved, counted_us, clock::now_us()))
    }

    /// Saves the time that has passed.
    pub async fn tick(&self, store: &Store) -> sqlx::Result<Reading> {
        let mut db = store.write().await?;
        let head = Head::lock(&mut db).await?;
        let mut reading = self.read(&mut db).await?;
        if reading.probation_left_us() == Some(0) {
            reading = believe(&mut db, reading, "collector").await?;
        }

        self.save(db, &head, reading).await?;
        Ok(reading)
    }

    /// Takes the clock to be right. Returns what was thought of it before.
    pub async fn confirm(&self, store: &Store, actor: &str) -> sqlx::Result<Reading> {
        let mut db = store.write().await?;
        let head = Head::lock(&mut db).await?;
        let before = self.read(&mut db).await?;
        let believed = believe(&mut db, before, actor).await?;

        self.save(db, &head, believed).await?;
        Ok(before)
    }

    async fn save(&self, mut db: Db, head: &Head, reading: Reading) -> sqlx::Result<()> {
        let anchor = Anchor { trusted_us: reading.trusted_us, at: Instant::now() };
        db.run(sql!(
            "UPDATE trusted_time SET time_us = ?, doubted_since_us = ?",
            reading.trusted_us,
            reading.doubted_since_us,
        ))
        .await?;

        if head.received_us > reading.trusted_us {
            // Times of receipt never go back, so those in the future say nothing about age.
            db.run(sql!(
                "INSERT INTO receipt_marks (position, time_us) VALUES (?, ?) ON CONFLICT DO NOTHING",
                head.last_record,
                reading.trusted_us,
            ))
            .await?;
        } else if reading.jump_us() < 0 {
            // What arrives under a clock that is behind must not look old once that is put right.
            Head::advance_time(&mut db, reading.trusted_us).await?;
        } else {
            db.run(sql!("DELETE FROM receipt_marks")).await?;
        }

        db.commit().await?;
        *self.anchor() = Some(anchor);
        Ok(())
    }

    fn anchor(&self) -> MutexGuard<'_, Option<Anchor>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn believe(db: &mut Db, reading: Reading, actor: &str) -> sqlx::Result<Reading> {
    let Some(since_us) = reading.doubted_since_us else { return Ok(reading) };

    // These marks were made by the count that is now given up.
    let wrong_from_us = since_us.min(reading.clock_us);
    db.run(sql!("DELETE FROM receipt_marks WHERE time_us >= ?", wrong_from_us)).await?;

    let (counted, believed) =
        (clock::rfc3339(reading.trusted_us), clock::rfc3339(reading.clock_us));
    let details = json!({"counted": counted, "clock": believed});
    Audit { action: AuditAction::ClockConfirmed, actor, details }.append(db).await?;
    Ok(Reading::believing(reading.clock_us))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::clock::DAY_US;

    const STOPPED_US: i64 = 20_000 * DAY_US;

    fn after_a_jump(jump_us: i64, running_us: i64) -> Reading {
        let saved = Saved { time_us: STOPPED_US, doubted_since_us: Some(STOPPED_US) };
        Reading::new(saved, STOPPED_US + running_us, STOPPED_US + running_us + jump_us)
    }

    #[test]
    fn a_short_stop_counts_and_a_jump_does_not() {
        assert_eq!(after_a_jump(MINUTE_US, 0).now_us(), STOPPED_US + MINUTE_US);
        assert_eq!(after_a_jump(MINUTE_US, 0).probation_left_us(), None);
        assert_eq!(after_a_jump(2 * DAY_US, MINUTE_US).now_us(), STOPPED_US + MINUTE_US);
        assert_eq!(after_a_jump(-2 * DAY_US, 0).now_us(), STOPPED_US - 2 * DAY_US);
    }

    #[test]
    fn a_longer_jump_takes_longer_to_be_believed() {
        assert_eq!(after_a_jump(20 * DAY_US, DAY_US).probation_left_us(), Some(4 * DAY_US));
        assert_eq!(after_a_jump(-20 * DAY_US, 6 * DAY_US).probation_left_us(), Some(0));
        assert_eq!(after_a_jump(4_000 * DAY_US, 0).probation_left_us(), Some(1_000 * DAY_US));
    }
}
