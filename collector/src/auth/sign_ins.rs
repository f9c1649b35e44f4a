//! A signed-in browser. Its cookie is random and stored as a digest, and it ends with its token.

use axum::http::StatusCode;
use serde_json::json;

use super::accounts::Account;
use super::throttle::Attempt;
use super::{Address, Caller, Role, passwords, tokens};
use crate::app::App;
use crate::log::Audit;
use crate::server::WebError;
use crate::store::Db;
use crate::{clock, random, sql};

/// A cookie's value.
pub(super) struct Secret(pub String);

pub(super) async fn with_token(app: &App, from: Address, token: &str) -> Result<Secret, WebError> {
    let caller = tokens::holder(&mut app.store.read().await?, token).await?;
    let Some(caller) = caller.filter(|caller| Role::PEOPLE.contains(&caller.role)) else {
        Attempt::nameless(from).begin(&app.store).await?;
        let why = "that is not a valid admin, auditor or member token";
        return Err(failed(app, from, "token", None, why).await);
    };
    open(app, super::change(&app.store).await?, caller.token_id, from, "token").await
}

pub(super) async fn with_password(
    app: &App,
    from: Address,
    name: &str,
    password: String,
) -> Result<Secret, WebError> {
    let account = check_password(app, from, name, password).await?;
    let mut db = super::change(&app.store).await?;
    // The password may have been reset while the old one was being checked.
    let current = Account::with_id(&mut db, account.id).await?;
    if current.is_none_or(|current| current.password_hash != account.password_hash) {
        return Err(WebError::new(StatusCode::UNAUTHORIZED, WRONG_PASSWORD));
    }
    open(app, db, account.id, from, "password").await
}

const WRONG_PASSWORD: &str = "the name or the password is wrong";

pub(super) async fn check_password(
    app: &App,
    from: Address,
    name: &str,
    password: String,
) -> Result<Account, WebError> {
    let account = Account::local(&mut app.store.read().await?, name).await?;
    let last_from = account.as_ref().and_then(|account| account.signed_in_from.as_deref());
    let attempt = Attempt::at_password(from, name.trim(), last_from);
    attempt.begin(&app.store).await?;
    let hash = account.as_ref().and_then(|account| account.password_hash.clone());
    match (passwords::matches(password, hash).await?, account) {
        (true, Some(account)) => {
            attempt.succeeded(&mut app.store.write_each().await?).await?;
            Ok(account)
        }
        // A name that no account has is not logged: it may be a password in the wrong field.
        (_, account) => {
            let name = account.as_ref().map(|account| account.name.as_str());
            Err(failed(app, from, "password", name, WRONG_PASSWORD).await)
        }
    }
}

/// Logs a failure, and returns the error to show.
pub(super) async fn failed(
    app: &App,
    from: Address,
    with: &str,
    name: Option<&str>,
    why: &str,
) -> WebError {
    let details = json!({"with": with, "address": from.0, "why": why});
    let entry = Audit { action: "sign_in.failed", actor: name.unwrap_or("unknown"), details };
    match app.log.write(entry.into_batch()).await {
        Ok(_) => WebError::new(StatusCode::UNAUTHORIZED, why),
        Err(error) => error.into(),
    }
}

/// Commits `db`.
pub(super) async fn open(
    app: &App,
    mut db: Db,
    token_id: i64,
    from: Address,
    with: &str,
) -> Result<Secret, WebError> {
    let caller = tokens::valid(&mut db, sql!("id = ?", token_id)).await?;
    let caller = caller.ok_or_else(WebError::unauthorized)?;
    let (secret, now_us) = (hex::encode(random::bytes::<32>()), clock::now_us());
    db.run(sql!("DELETE FROM sign_ins WHERE expires_us <= ?", now_us)).await?;
    db.run(sql!(
        "INSERT INTO sign_ins (digest, token_id, expires_us) VALUES (?, ?, ?)",
        tokens::digest(&secret),
        token_id,
        now_us + app.config.auth.sign_in_lifetime.as_us(),
    ))
    .await?;
    let seen = "UPDATE accounts SET signed_in_us = ?, signed_in_from = ? WHERE token_id = ?";
    db.run(sql!(seen, now_us, from.subscriber(), token_id)).await?;
    let details =
        json!({"with": with, "role": caller.role, "address": from.0, "token_id": token_id});
    Audit { action: "sign_in.succeeded", actor: &caller.name, details }.append(&mut db).await?;
    db.commit().await?;
    Ok(Secret(secret))
}

pub(super) async fn holder(db: &mut Db, secret: &str) -> sqlx::Result<Option<Caller>> {
    let signed_in = sql!(
        "id = (SELECT token_id FROM sign_ins s WHERE s.digest = ? AND s.expires_us > ?)",
        tokens::digest(secret),
        clock::now_us(),
    );
    tokens::valid(db, signed_in).await
}

pub(super) async fn close(app: &App, secret: &str) -> sqlx::Result<()> {
    let Some(caller) = holder(&mut app.store.read().await?, secret).await? else { return Ok(()) };
    let mut db = super::change(&app.store).await?;
    db.run(sql!("DELETE FROM sign_ins WHERE digest = ?", tokens::digest(secret))).await?;
    ended(&caller, false).append(&mut db).await?;
    db.commit().await
}

pub(super) async fn close_everywhere(app: &App, caller: &Caller) -> sqlx::Result<()> {
    let mut db = super::change(&app.store).await?;
    if close_all(&mut db, caller.token_id).await? > 0 {
        ended(caller, true).append(&mut db).await?;
    }
    db.commit().await
}

pub(super) async fn close_all(db: &mut Db, token_id: i64) -> sqlx::Result<u64> {
    db.run(sql!("DELETE FROM sign_ins WHERE token_id = ?", token_id)).await
}

fn ended(caller: &Caller, everywhere: bool) -> Audit<'_> {
    let details = json!({"everywhere": everywhere, "token_id": caller.token_id});
    Audit { action: "sign_in.ended", actor: &caller.name, details }
}
