//! How far each follower is behind the log.

use crate::base::clock;
use crate::sql;
use crate::store::Db;

#[derive(sqlx::FromRow)]
pub struct Lag {
    pub follower: String,
    /// Those that it has yet to deal with.
    pub records: i64,
    /// When the first of them was received.
    oldest_us: Option<i64>,
}

impl Lag {
    pub async fn of_all(db: &mut Db) -> sqlx::Result<Vec<Self>> {
        db.all(sql!(
            "SELECT follower, (SELECT last_record FROM chain_head) - position AS records,
                    (SELECT received_us FROM batches WHERE first_record <= position + 1
                     ORDER BY first_record DESC LIMIT 1) AS oldest_us
             FROM cursors ORDER BY follower"
        ))
        .await
    }

    pub fn age_us(&self) -> i64 {
        let oldest_us = self.oldest_us.filter(|_| self.records > 0);
        oldest_us.map_or(0, |oldest_us| (clock::now_us() - oldest_us).max(0))
    }
}
