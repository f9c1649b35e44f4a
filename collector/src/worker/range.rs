//! The part of the log that a follower deals with in one step.

use serde::{Deserialize, Serialize};

use crate::log::cursor::{self, Cursor};
use crate::sql;
use crate::store::{Db, Sql};

const MAX_RECORDS: i64 = 10_000;

/// The records after `start`, up to and with `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogRange {
    pub start: i64,
    pub end: i64,
}

impl LogRange {
    /// One step's worth of the records after `start` and up to `limit`, if there are any.
    pub fn new(start: i64, limit: i64) -> Option<Self> {
        (start < limit).then(|| Self { start, end: limit.min(start + MAX_RECORDS) })
    }

    pub fn only(record_id: i64) -> Self {
        Self { start: record_id - 1, end: record_id }
    }

    /// At most this many of its first records.
    pub fn first(self, records: i64) -> Self {
        Self { start: self.start, end: self.start + self.len().min(records) }
    }

    pub fn len(self) -> i64 {
        self.end - self.start
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    pub fn is_full(self) -> bool {
        self.len() == MAX_RECORDS
    }

    pub fn holds(self, column: &'static str) -> Sql {
        sql!("? > ? AND ? <= ?", sql!(column), self.start, sql!(column), self.end)
    }

    /// Moves the cursor past the range, unless somebody else has moved it. Tells whether it did.
    pub async fn claim(self, db: &mut Db, cursor: &Cursor<'_>) -> sqlx::Result<bool> {
        if cursor.lock(db).await? != self.start {
            return Ok(false);
        }
        cursor.set(db, self.end).await?;
        Ok(true)
    }
}

/// How far the views have come. All other work stays behind them, since it asks them about its
/// records.
#[derive(Clone, Copy)]
pub struct Viewed(pub i64);

impl Viewed {
    pub async fn read(db: &mut Db) -> sqlx::Result<Self> {
        Ok(Self(cursor::VIEWS.read(db).await?.unwrap_or(0)))
    }

    /// What the views have beyond `position`, which may be empty. There is no answer while they
    /// are before it, as for a follower that has just begun at the end of the log.
    pub fn beyond(self, position: i64) -> Option<LogRange> {
        (position <= self.0).then_some(LogRange { start: position, end: self.0 })
    }
}
