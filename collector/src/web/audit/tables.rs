//! Which sessions each entry's reader saw, and whose those were that have expired since.

use super::sessions::{HAS_SESSION, SeenBlock, SessionSet};
use crate::base::ids::SessionId;
use crate::store::{Change, Db, Insert, Sql, Tables};
use crate::{row, sql};

const MERGED: &str = "expired_sessions";

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &[],
    impersonal: &["expired_sessions", "session_views"],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Expire(expired) => {
            forget(db, Sql::in_ints(expired.records.iter().copied())).await?
        }
        Change::Bridge { first_record, last_record } => {
            forget(db, sql!("BETWEEN ? AND ?", first_record, last_record)).await?;
        }
        Change::DropSessions(ids) => {
            db.run(sql!(
                "INSERT INTO expired_sessions (id, external_id, person_id, device_id)
                 SELECT id, external_id, person_id, device_id FROM sessions s WHERE s.id ? AND ?",
                Sql::in_ints(ids.to_vec()),
                was_seen(),
            ))
            .await?;
        }
        Change::Erase(person) => {
            let delete = "DELETE FROM expired_sessions WHERE person_id = ?
                          OR device_id IN (SELECT id FROM devices WHERE person_id = ?)";
            db.run(sql!(delete, person.id, person.id)).await?;
        }
        Change::Merge { from_id, into_id, notes } => {
            let update =
                "UPDATE expired_sessions SET person_id = ? WHERE person_id = ? RETURNING id";
            notes.set(MERGED, db.column::<SessionId>(sql!(update, into_id, from_id)).await?);
        }
        Change::Unmerge { from_id, into_id, notes } => {
            let ids = Sql::in_ints(notes.get::<Vec<SessionId>>(MERGED));
            let update = "UPDATE expired_sessions SET person_id = ? WHERE person_id = ? AND id ?";
            db.run(sql!(update, from_id, into_id, ids)).await?;
        }
        Change::Rebuild(_) => {}
    }
    Ok(())
}

fn was_seen() -> Sql {
    let query = "EXISTS (SELECT 1 FROM session_views v WHERE v.block = s.id / 63 AND ?)";
    sql!(query, sql!(HAS_SESSION))
}

/// An expired session goes with the last entry that is about it.
async fn forget(db: &mut Db, entries: Sql) -> sqlx::Result<()> {
    let delete = sql!("DELETE FROM session_views WHERE record_id ? RETURNING block", entries);
    let blocks: Vec<i64> = db.column(delete).await?;
    if blocks.is_empty() {
        return Ok(());
    }

    let delete = "DELETE FROM expired_sessions AS s WHERE (s.id / 63) ? AND NOT ?";
    db.run(sql!(delete, Sql::in_ints(blocks), was_seen())).await.map(drop)
}

/// `is_chained` says that the log itself tells of these sessions.
pub(super) async fn add_views(
    db: &mut Db,
    record_id: i64,
    sessions: &SessionSet,
    is_chained: bool,
) -> sqlx::Result<()> {
    let mut insert = Insert::into("session_views (record_id, block, bits, is_chained)")
        .on_conflict(
        "ON CONFLICT (record_id, block) DO UPDATE SET bits = session_views.bits | excluded.bits,
               is_chained = session_views.is_chained AND excluded.is_chained",
    );
    for (block, bits) in &sessions.0 {
        insert.push(row![record_id, *block, *bits, is_chained]);
    }
    insert.run(db).await
}

/// Rows that the caller now has to put into the log.
pub(super) async fn take_unchained(db: &mut Db, limit: i64) -> sqlx::Result<Vec<SeenBlock>> {
    db.all(sql!(
        "UPDATE session_views SET is_chained = TRUE WHERE (record_id, block) IN
           (SELECT record_id, block FROM session_views WHERE NOT is_chained
            ORDER BY record_id, block LIMIT ?)
         RETURNING record_id, block, bits",
        limit
    ))
    .await
}
