//! The inventory's tables. What has changed goes with the content that told of it. What is still
//! configured stays for as long as its device is in service, and so does the time at which a
//! source went.

use crate::base::clock;
use crate::sql;
use crate::store::{Change, Db, Expired, Sql, Tables};
use crate::views::device_health;

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &["hook_versions", "inventory_changes", "inventory_items", "inventory_sources"],
    impersonal: &[],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Expire(expired) => expire(db, expired).await,
        Change::Erase(person) => {
            let theirs =
                sql!("device_id IN (SELECT id FROM devices WHERE person_id = ?)", person.id);
            db.run(sql!("DELETE FROM inventory_changes WHERE ?", theirs.clone())).await?;
            db.run(sql!("DELETE FROM hook_versions WHERE ?", theirs.clone())).await?;
            remove_sources(db, theirs).await
        }
        Change::DropSessions(_)
        | Change::Bridge { .. }
        | Change::Merge { .. }
        | Change::Unmerge { .. }
        | Change::Rebuild(_) => Ok(()),
    }
}

async fn expire(db: &mut Db, expired: &Expired) -> sqlx::Result<()> {
    for statement in [
        "DELETE FROM inventory_changes WHERE record_id ?",
        "DELETE FROM hook_versions WHERE ended_by IS NOT NULL AND ended_by ?",
        "UPDATE inventory_sources SET is_expired = TRUE WHERE record_id ?",
    ] {
        db.run(sql!(statement, Sql::in_ints(expired.contents.clone()))).await?;
    }

    let is_at_work = device_health::is_at_work("inventory_sources.device_id", clock::now_us());
    remove_sources(db, sql!("is_expired AND NOT ?", is_at_work)).await
}

async fn remove_sources(db: &mut Db, which: Sql) -> sqlx::Result<()> {
    let ids: Vec<i64> =
        db.column(sql!("DELETE FROM inventory_sources WHERE ? RETURNING id", which)).await?;
    if ids.is_empty() {
        return Ok(());
    }

    let ids = Sql::in_ints(ids);
    db.run(sql!("DELETE FROM inventory_items WHERE source_id ?", ids.clone())).await?;
    db.run(sql!("DELETE FROM hook_versions WHERE until_us IS NULL AND source_id ?", ids))
        .await
        .map(drop)
}
