//! The fleet's records that devices gave up, could not parse, or numbered but never delivered.

use crate::identity::Scope;
use crate::log::cursor;
use crate::sql;
use crate::store::Db;

#[derive(sqlx::FromRow)]
pub struct Losses {
    pub devices: i64,
    pub dropped: i64,
    pub unparsed: i64,
    pub missing: i64,
}

impl Losses {
    pub async fn of_fleet(db: &mut Db, scope: Scope) -> sqlx::Result<Self> {
        // A check-in may speak of batches that the totals have yet to count.
        let counted_until = sql!(
            "COALESCE((SELECT received_us FROM batches
                       WHERE first_record > (SELECT position FROM cursors WHERE follower = ?)
                       ORDER BY first_record LIMIT 1), ?)",
            cursor::VIEWS.0,
            i64::MAX,
        );
        db.one(sql!(
            "SELECT COUNT(*) AS devices, CAST(COALESCE(SUM(dropped), 0) AS BIGINT) AS dropped,
               CAST(COALESCE(SUM(unparsed), 0) AS BIGINT) AS unparsed,
               CAST(COALESCE(SUM(CASE WHEN gap > 0 THEN gap END), 0) AS BIGINT) AS missing
             FROM (SELECT t.dropped, t.unparsed,
                     CASE WHEN settled_seq > t.next_seq AND checked_in_us < ? THEN settled_seq
                          ELSE t.next_seq END - t.received AS gap
                   FROM device_totals t JOIN devices d ON d.id = t.device_id WHERE ?) losses
             WHERE dropped > 0 OR unparsed > 0 OR gap > 0",
            counted_until,
            match scope {
                Scope::Everyone => sql!("TRUE"),
                Scope::Person(id) => sql!("d.person_id = ?", id),
            },
        ))
        .await
    }
}
