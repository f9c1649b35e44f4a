//! A signed-in browser. Its cookie is random and stored as a digest, and it ends with its token.

use super::{Caller, tokens};
use crate::config::Span;
use crate::store::Db;
use crate::{clock, random, sql};

/// Returns the cookie's value.
pub(super) async fn open(db: &mut Db, token_id: i64, lifetime: Span) -> sqlx::Result<String> {
    let (secret, now_us) = (hex::encode(random::bytes::<32>()), clock::now_us());
    db.run(sql!("DELETE FROM sign_ins WHERE expires_us <= ?", now_us)).await?;
    db.run(sql!(
        "INSERT INTO sign_ins (digest, token_id, expires_us) VALUES (?, ?, ?)",
        tokens::digest(&secret),
        token_id,
        now_us + lifetime.as_us(),
    ))
    .await?;
    Ok(secret)
}

pub(super) async fn holder(db: &mut Db, secret: &str) -> sqlx::Result<Option<Caller>> {
    let signed_in = sql!(
        "id = (SELECT token_id FROM sign_ins s WHERE s.digest = ? AND s.expires_us > ?)",
        tokens::digest(secret),
        clock::now_us(),
    );
    tokens::valid(db, signed_in).await
}

pub(super) async fn close(db: &mut Db, secret: &str) -> sqlx::Result<()> {
    db.run(sql!("DELETE FROM sign_ins WHERE digest = ?", tokens::digest(secret))).await.map(drop)
}
