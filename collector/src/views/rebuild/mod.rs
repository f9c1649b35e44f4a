//! Makes the views again from the log, while collectors go on using them.
//!
//! A few sessions at a time lose their rows and get new ones in one transaction. The views' cursor
//! stays where it is, so pages are always whole and the followers behind it never wait for long.

mod recount;
mod strays;

use std::time::Instant;

use super::actions::{self, Analysed};
use super::round::{self, ROUND_RECORDS};
use crate::log::{Entry, cursor};
use crate::sql;
use crate::store::{Change, Db, Schema, SessionRange, Sql, Store};
use crate::worker::set_aside;

/// So many records are in memory at once. Most transactions have fewer.
const RECORDS_AT_ONCE: usize = 2 * ROUND_RECORDS as usize;

pub enum Progress {
    Sessions { records_done: i64, records: i64 },
    Totals { day_us: i64 },
}

pub async fn run(
    store: &Store,
    schema: Schema,
    mut report: impl FnMut(Progress),
) -> sqlx::Result<()> {
    super::catch_up(store).await?;
    strays::remove(store).await?;

    let count = sql!("SELECT COUNT(*) FROM records WHERE session_id IS NOT NULL");
    let records: i64 = store.read().await?.value(count).await?;
    let (mut after, mut records_done) = (i64::MIN, 0);
    while after < i64::MAX {
        let sessions = next_sessions(&mut store.read().await?, after).await?;
        records_done += remake(store, schema, sessions).await?;
        report(Progress::Sessions { records_done, records: records.max(records_done) });
        after = sessions.last;
    }
    locked(store, async |db| actions::rows::end_backlog(db).await).await?;

    recount::devices(store).await?;
    recount::days(store, |day_us| report(Progress::Totals { day_us })).await
}

/// As many whole sessions as make a round.
async fn next_sessions(db: &mut Db, after: i64) -> sqlx::Result<SessionRange> {
    let query = "SELECT session_id FROM records WHERE session_id > ?
                 ORDER BY session_id LIMIT 1 OFFSET ?";
    let last: Option<(i64,)> = db.optional(sql!(query, after, ROUND_RECORDS)).await?;
    Ok(SessionRange { after, last: last.map_or(i64::MAX, |(last,)| last) })
}

/// Tells how many records the sessions have.
async fn remake(store: &Store, schema: Schema, sessions: SessionRange) -> sqlx::Result<i64> {
    let mut analysed = analyse_first(&mut store.read().await?, sessions).await?;

    locked(store, async |db| {
        schema.apply(db, Change::Rebuild(sessions)).await?;

        let ids = viewed_records(db, sessions).await?;
        for chunk in ids.chunks(RECORDS_AT_ONCE) {
            let from = sql!("records r WHERE r.id ? ORDER BY r.id", Sql::in_ints(chunk.to_vec()));
            let entries = Entry::select(db, from).await?;
            round::replay(db, entries, std::mem::take(&mut analysed)).await?;
        }
        Ok(ids.len() as i64)
    })
    .await
}

/// This needs no lock. What a very long session has beyond it is analysed as its turn comes.
async fn analyse_first(db: &mut Db, sessions: SessionRange) -> sqlx::Result<Analysed> {
    let set_aside = set_aside::ids(db, cursor::VIEWS.0).await?;
    let ids = viewed_records(db, sessions).await?.into_iter().take(RECORDS_AT_ONCE);

    let mut analysed = Analysed::default();
    analysed.complete(db, ids.filter(|id| !set_aside.contains(id)).collect()).await?;
    Ok(analysed)
}

async fn viewed_records(db: &mut Db, sessions: SessionRange) -> sqlx::Result<Vec<i64>> {
    let position = cursor::VIEWS.read(db).await?.unwrap_or(0);
    // Adding 0 keeps the engines on the sessions' index, and off the whole log's.
    let query = "SELECT id FROM records WHERE ? AND id + 0 <= ? ORDER BY id + 0";
    db.column(sql!(query, sessions.holds_row(), position)).await
}

/// Changes the views in one transaction, and then leaves them to the collectors for as long again.
async fn locked<T>(
    store: &Store,
    change: impl AsyncFnOnce(&mut Db) -> sqlx::Result<T>,
) -> sqlx::Result<T> {
    let mut db = store.write().await?;
    cursor::VIEWS.lock(&mut db).await?;
    let began = Instant::now();
    let outcome = change(&mut db).await?;
    db.commit().await?;

    tokio::time::sleep(began.elapsed()).await;
    Ok(outcome)
}
