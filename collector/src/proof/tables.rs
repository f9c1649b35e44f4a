//! Where the signed entries are, and the bridges.

use std::collections::BTreeSet;

use super::Action;
use super::links::Bridge;
use crate::store::{Change, Db, Insert, Tables};
use crate::{row, sql};

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &[],
    impersonal: &["bridges", "removals", "signed_entries"],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Bridge { first_record, last_record } => {
            let within = sql!("BETWEEN ? AND ?", first_record, last_record);
            db.run(sql!("DELETE FROM removals WHERE entry_id ?", within.clone())).await?;
            db.run(sql!("DELETE FROM signed_entries WHERE record_id ?", within)).await?;
        }
        Change::Expire(_)
        | Change::DropSessions(_)
        | Change::Erase(_)
        | Change::Merge { .. }
        | Change::Unmerge { .. }
        | Change::Rebuild(_) => {}
    }
    Ok(())
}

/// Tells how many shorter bridges it has replaced.
pub async fn add_bridge(db: &mut Db, bridge: Bridge) -> sqlx::Result<u64> {
    let Bridge { first_record, last_record, previous, hash, public_key, signature } = bridge;
    let delete = "DELETE FROM bridges WHERE last_record BETWEEN ? AND ?";
    let replaced = db.run(sql!(delete, first_record, last_record)).await?;

    let insert =
        "INSERT INTO bridges (first_record, last_record, previous, hash, public_key, signature)
                  VALUES (?, ?, ?, ?, ?, ?)";
    db.run(sql!(insert, first_record, last_record, previous, hash, public_key, signature)).await?;
    Ok(replaced)
}

pub(super) async fn add_entry(db: &mut Db, record_id: i64, action: Action) -> sqlx::Result<()> {
    let insert = "INSERT INTO signed_entries (record_id, action) VALUES (?, ?)";
    db.run(sql!(insert, record_id, action.as_str())).await.map(drop)
}

pub(super) async fn forget_entries_after(db: &mut Db, record_id: i64) -> sqlx::Result<()> {
    db.run(sql!("DELETE FROM signed_entries WHERE record_id > ?", record_id)).await.map(drop)
}

pub(super) async fn add_removal(
    db: &mut Db,
    entry_id: i64,
    blocks: BTreeSet<i64>,
) -> sqlx::Result<()> {
    let mut insert = Insert::into("removals (block, entry_id)");
    for block in blocks {
        insert.push(row![block, entry_id]);
    }
    insert.run(db).await
}
