//! The receipts of forms. A sealed answer may name anybody, so an erasure drops them all.

use crate::base::clock;
use crate::sql;
use crate::store::{Change, Db, Tables};

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &[],
    impersonal: &["form_receipts"],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Erase(_) => forget_answers(db, i64::MAX).await,
        Change::Expire(_)
        | Change::DropSessions(_)
        | Change::Bridge { .. }
        | Change::Merge { .. }
        | Change::Unmerge { .. }
        | Change::Rebuild(_) => Ok(()),
    }
}

/// Tells whether nobody had it.
pub(super) async fn take(db: &mut Db, digest: &[u8], now_us: i64) -> sqlx::Result<bool> {
    let insert =
        "INSERT INTO form_receipts (digest, taken_us) VALUES (?, ?) ON CONFLICT DO NOTHING";
    Ok(db.run(sql!(insert, digest, now_us)).await? == 1)
}

pub(super) async fn give_back(db: &mut Db, digest: &[u8]) -> sqlx::Result<()> {
    db.run(sql!("DELETE FROM form_receipts WHERE digest = ?", digest)).await.map(drop)
}

pub(super) async fn set_answer(
    db: &mut Db,
    digest: &[u8],
    sealed: Option<Vec<u8>>,
) -> sqlx::Result<()> {
    let update = "UPDATE form_receipts SET answered_us = ?, answer = ? WHERE digest = ?";
    db.run(sql!(update, clock::now_us(), sealed, digest)).await.map(drop)
}

pub(super) async fn forget(
    db: &mut Db,
    taken_before_us: i64,
    answered_before_us: i64,
) -> sqlx::Result<()> {
    db.run(sql!("DELETE FROM form_receipts WHERE taken_us < ?", taken_before_us)).await?;
    forget_answers(db, answered_before_us).await
}

async fn forget_answers(db: &mut Db, before_us: i64) -> sqlx::Result<()> {
    let update =
        "UPDATE form_receipts SET answer = NULL WHERE answer IS NOT NULL AND answered_us < ?";
    db.run(sql!(update, before_us)).await.map(drop)
}
