//! Counts the totals again. Those that are retired stay, because the log no longer has what they
//! count.

use super::locked;
use crate::base::clock::DAY_US;
use crate::log::cursor;
use crate::sql;
use crate::store::{Db, Row, Store};
use crate::views::devices::{self, DeviceTotals};
use crate::views::round::ROUND_RECORDS;
use crate::views::totals::{Count, DAY_S, HOUR_S, Totals};
use crate::views::{Call, Run};

/// The whole log is read outside the lock, and only what has come since inside it.
pub(super) async fn devices(store: &Store) -> sqlx::Result<()> {
    let mut db = store.snapshot(None).await?;
    let counted_to = cursor::VIEWS.read(&mut db).await?.unwrap_or(0);
    let totals = DeviceTotals::count(&mut db, counted_to).await?;
    drop(db);

    locked(store, async |db| {
        totals.replace_stored(db).await?;
        let position = cursor::VIEWS.lock(db).await?;
        let losses = devices::losses(db, counted_to, position).await?;
        devices::take_in(db, counted_to, position, &losses).await
    })
    .await
}

/// One day in each transaction.
pub(super) async fn days(store: &Store, mut report: impl FnMut(i64)) -> sqlx::Result<()> {
    let mut from_us = i64::MIN;
    while let Some(day_us) = next_day(store, from_us).await? {
        locked(store, async |db| count_day(db, day_us).await).await?;
        report(day_us);
        from_us = day_us + DAY_US;
    }
    Ok(())
}

/// The first that has rows or totals.
async fn next_day(store: &Store, from_us: i64) -> sqlx::Result<Option<i64>> {
    let first = |column: &'static str, table: &'static str| {
        let (column, table) = (sql!(column), sql!(table));
        sql!(
            "SELECT MIN(?) AS first_us FROM ? WHERE ? >= ?",
            column.clone(),
            table,
            column,
            from_us
        )
    };
    let query = sql!(
        "SELECT MIN(first_us) FROM (? UNION ALL ? UNION ALL ? AND span_s = ?
                                      UNION ALL ? AND span_s = ?) AS firsts",
        first("time_us", "tool_calls"),
        first("time_us", "hook_runs"),
        first("start_us", "call_totals"),
        DAY_S,
        first("start_us", "hook_totals"),
        DAY_S,
    );
    let first_us: Option<i64> = store.read().await?.value(query).await?;
    Ok(first_us.map(|time_us| time_us - time_us.rem_euclid(DAY_US)))
}

async fn count_day(db: &mut Db, day_us: i64) -> sqlx::Result<()> {
    for delete in ["DELETE FROM call_totals WHERE ?", "DELETE FROM hook_totals WHERE ?"] {
        let of_day = sql!(
            "NOT retired AND span_s IN (?, ?) AND start_us >= ? AND start_us < ?",
            HOUR_S,
            DAY_S,
            day_us,
            day_us + DAY_US,
        );
        db.run(sql!(delete, of_day)).await?;
    }

    let mut totals = Totals::default();
    each_row(db, "tool_calls", day_us, |agent, call: &Call| {
        totals.call(Count::Add, agent, call);
        (call.time_us, call.id)
    })
    .await?;
    each_row(db, "hook_runs", day_us, |agent, run: &Run| {
        totals.run(Count::Add, agent, run);
        (run.time_us, run.id)
    })
    .await?;
    totals.save(db).await
}

#[derive(sqlx::FromRow)]
struct WithAgent<T> {
    agent: String,
    #[sqlx(flatten)]
    row: T,
}

/// Reads the day's rows a page at a time. `count` returns the row's time and id.
async fn each_row<T>(
    db: &mut Db,
    table: &'static str,
    day_us: i64,
    mut count: impl FnMut(&str, &T) -> (i64, i64),
) -> sqlx::Result<()>
where
    WithAgent<T>: Row,
{
    let (mut time_us, mut id) = (day_us, i64::MIN);
    loop {
        let page = sql!(
            "SELECT v.*, (SELECT agent FROM sessions WHERE id = v.session_id) AS agent FROM ? v
             WHERE time_us >= ? AND time_us < ? AND (time_us > ? OR id > ?)
             ORDER BY time_us, id LIMIT ?",
            sql!(table),
            time_us,
            day_us + DAY_US,
            time_us,
            id,
            ROUND_RECORDS,
        );
        let rows: Vec<WithAgent<T>> = db.all(page).await?;
        for WithAgent { agent, row } in &rows {
            (time_us, id) = count(agent, row);
        }
        if rows.len() < ROUND_RECORDS as usize {
            return Ok(());
        }
    }
}
