//! An export's saved place, and the lease under which one collector at a time moves it.
//!
//! No transaction is open while a receiver is waited for. A collector that loses its lease cannot
//! commit, so the worst that two can do is to send an item twice.

use std::time::Duration;

use super::gaps::Gap;
use super::tables;
use super::window::Window;
use crate::base::clock::{self, SECOND_US};
use crate::base::random;
use crate::sql;
use crate::store::{Db, Sql, Store};

const LEASE_US: i64 = 15 * SECOND_US;
/// How far the clocks of collectors on one database may differ.
const SKEW_US: i64 = 30 * SECOND_US;
pub(super) const RENEW_EVERY: Duration = Duration::from_secs(4);

#[derive(Clone, Debug, sqlx::FromRow)]
pub(super) struct Progress {
    pub position: i64,
    pub created_after: i64,
    holder: Option<String>,
    pub busy_until_us: i64,
    pub sent: i64,
    pub sent_us: Option<i64>,
    /// In a row, since the last success.
    pub failures: i64,
    pub error: Option<String>,
    pub error_us: Option<i64>,
    pub behind: i64,
    /// When the first record that is still to go was received.
    pub oldest_us: Option<i64>,
    pub lost: i64,
}

impl Progress {
    pub async fn read(db: &mut Db, name: &str) -> sqlx::Result<Self> {
        // A wrong clock may have left times of receipt in the future. The records' own then serve.
        let now_us = clock::now_us();
        let received_us = sql!(
            "CASE WHEN received_us <= ? THEN received_us ELSE
               (SELECT time_us FROM records WHERE id > position AND time_us <= ? ORDER BY id LIMIT 1)
             END",
            now_us + SKEW_US,
            now_us,
        );
        db.one(sql!(
            "SELECT e.*, (SELECT last_record FROM chain_head) - position AS behind,
                    (SELECT ? FROM batches WHERE first_record > position
                     ORDER BY first_record LIMIT 1) AS oldest_us,
                    (SELECT CAST(COALESCE(SUM(lost), 0) AS BIGINT) FROM export_gaps
                     WHERE export = name) AS lost
             FROM exports e WHERE name = ?",
            received_us,
            name,
        ))
        .await
    }

    /// Whether another collector is sending, or the next attempt is not due. A lease or a pause
    /// that was set by a clock ahead of ours does not count.
    pub fn is_busy(&self) -> bool {
        let now_us = clock::now_us();
        let set_us = match self.holder {
            Some(_) => Some(self.busy_until_us - LEASE_US),
            None => self.error_us.filter(|_| self.failures > 0),
        };
        self.busy_until_us > now_us && set_us.is_some_and(|set_us| set_us <= now_us + SKEW_US)
    }

    pub fn lag_us(&self) -> i64 {
        self.oldest_us.map_or(0, |oldest_us| (clock::now_us() - oldest_us).max(0))
    }
}

pub(super) struct Lease<'a> {
    store: &'a Store,
    name: &'a str,
    holder: String,
}

impl<'a> Lease<'a> {
    /// Only if nobody has moved the export, or tried to, since `seen` was read.
    pub async fn take(
        store: &'a Store,
        name: &'a str,
        seen: &Progress,
    ) -> sqlx::Result<Option<Self>> {
        let lease = Self { store, name, holder: hex::encode(random::bytes::<8>()) };
        let changes =
            sql!("holder = ?, busy_until_us = ?", &lease.holder, clock::now_us() + LEASE_US);
        let unmoved = sql!("position = ? AND busy_until_us = ?", seen.position, seen.busy_until_us);
        let taken = tables::update(&mut store.write_each().await?, name, changes, unmoved).await?;
        Ok(taken.then_some(lease))
    }

    /// Tells whether it is still ours.
    pub async fn renew(&self) -> sqlx::Result<bool> {
        let changes = sql!("busy_until_us = ?", clock::now_us() + LEASE_US);
        self.update(&mut self.store.write_each().await?, changes).await
    }

    pub async fn release(self) -> sqlx::Result<()> {
        let changes = sql!("holder = NULL, busy_until_us = 0");
        self.update(&mut self.store.write_each().await?, changes).await.map(drop)
    }

    pub async fn fail(self, error: &str, pause: Duration) -> sqlx::Result<()> {
        let now_us = clock::now_us();
        let changes = sql!(
            "holder = NULL, busy_until_us = ?, failures = failures + 1, error = ?, error_us = ?",
            now_us + pause.as_micros() as i64,
            error,
            now_us,
        );
        self.update(&mut self.store.write_each().await?, changes).await.map(drop)
    }

    pub async fn commit(self, window: &Window, sent: i64, gaps: &[Gap]) -> sqlx::Result<()> {
        let mut db = self.store.write().await?;
        let now_us = clock::now_us();
        let changes = sql!(
            "holder = NULL, busy_until_us = ?, failures = 0, position = ?, sent = sent + ?,
             sent_us = COALESCE(?, sent_us)",
            now_us,
            window.end,
            sent,
            (sent > 0).then_some(now_us),
        );
        if !self.update(&mut db, changes).await? {
            return Ok(());
        }
        tables::save_pending(&mut db, self.name, window).await?;
        for gap in gaps {
            tables::save_gap(&mut db, self.name, gap).await?;
        }
        db.commit().await
    }

    async fn update(&self, db: &mut Db, changes: Sql) -> sqlx::Result<bool> {
        tables::update(db, self.name, changes, sql!("holder = ?", &self.holder)).await
    }
}
