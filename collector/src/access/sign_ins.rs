//! A signed-in browser. Its cookie is random and stored as a digest, and it ends with its token.

use serde_json::json;

use super::accounts::Account;
use super::throttle::Attempt;
use super::{passwords, tables};
use crate::access::SignIn;
use crate::base::ids::TokenId;
use crate::base::{Error, random};
use crate::identity::{Caller, Role, tokens};
use crate::log::{self, Audit, AuditAction};
use crate::sql;
use crate::store::Db;
use crate::web;
use crate::web::Address;

/// A cookie's value.
pub(super) struct Secret(pub String);

pub(super) async fn with_token(
    state: &SignIn,
    from: Address,
    token: &str,
) -> Result<Secret, Error> {
    let caller = tokens::holder(&mut state.site.store.read().await?, token).await?;
    let Some(caller) = caller.filter(|caller| Role::PEOPLE.contains(&caller.role)) else {
        Attempt::nameless(from).begin(&state.site.store).await?;
        let why = "that is not a valid admin, analyst, auditor or member token";
        return Err(failed(state, from, "token", None, why).await);
    };
    open(state, log::begin_change(&state.site.store).await?, caller.token_id, from, "token").await
}

pub(super) async fn with_password(
    state: &SignIn,
    from: Address,
    name: &str,
    password: String,
) -> Result<Secret, Error> {
    let account = check_password(state, from, name, password).await?;
    let mut db = log::begin_change(&state.site.store).await?;
    // The password may have been reset while the old one was being checked.
    let current = Account::with_id(&mut db, account.id).await?;
    if current.is_none_or(|current| current.password_hash != account.password_hash) {
        return Err(Error::Unproven(WRONG_PASSWORD.to_owned()));
    }
    open(state, db, account.id, from, "password").await
}

const WRONG_PASSWORD: &str = "the name or the password is wrong";

pub(super) async fn check_password(
    state: &SignIn,
    from: Address,
    name: &str,
    password: String,
) -> Result<Account, Error> {
    let account = Account::local(&mut state.site.store.read().await?, name).await?;
    let attempt = Attempt::at_password(from, name.trim(), account.as_ref());
    attempt.begin(&state.site.store).await?;
    let hash = account.as_ref().and_then(|account| account.password_hash.clone());
    match (passwords::matches(password, hash).await?, account) {
        (true, Some(account)) => {
            attempt.succeeded(&mut state.site.store.write_each().await?).await?;
            Ok(account)
        }
        // A name that no account has is not logged: it may be a password in the wrong field.
        (_, account) => {
            let name = account.as_ref().map(|account| account.name.as_str());
            Err(failed(state, from, "password", name, WRONG_PASSWORD).await)
        }
    }
}

/// Logs a failure, and returns the error to show.
pub(super) async fn failed(
    state: &SignIn,
    from: Address,
    with: &str,
    name: Option<&str>,
    why: &str,
) -> Error {
    let details = json!({"with": with, "address": from.0, "why": why});
    let entry =
        Audit { action: AuditAction::SignInFailed, actor: name.unwrap_or("unknown"), details };
    match state.site.log.write(entry.into_batch()).await {
        Ok(_) => Error::Unproven(why.to_owned()),
        Err(error) => error.into(),
    }
}

/// Commits `db`.
pub(super) async fn open(
    state: &SignIn,
    mut db: Db,
    token_id: TokenId,
    from: Address,
    with: &str,
) -> Result<Secret, Error> {
    let caller = tokens::valid(&mut db, sql!("id = ?", token_id)).await?;
    let caller = caller.ok_or_else(|| Error::Unproven("the token has ended".to_owned()))?;
    let secret = hex::encode(random::bytes::<32>());
    let lifetime_us = state.settings.sign_in_lifetime.as_us();
    tables::add_sign_in(&mut db, &secret, token_id, lifetime_us, from).await?;

    let details =
        json!({"with": with, "role": caller.role, "address": from.0, "token_id": token_id});
    Audit { action: AuditAction::SignInSucceeded, actor: &caller.name, details }
        .append(&mut db)
        .await?;
    db.commit().await?;
    Ok(Secret(secret))
}

pub(super) async fn close(state: &SignIn, secret: &str) -> sqlx::Result<()> {
    let Some(caller) = web::signed_in(&mut state.site.store.read().await?, secret).await? else {
        return Ok(());
    };
    let mut db = log::begin_change(&state.site.store).await?;
    tables::end_sign_ins(&mut db, sql!("digest = ?", tokens::digest(secret))).await?;
    ended(&caller, false).append(&mut db).await?;
    db.commit().await
}

pub(super) async fn close_everywhere(state: &SignIn, caller: &Caller) -> sqlx::Result<()> {
    let mut db = log::begin_change(&state.site.store).await?;
    if tables::end_sign_ins(&mut db, sql!("token_id = ?", caller.token_id)).await? > 0 {
        ended(caller, true).append(&mut db).await?;
    }
    db.commit().await
}

fn ended(caller: &Caller, everywhere: bool) -> Audit<'_> {
    let details = json!({"everywhere": everywhere, "token_id": caller.token_id});
    Audit { action: AuditAction::SignInEnded, actor: &caller.name, details }
}
