//! A machine that is enrolled already shows whose it is, with a person's code or with a token.
//!
//! The request comes under the machine's own token, so a claim can only be made from there. It
//! never takes a machine from its owner: their past work would go with it.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::owners::{Basis, Machine, Owner, Warrant};
use super::people;
use crate::base::clock::{self, MINUTE_US};
use crate::base::ids::{PersonId, TokenId};
use crate::base::random;
use crate::log::{Audit, AuditAction};
use crate::sql;
use crate::store::Db;

pub const CODE_MINUTES: i64 = 15;

#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// The machine is now, or was already, the person's with this name.
    Theirs(String),
    /// The token names nobody.
    Unproven,
    /// The machine is somebody else's.
    Taken,
}

/// A code for one claim. It replaces the person's earlier one, and cannot be had again.
pub async fn new_code(db: &mut Db, person_id: PersonId, actor: &str) -> sqlx::Result<String> {
    let code = hex::encode(random::bytes::<16>());
    db.run(sql!(
        "INSERT INTO claim_codes (person_id, digest, expires_us) VALUES (?, ?, ?)
         ON CONFLICT (person_id)
         DO UPDATE SET digest = excluded.digest, expires_us = excluded.expires_us",
        person_id,
        digest(&code),
        clock::now_us() + CODE_MINUTES * MINUTE_US,
    ))
    .await?;

    let details = json!({"person_id": person_id});
    Audit { action: AuditAction::ClaimCodeCreated, actor, details }.append(db).await?;
    Ok(code)
}

/// Uses the code up, and tells whose it was.
pub async fn redeem(db: &mut Db, code: &str) -> sqlx::Result<Option<PersonId>> {
    let delete = "DELETE FROM claim_codes WHERE digest = ? AND expires_us > ? RETURNING person_id";
    let redeemed = db.optional(sql!(delete, digest(code.trim()), clock::now_us())).await?;
    Ok(redeemed.map(|(person_id,)| person_id))
}

fn digest(code: &str) -> Vec<u8> {
    Sha256::digest(code).to_vec()
}

pub async fn by_person(
    db: &mut Db,
    machine: &Machine,
    person_id: PersonId,
) -> sqlx::Result<Outcome> {
    let actor = people::name(db, person_id).await?;
    settle(db, machine, Owner { person_id, basis: Basis::Claim }, &actor).await
}

pub async fn by_enroll_token(
    db: &mut Db,
    machine: &Machine,
    token_id: TokenId,
    actor: &str,
) -> sqlx::Result<Outcome> {
    let owner = Warrant::of_token(db, token_id).await?.owner(db, &machine.account).await?;
    match owner {
        // An account's name does not overrule what a person or an admin has said.
        Some(owner) if owner.basis == Basis::Managed && machine.basis != Basis::Name => {
            Ok(Outcome::Unproven)
        }
        Some(owner) => settle(db, machine, owner, actor).await,
        None => Ok(Outcome::Unproven),
    }
}

async fn settle(db: &mut Db, machine: &Machine, to: Owner, actor: &str) -> sqlx::Result<Outcome> {
    match machine.owner_id().filter(|_| machine.basis != Basis::FirstStart) {
        Some(owner_id) if owner_id != to.person_id => return Ok(Outcome::Taken),
        Some(_) => {}
        None => machine.give(db, to, actor).await?,
    }
    Ok(Outcome::Theirs(people::name(db, to.person_id).await?))
}
