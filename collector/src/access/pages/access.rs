//! The admins' page of tokens and accounts.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use crate::access::accounts::{Account, NewLocalAccount};
use crate::access::passwords;
use crate::base::ids::TokenId;
use crate::base::text;
use crate::identity::tokens::{self, Token, TokenRequest, Validity};
use crate::identity::{Caller, Role};
use crate::web::Site;
use crate::web::{self, Form, Page, Shell, WebError, show};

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
    drafts: Drafts,
    refusal: Option<String>,
}

/// What was typed into a form that was refused.
#[derive(Default)]
struct Drafts {
    token: Draft,
    account: Draft,
}

#[derive(Default)]
struct Draft {
    role: &'static str,
    name: String,
    person: String,
    managed: bool,
    expires_in: String,
}

/// Shows a new token or password, once.
#[derive(Template)]
#[template(path = "access/secret.html")]
struct SecretPage {
    shell: Shell,
    secret: String,
    install_command: Option<String>,
}

pub(super) async fn show(State(site): State<Site>, caller: Caller) -> Page {
    draw(&site, &caller, Drafts::default(), None).await
}

async fn draw(site: &Site, caller: &Caller, drafts: Drafts, refusal: Option<String>) -> Page {
    let mut db = site.store.read().await?;
    let all = Token::all(&mut db).await?.into_iter();
    let (mut tokens, ended): (Vec<_>, Vec<_>) =
        all.partition(|it| it.validity() == Validity::Valid);
    tokens.extend(ended.into_iter().take(MAX_ENDED_TOKENS));
    let (shell, accounts) = (Shell::new(caller, PATH, "Access"), Account::all(&mut db).await?);
    web::render(&AccessPage { shell, own_id: caller.token_id, tokens, accounts, drafts, refusal })
}

/// What a form's work gives, or else the page again with the reason.
async fn answer(
    site: &Site,
    caller: &Caller,
    drafts: Drafts,
    work: impl Future<Output = Result<impl IntoResponse, WebError>>,
) -> Result<Response, WebError> {
    let (status, refusal) = match work.await {
        Ok(done) => return Ok(done.into_response()),
        Err(error) => web::refusal(error)?,
    };
    Ok((status, draw(site, caller, drafts, refusal).await?).into_response())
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

impl Fields {
    fn draft(&self) -> Draft {
        let [name, person, expires_in] =
            [&self.name, &self.person, &self.expires_in].map(|it| it.clone().unwrap_or_default());
        Draft { role: self.role.as_str(), name, person, managed: self.managed, expires_in }
    }
}

pub(super) async fn create_token(
    State(site): State<Site>,
    caller: Caller,
    Form(fields): Form<Fields>,
) -> Result<Response, WebError> {
    let drafts = Drafts { token: fields.draft(), ..Drafts::default() };
    answer(&site, &caller, drafts, new_token(&site, &caller, fields)).await
}

async fn new_token(site: &Site, caller: &Caller, fields: Fields) -> Page {
    let expires_in = text::filled(fields.expires_in.as_deref()).map(str::parse).transpose();
    let request = TokenRequest {
        role: fields.role,
        name: fields.name.as_deref(),
        person: fields.person.as_deref(),
        managed: fields.managed,
        expires_in: expires_in.map_err(WebError::bad_request)?,
    };
    let secret = request.issue(&site.store, &caller.name).await?;
    let install_command = (fields.role == Role::Enroll)
        .then(|| format!("hooktrail-shim install --url {} --token {secret}", site.public_url));
    let shell = Shell::new(caller, PATH, format!("New {} token", fields.role));
    web::render(&SecretPage { shell, secret, install_command })
}

pub(super) async fn revoke_token(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<TokenId>,
) -> Result<Response, WebError> {
    let work = async {
        tokens::revoke(&site.store, id, &caller.name).await?;
        Ok(Redirect::to(PATH))
    };
    answer(&site, &caller, Drafts::default(), work).await
}

pub(super) async fn create_account(
    State(site): State<Site>,
    caller: Caller,
    Form(fields): Form<Fields>,
) -> Result<Response, WebError> {
    let drafts = Drafts { account: fields.draft(), ..Drafts::default() };
    let work = async {
        let (name, password) = (fields.name.unwrap_or_default(), passwords::generate());
        let (role, person) = (fields.role, fields.person.as_deref());
        let account = NewLocalAccount { name: &name, role, person, password: password.clone() };
        account.create(&site.store, &caller.name).await?;
        password_page(&caller, &name, password)
    };
    answer(&site, &caller, drafts, work).await
}

pub(super) async fn set_role(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<TokenId>,
    Form(fields): Form<Fields>,
) -> Result<Response, WebError> {
    let work = async {
        another(&site, &caller, id).await?.set_role(&site.store, fields.role, &caller.name).await?;
        Ok(Redirect::to(PATH))
    };
    answer(&site, &caller, Drafts::default(), work).await
}

pub(super) async fn reset_password(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<TokenId>,
) -> Result<Response, WebError> {
    let work = async {
        let (account, password) = (another(&site, &caller, id).await?, passwords::generate());
        account.set_password(&site.store, password.clone(), &caller.name).await?;
        password_page(&caller, &account.name, password)
    };
    answer(&site, &caller, Drafts::default(), work).await
}

pub(super) async fn remove_account(
    State(site): State<Site>,
    caller: Caller,
    Path(id): Path<TokenId>,
) -> Result<Response, WebError> {
    let work = async {
        another(&site, &caller, id).await?.remove(&site.store, &caller.name).await?;
        Ok(Redirect::to(PATH))
    };
    answer(&site, &caller, Drafts::default(), work).await
}

/// An admin cannot shut themselves out by a slip.
async fn another(site: &Site, caller: &Caller, id: TokenId) -> Result<Account, WebError> {
    if id == caller.token_id {
        return Err(WebError::bad_request("this is your own account; ask another admin"));
    }
    Account::with_id(&mut site.store.read().await?, id).await?.ok_or_else(WebError::not_found)
}

fn password_page(caller: &Caller, name: &str, secret: String) -> Page {
    let shell = Shell::new(caller, PATH, format!("Password for {name}"));
    web::render(&SecretPage { shell, secret, install_command: None })
}
