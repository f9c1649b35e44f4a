//! The caller's own account.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;

use super::sign_in::signed_out;
use crate::app::App;
use crate::auth::accounts::Account;
use crate::auth::{Address, Caller, Role, passwords, sign_ins};
use crate::pages::{self, Page, Shell, show};
use crate::people;
use crate::server::{Form, WebError};

#[derive(Template)]
#[template(path = "auth/account.html")]
struct AccountPage {
    shell: Shell,
    /// A browser that signed in with a token has none.
    account: Option<Account>,
    aliases: Vec<String>,
}

pub(super) async fn show(State(app): State<App>, caller: Caller) -> Page {
    let mut db = app.store.read().await?;
    let account = Account::with_id(&mut db, caller.token_id).await?;
    let aliases = match caller.person_id {
        Some(id) => people::aliases(&mut db, id).await?,
        None => Vec::new(),
    };
    let shell = Shell::new(&caller, "/account", "Your account");
    pages::render(&AccountPage { shell, account, aliases })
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
    let account = Account::with_id(&mut app.store.read().await?, caller.token_id).await?;
    let account = (account.filter(Account::is_local))
        .ok_or_else(|| WebError::bad_request("only a local account has a password"))?;
    let checked = sign_ins::check_password(&app, from, &account.name, change.current).await;
    checked.map_err(|error| match error.status {
        StatusCode::UNAUTHORIZED => WebError::forbidden("the current password is wrong"),
        _ => error,
    })?;
    account.set_password(&app.store, change.new, &caller.name).await?;
    Ok(signed_out(&app))
}

pub(super) async fn sign_out_everywhere(
    State(app): State<App>,
    caller: Caller,
) -> Result<Response, WebError> {
    sign_ins::close_everywhere(&app, &caller).await?;
    Ok(signed_out(&app))
}
