//! Where the signed entries are, the bridges, and the latest verifications.

use std::collections::BTreeSet;

use super::Action;
use super::links::Bridge;
use super::verify::Verification;
use crate::base::clock;
use crate::base::ids::TokenId;
use crate::store::{Change, Db, Insert, Sql, Tables};
use crate::{row, sql};

const KEPT_RUNS: i64 = 50;

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &[],
    impersonal: &["bridges", "removals", "signed_entries", "verifications"],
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

/// Returns its id, unless another is running.
pub(super) async fn add_run(
    db: &mut Db,
    token_id: Option<TokenId>,
    after: i64,
) -> sqlx::Result<Option<i64>> {
    let now_us = clock::now_us();
    let insert = sql!(
        "INSERT INTO verifications
           (running, token_id, started_us, reported_us, after_record, reached, last_record)
         VALUES (1, ?, ?, ?, ?, ?, (SELECT last_record FROM chain_head))
         ON CONFLICT DO NOTHING RETURNING id",
        token_id,
        now_us,
        now_us,
        after,
        after,
    );
    Ok(db.column(insert).await?.pop())
}

/// `progress` is the record that it has reached, and the last one.
pub(super) async fn note_run(
    db: &mut Db,
    id: i64,
    progress: Option<(i64, i64)>,
) -> sqlx::Result<()> {
    let (reached, last_record) = progress.unzip();
    let update = "UPDATE verifications SET reported_us = ?, reached = COALESCE(?, reached),
                    last_record = COALESCE(?, last_record) WHERE id = ? AND outcome IS NULL";
    db.run(sql!(update, clock::now_us(), reached, last_record, id)).await.map(drop)
}

pub(super) async fn give_up_runs(db: &mut Db, which: Sql) -> sqlx::Result<()> {
    let update = "UPDATE verifications SET running = NULL WHERE running IS NOT NULL AND ?";
    db.run(sql!(update, which)).await.map(drop)
}

/// The command line's verification has no row until it has ended.
pub(super) async fn end_run(
    db: &mut Db,
    id: Option<i64>,
    outcome: &Verification,
) -> sqlx::Result<()> {
    let Verification { started_us, time_us, after, end, .. } = *outcome;
    let json = serde_json::json!(outcome).to_string();

    db.run(match id {
        Some(id) => sql!(
            "UPDATE verifications SET running = NULL, reached = ?, last_record = ?, outcome = ?
             WHERE id = ?",
            end,
            end,
            json,
            id,
        ),
        None => sql!(
            "INSERT INTO verifications
               (started_us, reported_us, after_record, reached, last_record, outcome)
             VALUES (?, ?, ?, ?, ?, ?)",
            started_us,
            time_us,
            after,
            end,
            end,
            json,
        ),
    })
    .await?;

    let delete = "DELETE FROM verifications WHERE running IS NULL
                  AND id NOT IN (SELECT id FROM verifications ORDER BY id DESC LIMIT ?)";
    db.run(sql!(delete, KEPT_RUNS)).await.map(drop)
}
