//! A follower's place in the log.
//!
//! A follower locks its cursor and commits it together with its effects. So each record takes
//! effect once, whichever collector gets to it, and none has to lead.

use crate::sql;
use crate::store::{Db, Sql};

pub struct Cursor<'a>(pub &'a str);

/// The views' own cursor. Whoever changes a view locks it first.
pub const VIEWS: Cursor = Cursor("views");
pub const FINDINGS: Cursor = Cursor("findings");
pub const ALERTS: Cursor = Cursor("alerts");
/// A setting that exists while [`ALERTS`] serves only the default rules, which send nothing.
pub const DEFAULT_ALERTS_ALONE: &str = "default_alerts_alone";

impl Cursor<'_> {
    /// The last record dealt with, if the follower exists.
    pub async fn read(&self, db: &mut Db) -> sqlx::Result<Option<i64>> {
        let query = sql!("SELECT position FROM cursors WHERE follower = ?", self.0);
        Ok(db.optional(query).await?.map(|(position,)| position))
    }

    pub async fn lock(&self, db: &mut Db) -> sqlx::Result<i64> {
        db.value(sql!(
            "SELECT position FROM cursors WHERE follower = ? ?",
            self.0,
            Sql::for_update()
        ))
        .await
    }

    /// Starts the follower at the end of the log, unless it exists.
    pub async fn begin_at_end(&self, db: &mut Db) -> sqlx::Result<()> {
        let insert = "INSERT INTO cursors (follower, position)
                      SELECT ?, last_record FROM chain_head WHERE TRUE ON CONFLICT DO NOTHING";
        db.run(sql!(insert, self.0)).await.map(drop)
    }

    pub async fn remove(&self, db: &mut Db) -> sqlx::Result<()> {
        db.run(sql!("DELETE FROM cursors WHERE follower = ?", self.0)).await.map(drop)
    }

    /// Creates the follower if need be.
    pub async fn set(&self, db: &mut Db, position: i64) -> sqlx::Result<()> {
        let upsert = sql!(
            "INSERT INTO cursors (follower, position) VALUES (?, ?)
             ON CONFLICT (follower) DO UPDATE SET position = excluded.position",
            self.0,
            position,
        );
        db.run(upsert).await.map(drop)
    }
}
