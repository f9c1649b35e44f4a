//! Removes the rows that belong to no record, which only damage to the database leaves.
//! Remaking their sessions would not find them.

use hooktrail_core::dialects::MAX_RUNS;

use super::locked;
use crate::sql;
use crate::store::{Sql, Store};
use crate::views::actions;
use crate::views::round::ROUND_RECORDS;

pub(super) async fn remove(store: &Store) -> sqlx::Result<()> {
    let has_record = |id: Sql| {
        sql!("SELECT 1 FROM records r WHERE r.id = ? AND r.session_id = v.session_id", id)
    };
    let record_of_run = sql!("v.id / ?", MAX_RUNS as i64);
    let of_message = sql!("SELECT 1 FROM records r WHERE r.id = v.record_id");
    for (table, key, support, delete) in [
        ("tool_calls", "id", has_record(sql!("v.id")), "DELETE FROM tool_calls WHERE id ?"),
        ("hook_runs", "id", has_record(record_of_run), "DELETE FROM hook_runs WHERE id ?"),
        (
            "links",
            "record_id",
            has_record(sql!("v.record_id")),
            "DELETE FROM links WHERE record_id ?",
        ),
        ("messages", "record_id", of_message, "DELETE FROM messages WHERE record_id ?"),
    ] {
        while let Some(ids) = find(store, table, key, support.clone()).await? {
            locked(store, async |db| db.run(sql!(delete, ids)).await).await?;
        }
    }

    let of_sighting = sql!(
        "SELECT 1 FROM tool_calls c WHERE c.id = v.item_id
         UNION ALL SELECT 1 FROM records r WHERE r.id = -v.item_id"
    );
    while let Some(items) = find(store, "sightings", "item_id", of_sighting.clone()).await? {
        locked(store, async |db| actions::rows::remove(db, items).await).await?;
    }
    Ok(())
}

/// `IN (…)` for the keys of some rows `v` for which the query `support` finds nothing.
async fn find(
    store: &Store,
    table: &'static str,
    key: &'static str,
    support: Sql,
) -> sqlx::Result<Option<Sql>> {
    let query = sql!(
        "SELECT ? FROM ? v WHERE NOT EXISTS (?) LIMIT ?",
        sql!(key),
        sql!(table),
        support,
        ROUND_RECORDS,
    );
    let keys: Vec<i64> = store.read().await?.column(query).await?;
    Ok((!keys.is_empty()).then(|| Sql::in_ints(keys)))
}
