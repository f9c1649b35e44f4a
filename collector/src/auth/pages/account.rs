//! The caller's own account.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use super::sign_in::signed_out;
use crate::app::App;
use crate::auth::accounts::Account;
use crate::auth::{self, Address, Caller, Role, passwords, sign_ins};
use crate::identity::{claims, people};
use crate::pages::{self, Page, Shell, show};
use crate::server::{Form, WebError};

#[derive(Template)]
#[template(path = "auth/account.html")]
struct AccountPage {
    shell: Shell,
    /// A browser that signed in with a token has none.
    account: Option<Account>,
    aliases: Vec<String>,
    /// A new code for `hooktrail-shim claim`, which is shown once.
    claim_code: Option<String>,
    refusal: Option<String>,
}

pub(super) async fn show(State(app): State<App>, caller: Caller) -> Page {
    draw(&app, &caller, None, None).await
}

async fn draw(
    app: &App,
    caller: &Caller,
    claim_code: Option<String>,
    refusal: Option<String>,
) -> Page {
    let mut db = app.store.read().await?;
    let account = Account::with_id(&mut db, caller.token_id).await?;
    let aliases = match caller.person_id {
        Some(id) => people::aliases(&mut db, id).await?,
        None => Vec::new(),
    };
    let shell = Shell::new(caller, "/account", "Your account");
    pages::render(&AccountPage { shell, account, aliases, claim_code, refusal })
}

pub(super) async fn new_claim_code(State(app): State<App>, caller: Caller) -> Page {
    let nobody = || WebError::bad_request("this sign-in belongs to no person");
    let person_id = caller.person_id.ok_or_else(nobody)?;
    let mut db = auth::change(&app.store).await?;
    let code = claims::new_code(&mut db, person_id, &caller.name).await?;
    db.commit().await?;
    draw(&app, &caller, Some(code), None).await
}

#[derive(Deserialize)]
pub(super) struct PasswordChange {
    current: String,
    new: String,
}

pub(super) async fn change_password(
    State(app): State<App>,
    caller: Caller,
    from: Address,
    Form(change): Form<PasswordChange>,
) -> Result<Response, WebError> {
    let Err(error) = set_password(&app, &caller, from, change).await else {
        return Ok(signed_out(&app));
    };
    let (status, refusal) = pages::refusal(error)?;
    Ok((status, draw(&app, &caller, None, refusal).await?).into_response())
}

async fn set_password(
    app: &App,
    caller: &Caller,
    from: Address,
    change: PasswordChange,
) -> Result<(), WebError> {
    let account = Account::with_id(&mut app.store.read().await?, caller.token_id).await?;
    let account = (account.filter(Account::is_local))
        .ok_or_else(|| WebError::bad_request("only a local account has a password"))?;
    let checked = sign_ins::check_password(app, from, &account.name, change.current).await;
    checked.map_err(|error| match error.status {
        StatusCode::UNAUTHORIZED => WebError::forbidden("the current password is wrong"),
        _ => error,
    })?;
    account.set_password(&app.store, change.new, &caller.name).await?;
    Ok(())
}

pub(super) async fn sign_out_everywhere(
    State(app): State<App>,
    caller: Caller,
) -> Result<Response, WebError> {
    sign_ins::close_everywhere(&app, &caller).await?;
    Ok(signed_out(&app))
}
