//! The tables of accounts and sign-ins. They hang on tokens, so they follow a merge by themselves.

use crate::base::clock;
use crate::base::ids::TokenId;
use crate::identity::tokens;
use crate::sql;
use crate::store::{Change, Db, Sql, Tables};
use crate::web::Address;

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &["accounts", "sign_on_subjects"],
    impersonal: &["sign_in_failures", "sign_ins"],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Erase(person) => {
            let theirs = sql!("token_id IN (SELECT id FROM tokens WHERE person_id = ?)", person.id);
            end_sign_ins(db, theirs.clone()).await?;
            db.run(sql!("DELETE FROM sign_on_subjects WHERE ?", theirs.clone())).await?;
            db.run(sql!("DELETE FROM accounts WHERE ?", theirs)).await?;
        }
        Change::Expire(_)
        | Change::DropSessions(_)
        | Change::Bridge { .. }
        | Change::Merge { .. }
        | Change::Unmerge { .. }
        | Change::Rebuild(_) => {}
    }
    Ok(())
}

pub(super) async fn add_account(
    db: &mut Db,
    token_id: TokenId,
    issuer: &str,
    subject: &str,
    password_hash: Option<String>,
) -> sqlx::Result<()> {
    let insert =
        "INSERT INTO accounts (token_id, issuer, subject, password_hash) VALUES (?, ?, ?, ?)";
    db.run(sql!(insert, token_id, issuer, subject, password_hash)).await.map(drop)
}

pub(super) async fn set_password(db: &mut Db, token_id: TokenId, hash: &str) -> sqlx::Result<()> {
    let update = "UPDATE accounts SET password_hash = ? WHERE token_id = ?";
    db.run(sql!(update, hash, token_id)).await.map(drop)
}

pub(super) async fn remove_account(db: &mut Db, token_id: TokenId) -> sqlx::Result<()> {
    db.run(sql!("DELETE FROM accounts WHERE token_id = ?", token_id)).await.map(drop)
}

/// Notes the latest account of a provider's subject.
pub(super) async fn set_subject(
    db: &mut Db,
    issuer: &str,
    subject: &str,
    token_id: TokenId,
) -> sqlx::Result<()> {
    let upsert = "INSERT INTO sign_on_subjects (issuer, subject, token_id) VALUES (?, ?, ?)
                  ON CONFLICT (issuer, subject) DO UPDATE SET token_id = excluded.token_id";
    db.run(sql!(upsert, issuer, subject, token_id)).await.map(drop)
}

pub(super) async fn add_sign_in(
    db: &mut Db,
    secret: &str,
    token_id: TokenId,
    lifetime_us: i64,
    from: Address,
) -> sqlx::Result<()> {
    let now_us = clock::now_us();
    end_sign_ins(db, sql!("expires_us <= ?", now_us)).await?;

    let insert = "INSERT INTO sign_ins (digest, token_id, expires_us) VALUES (?, ?, ?)";
    db.run(sql!(insert, tokens::digest(secret), token_id, now_us + lifetime_us)).await?;
    let update = "UPDATE accounts SET signed_in_us = ?, signed_in_from = ? WHERE token_id = ?";
    db.run(sql!(update, now_us, from.subscriber(), token_id)).await.map(drop)
}

pub(super) async fn end_sign_ins(db: &mut Db, which: Sql) -> sqlx::Result<u64> {
    db.run(sql!("DELETE FROM sign_ins WHERE ?", which)).await
}

/// Tells whether the count was under its limit.
pub(super) async fn count_failure(
    db: &mut Db,
    digest: &[u8],
    limit: i64,
    expires_us: i64,
) -> sqlx::Result<bool> {
    let upsert = "INSERT INTO sign_in_failures (digest, failures, expires_us) VALUES (?, 1, ?)
                  ON CONFLICT (digest) DO UPDATE SET failures = sign_in_failures.failures + 1
                  WHERE sign_in_failures.failures < ?";
    Ok(db.run(sql!(upsert, digest, expires_us, limit)).await? == 1)
}

pub(super) async fn uncount_failure(db: &mut Db, digest: &[u8]) -> sqlx::Result<()> {
    let update = "UPDATE sign_in_failures SET failures = failures - 1 WHERE digest = ?";
    db.run(sql!(update, digest)).await.map(drop)
}

/// Those that have run out, and those that a wrong clock has set to run out after `latest_us`.
pub(super) async fn forget_failures(db: &mut Db, now_us: i64, latest_us: i64) -> sqlx::Result<()> {
    let delete = "DELETE FROM sign_in_failures WHERE expires_us <= ? OR expires_us > ?";
    db.run(sql!(delete, now_us, latest_us)).await.map(drop)
}
