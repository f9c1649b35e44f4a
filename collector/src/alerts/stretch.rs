//! Following the log with little time in the write lock: a follower reads and works out a stretch
//! of records first, and commits only if no other collector has done that stretch meanwhile.

use std::time::Duration;

use crate::app::App;
use crate::log::cursor::Cursor;
use crate::sql;
use crate::store::{Db, Sql, Store};

pub(crate) const MAX_RECORDS: i64 = 10_000;
const PAUSE: Duration = Duration::from_millis(250);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(5);

/// The records after `start`, up to and with `end`.
#[derive(Clone, Copy)]
pub(crate) struct Stretch {
    pub start: i64,
    pub end: i64,
}

impl Stretch {
    pub fn new(start: i64, limit: i64) -> Option<Self> {
        (start < limit).then(|| Self { start, end: limit.min(start + MAX_RECORDS) })
    }

    pub fn is_full(self) -> bool {
        self.end - self.start == MAX_RECORDS
    }

    pub fn holds(self, column: &'static str) -> Sql {
        sql!("? > ? AND ? <= ?", sql!(column), self.start, sql!(column), self.end)
    }

    /// A transaction with the cursor moved past the stretch, unless somebody else has moved it.
    pub async fn claim(self, store: &Store, cursor: &Cursor<'_>) -> sqlx::Result<Option<Db>> {
        let mut db = store.write().await?;
        if cursor.lock(&mut db).await? != self.start {
            return Ok(None);
        }
        cursor.set(&mut db, self.end).await?;
        Ok(Some(db))
    }
}

/// Rests after a step, unless it said that it has more to do. Tells whether to go on.
pub(crate) async fn pace(app: &App, what: &str, more: anyhow::Result<bool>) -> bool {
    let pause = match more {
        Ok(true) => Duration::ZERO,
        Ok(false) => PAUSE,
        Err(error) => {
            tracing::error!(%error, "cannot {what}");
            PAUSE_AFTER_ERROR
        }
    };
    app.shutdown.run_until_cancelled(tokio::time::sleep(pause)).await.is_some()
}
