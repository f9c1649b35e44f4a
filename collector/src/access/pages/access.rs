//! The admins' page of tokens and accounts.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::questions;
use crate::access::accounts::{Account, NewLocalAccount};
use crate::access::passwords;
use crate::base::ids::TokenId;
use crate::base::text;
use crate::identity::tokens::{self, Token, TokenRequest, Validity};
use crate::identity::{Caller, Role, people};
use crate::shims::Enrolment;
use crate::web::{self, Consent, Form, Page, Shell, Site, WebError, show};

const PATH: &str = "/access";
/// `hooktrail token list --all` has the rest.
const MAX_ENDED_TOKENS: usize = 20;

#[derive(Template)]
#[template(path = "access/access.html")]
struct AccessPage {
    shell: Shell,
    own_id: TokenId,
    tokens: Vec<Token>,
    accounts: Vec<Account>,
}

/// Shows a new token or password, once.
#[derive(Template)]
#[template(path = "access/secret.html")]
struct SecretPage {
    shell: Shell,
    secret: String,
    enrolment: Option<Enrolment>,
    /// Somebody who was added for this token or account.
    new_person: Option<String>,
}

pub(super) async fn show(State(site): State<Site>, caller: Caller) -> Page {
    let mut db = site.store.read().await?;
    let all = Token::all(&mut db).await?.into_iter();
    let (mut tokens, ended): (Vec<_>, Vec<_>) =
        all.partition(|it| it.validity() == Validity::Valid);
    tokens.extend(ended.into_iter().take(MAX_ENDED_TOKENS));
    let (shell, accounts) = (Shell::new(&caller, PATH, "Access"), Account::all(&mut db).await?);
    web::render(&AccessPage { shell, own_id: caller.token_id, tokens, accounts })
}

#[derive(Deserialize)]
pub(super) struct Fields {
    role: Role,
    name: Option<String>,
    person: Option<String>,
    #[serde(default)]
    managed: bool,
    expires_in: Option<String>,
}

pub(super) async fn create_token(
    State(site): State<Site>,
    caller: Caller,
    consent: Consent,
    Form(fields): Form<Fields>,
) -> Result<Response, WebError> {
    let expires_in = text::filled(fields.expires_in.as_deref()).map(str::parse).transpose();
    let request = TokenRequest {
        role: fields.role,
        name: fields.name.as_deref(),
        person: fields.person.as_deref(),
        managed: fields.managed,
        expires_in: expires_in.map_err(WebError::bad_request)?,
    };
    request.check()?;

    let new_person = people::unknown(&mut site.store.read().await?, request.person).await?;
    if let (Some(alias), Consent::Missing) = (&new_person, consent) {
        return Ok(questions::new_person(alias).into_response());
    }

    let secret = request.issue(&site.store, &caller.name).await?;
    let enrolment = (fields.role == Role::Enroll).then(|| Enrolment::new(&site, &secret));
    let shell = Shell::new(&caller, PATH, format!("New {} token", fields.role));
    Ok(web::render(&SecretPage { shell, secret, enrolment, new_person })?.into_response())
}

pub(super) async fn revoke_token(
    State(site): State<Site>,
    caller: Caller,
    consent: Consent,
    Path(id): Path<TokenId>,
) -> Result<Response, WebError> {
    if consent == Consent::Missing {
        let mut db = site.store.read().await?;
        let token = Token::all(&mut db).await?.into_iter().find(|token| token.id == id);
        let token = token.ok_or_else(WebError::not_found)?;
        return Ok(questions::revoke_token(&mut db, &caller, &token).await?.into_response());
    }

    tokens::revoke(&site.store, id, &caller.name).await?;
    Ok(Redirect::to(PATH).into_response())
}

pub(super) async fn create_account(
    State(site): State<Site>,
    caller: Caller,
    consent: Consent,
    Form(fields): Form<Fields>,
) -> Result<Response, WebError> {
    let (name, person) = (fields.name.unwrap_or_default(), text::filled(fields.person.as_deref()));
    let password = passwords::generate();
    let account =
        NewLocalAccount { name: &name, role: fields.role, person, password: password.clone() };
    account.check()?;

    // A newcomer's own name is unknown as a matter of course. Another person's is likely a slip.
    let new_person = people::unknown(&mut site.store.read().await?, person.or(Some(&name))).await?;
    if let (Some(alias), Some(_), Consent::Missing) = (&new_person, person, consent) {
        return Ok(questions::new_person(alias).into_response());
    }

    account.create(&site.store, &caller.name).await?;
    password_page(&caller, &name, password, new_person)
}

pub(super) async fn set_role(
    State(site): State<Site>,
    caller: Caller,
    consent: Consent,
    Path(id): Path<TokenId>,
    Form(fields): Form<Fields>,
) -> Result<Response, WebError> {
    let account = another(&site, &caller, id).await?;
    if consent == Consent::Missing && fields.role != account.role {
        let mut db = site.store.read().await?;
        return Ok(questions::set_role(&mut db, &account, fields.role).await?.into_response());
    }

    account.set_role(&site.store, fields.role, &caller.name).await?;
    Ok(Redirect::to(PATH).into_response())
}

pub(super) async fn reset_password(
    State(site): State<Site>,
    caller: Caller,
    consent: Consent,
    Path(id): Path<TokenId>,
) -> Result<Response, WebError> {
    let account = another(&site, &caller, id).await?;
    if consent == Consent::Missing {
        let question = questions::reset_password(&mut site.store.read().await?, &account).await?;
        return Ok(question.into_response());
    }

    let password = passwords::generate();
    account.set_password(&site.store, password.clone(), &caller.name).await?;
    password_page(&caller, &account.name, password, None)
}

pub(super) async fn remove_account(
    State(site): State<Site>,
    caller: Caller,
    consent: Consent,
    Path(id): Path<TokenId>,
) -> Result<Response, WebError> {
    let account = another(&site, &caller, id).await?;
    if consent == Consent::Missing {
        let question = questions::remove_account(&mut site.store.read().await?, &account).await?;
        return Ok(question.into_response());
    }

    account.remove(&site.store, &caller.name).await?;
    Ok(Redirect::to(PATH).into_response())
}

/// An admin cannot shut themselves out by a slip.
async fn another(site: &Site, caller: &Caller, id: TokenId) -> Result<Account, WebError> {
    if id == caller.token_id {
        return Err(WebError::bad_request("this is your own account; ask another admin"));
    }
    Account::with_id(&mut site.store.read().await?, id).await?.ok_or_else(WebError::not_found)
}

fn password_page(
    caller: &Caller,
    name: &str,
    secret: String,
    new_person: Option<String>,
) -> Result<Response, WebError> {
    let shell = Shell::new(caller, PATH, format!("Password for {name}"));
    let page = SecretPage { shell, secret, enrolment: None, new_person };
    Ok(web::render(&page)?.into_response())
}
