//! The records that a follower has passed over. Users see them as "not analysed".

use std::collections::HashSet;

use hooktrail_core::words;

use crate::base::clock;
use crate::base::ids::SessionId;
use crate::sql;
use crate::store::{Db, Sql};

words! {
    /// What the record did to its analysis.
    pub enum Cause {
        Error = "error",
        Panic = "panic",
        Stall = "stall",
        /// The process died, of a fault or for lack of memory.
        Crash = "crash",
        /// An earlier follower has only now taken it in, so this one is to look at it again.
        Late = "late",
    }
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct SetAside {
    pub record_id: i64,
    pub follower: String,
    #[sqlx(try_from = "String")]
    pub cause: Cause,
    pub noticed_us: i64,
    /// It waits to be tried again.
    pub retry: bool,
    pub session_id: Option<SessionId>,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Count {
    pub follower: String,
    pub records: i64,
}

/// A follower that has set nothing aside is left out.
pub async fn count_by_follower(db: &mut Db) -> sqlx::Result<Vec<Count>> {
    db.all(sql!(
        "SELECT follower, COUNT(*) AS records FROM set_aside GROUP BY follower ORDER BY follower"
    ))
    .await
}

/// In the order of the log. `condition` calls the table of records `r`.
pub async fn list(db: &mut Db, condition: Sql, limit: i64) -> sqlx::Result<Vec<SetAside>> {
    db.all(sql!(
        "SELECT a.*, r.session_id FROM set_aside a CROSS JOIN records r
         WHERE r.id = a.record_id AND ? ORDER BY a.record_id, a.follower LIMIT ?",
        condition,
        limit,
    ))
    .await
}

/// The followers that have passed over the record `r`, between commas, or else NULL.
pub fn followers_of_record() -> Sql {
    sql!(
        "(SELECT string_agg(follower, ',' ORDER BY follower) FROM set_aside WHERE record_id = r.id)"
    )
}

pub async fn ids(db: &mut Db, follower: &str) -> sqlx::Result<HashSet<i64>> {
    let rows = db.all(sql!("SELECT record_id FROM set_aside WHERE follower = ?", follower)).await?;
    Ok(rows.into_iter().map(|(record_id,)| record_id).collect())
}

/// Those that any follower has passed over.
pub async fn all_ids(db: &mut Db) -> sqlx::Result<Vec<i64>> {
    db.column(sql!("SELECT DISTINCT record_id FROM set_aside")).await
}

/// Asks every follower to try its records again, and tells how many there are.
pub async fn retry_all(db: &mut Db) -> sqlx::Result<i64> {
    db.run(sql!("UPDATE set_aside SET retry = TRUE")).await?;
    db.value(sql!("SELECT COUNT(DISTINCT record_id) FROM set_aside")).await
}

/// Asks the follower with this cursor to look at the record again. It may be reading the record
/// just now, so its position does not tell that it has yet to come there.
pub async fn hand_on(db: &mut Db, follower: &str, record_id: i64) -> sqlx::Result<()> {
    let upsert = sql!(
        "INSERT INTO set_aside (record_id, follower, cause, noticed_us, retry)
         SELECT ?, follower, ?, ?, TRUE FROM cursors WHERE follower = ?
         ON CONFLICT (record_id, follower) DO UPDATE SET retry = TRUE",
        record_id,
        Cause::Late.as_str(),
        clock::now_us(),
        follower,
    );
    db.run(upsert).await.map(drop)
}

pub(super) async fn next_retry(
    db: &mut Db,
    follower: &str,
    after: i64,
) -> sqlx::Result<Option<i64>> {
    db.value(sql!(
        "SELECT MIN(record_id) FROM set_aside WHERE follower = ? AND retry AND record_id > ?",
        follower,
        after,
    ))
    .await
}

/// Tells whether the record is in the log and was not set aside before.
pub(super) async fn add(
    db: &mut Db,
    follower: &str,
    record_id: i64,
    cause: Cause,
) -> sqlx::Result<bool> {
    let insert = sql!(
        "INSERT INTO set_aside (record_id, follower, cause, noticed_us)
         SELECT id, ?, ?, ? FROM records WHERE id = ? ON CONFLICT DO NOTHING",
        follower,
        cause.as_str(),
        clock::now_us(),
        record_id,
    );
    Ok(db.run(insert).await? == 1)
}

/// The record has failed its retry.
pub(super) async fn keep(
    db: &mut Db,
    follower: &str,
    record_id: i64,
    cause: Cause,
) -> sqlx::Result<()> {
    let update = sql!(
        "UPDATE set_aside SET retry = FALSE, cause = ?, noticed_us = ?
         WHERE record_id = ? AND follower = ?",
        cause.as_str(),
        clock::now_us(),
        record_id,
        follower,
    );
    db.run(update).await.map(drop)
}

/// Tells whether it was set aside until now.
pub async fn remove(db: &mut Db, follower: &str, record_id: i64) -> sqlx::Result<bool> {
    let delete =
        sql!("DELETE FROM set_aside WHERE record_id = ? AND follower = ?", record_id, follower);
    Ok(db.run(delete).await? == 1)
}
