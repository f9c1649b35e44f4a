//! API tokens. They are random, so a plain SHA-256 is all that is stored.

use hooktrail_core::wire::{TOKEN_HEX_DIGITS, TOKEN_PREFIX};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Caller, Role};
use crate::log::Audit;
use crate::store::{Db, Sql};
use crate::{clock, random, sql};

pub struct NewToken<'a> {
    pub role: Role,
    pub name: &'a str,
    pub device_id: Option<i64>,
    pub person_id: Option<i64>,
    pub expires_us: Option<i64>,
}

impl<'a> NewToken<'a> {
    pub fn new(role: Role, name: &'a str) -> Self {
        Self { role, name, device_id: None, person_id: None, expires_us: None }
    }

    /// Returns the token, which cannot be had again.
    pub async fn create(&self, db: &mut Db, actor: &str) -> sqlx::Result<String> {
        let token = new_secret();
        let insert = sql!(
            "INSERT INTO tokens (digest, role, name, device_id, person_id, created_us, expires_us)
             VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id",
            digest(&token),
            self.role.as_str(),
            self.name,
            self.device_id,
            self.person_id,
            clock::now_us(),
            self.expires_us,
        );
        let id: i64 = db.value(insert).await?;
        // A device's token is part of its enrolment, which has an entry of its own.
        if self.device_id.is_none() {
            let details = json!({"token_id": id, "role": self.role, "name": self.name});
            Audit { action: "token.created", actor, details }.append(db).await?;
        }
        Ok(token)
    }
}

pub(super) fn new_secret() -> String {
    format!("{TOKEN_PREFIX}{}", hex::encode(random::bytes::<{ TOKEN_HEX_DIGITS / 2 }>()))
}

pub(super) fn digest(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}

pub async fn holder(db: &mut Db, token: &str) -> sqlx::Result<Option<Caller>> {
    valid(db, sql!("digest = ?", digest(token.trim()))).await
}

/// The holder of the token that `condition` picks, unless it is expired or revoked. Nothing is
/// cached, so that a revocation holds at once on every collector.
pub(super) async fn valid(db: &mut Db, condition: Sql) -> sqlx::Result<Option<Caller>> {
    db.optional(sql!(
        "SELECT id AS token_id, role, name, device_id, person_id FROM tokens
         WHERE ? AND revoked_us IS NULL AND (expires_us IS NULL OR expires_us > ?)",
        condition,
        clock::now_us(),
    ))
    .await
}
