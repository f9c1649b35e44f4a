//! The holds in force, as every signed entry vouches for them. Retention places and obeys them.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Error, InForce};
use crate::sql;
use crate::store::Db;

#[derive(Debug, sqlx::FromRow)]
pub struct Hold {
    pub id: i64,
    pub target: String,
    pub reason: String,
    pub placed_by: String,
    pub placed_us: i64,
    /// Keeps the digest from confirming a guess at a name once the hold is released.
    pub salt: String,
}

pub async fn all(db: &mut Db) -> sqlx::Result<Vec<Hold>> {
    db.all(sql!("SELECT * FROM holds ORDER BY id")).await
}

/// The holds, if they are the ones that were signed.
pub async fn signed(db: &mut Db, in_force: &InForce) -> Result<Vec<Hold>, Error> {
    let holds = Some(all(db).await?).filter(|holds| digest(holds) == in_force.holds);
    holds.ok_or_else(|| Error::Departed("the table of holds was changed".to_owned()))
}

/// It leaves out `placed_by`, which an erasure may have to blank.
pub fn digest(holds: &[Hold]) -> String {
    let fields =
        |hold: &Hold| json!([hold.id, hold.target, hold.reason, hold.placed_us, hold.salt]);
    let all: Vec<_> = holds.iter().map(fields).collect();
    if all.is_empty() { String::new() } else { hex::encode(Sha256::digest(json!(all).to_string())) }
}
