//! The caller's own account.

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use super::questions;
use super::sign_in::{Done, signed_out};
use crate::access::SignIn;
use crate::access::accounts::Account;
use crate::access::{passwords, sign_ins};
use crate::base::Error;
use crate::identity::{Caller, Role, claims, people};
use crate::log;
use crate::web::{self, Address, Consent, Form, Page, Shell, WebError, show};
use std::sync::Arc;

#[derive(Template)]
#[template(path = "access/account.html")]
struct AccountPage {
    shell: Shell,
    /// A browser that signed in with a token has none.
    account: Option<Account>,
    aliases: Vec<String>,
    /// A new code for `hooktrail-shim claim`, which is shown once.
    claim_code: Option<String>,
}

pub(super) async fn show(State(state): State<Arc<SignIn>>, caller: Caller) -> Page {
    draw(&state, &caller, None).await
}

async fn draw(state: &SignIn, caller: &Caller, claim_code: Option<String>) -> Page {
    let mut db = state.site.store.read().await?;
    let account = Account::with_id(&mut db, caller.token_id).await?;
    let aliases = match caller.person_id {
        Some(id) => people::aliases(&mut db, id).await?,
        None => Vec::new(),
    };
    let shell = Shell::new(caller, "/account", "Your account");
    web::render(&AccountPage { shell, account, aliases, claim_code })
}

pub(super) async fn new_claim_code(State(state): State<Arc<SignIn>>, caller: Caller) -> Page {
    let nobody = || WebError::bad_request("this sign-in belongs to no person");
    let person_id = caller.person_id.ok_or_else(nobody)?;
    let mut db = log::begin_change(&state.site.store).await?;
    let code = claims::new_code(&mut db, person_id, &caller.name).await?;
    db.commit().await?;
    draw(&state, &caller, Some(code)).await
}

#[derive(Deserialize)]
pub(super) struct PasswordChange {
    current: String,
    new: String,
}

pub(super) async fn change_password(
    State(state): State<Arc<SignIn>>,
    caller: Caller,
    from: Address,
    Form(change): Form<PasswordChange>,
) -> Result<Response, WebError> {
    let account = Account::with_id(&mut state.site.store.read().await?, caller.token_id).await?;
    let account = (account.filter(Account::is_local))
        .ok_or_else(|| WebError::bad_request("only a local account has a password"))?;
    let checked = sign_ins::check_password(&state, from, &account.name, change.current).await;
    checked.map_err(|error| match error {
        Error::Unproven(_) => WebError::forbidden("the current password is wrong"),
        other => other.into(),
    })?;
    account.set_password(&state.site.store, change.new, &caller.name).await?;
    Ok(signed_out(&state, Some(Done::PasswordChanged)))
}

pub(super) async fn sign_out_everywhere(
    State(state): State<Arc<SignIn>>,
    caller: Caller,
    consent: Consent,
) -> Result<Response, WebError> {
    if consent == Consent::Missing {
        let mut db = state.site.store.read().await?;
        return Ok(questions::sign_out_everywhere(&mut db, &caller).await?.into_response());
    }

    sign_ins::close_everywhere(&state, &caller).await?;
    Ok(signed_out(&state, Some(Done::SignedOutEverywhere)))
}
