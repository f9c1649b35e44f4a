//! The admins' page of tokens and accounts.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use crate::app::App;
use crate::auth::accounts::{Account, NewLocalAccount};
use crate::auth::tokens::{self, Order, Standing, Token};
use crate::auth::{self, Caller, Role, passwords};
use crate::pages::{self, Page, Shell, show};
use crate::server::{Form, WebError};

const PATH: &str = "/access";
/// `hooktrail token list --all` has the rest.
const MAX_ENDED_TOKENS: usize = 20;

#[derive(Template)]
#[template(path = "auth/access.html")]
struct AccessPage {
    shell: Shell,
    own_id: i64,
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
#[template(path = "auth/secret.html")]
struct SecretPage {
    shell: Shell,
    secret: String,
    install_command: Option<String>,
}

pub(super) async fn show(State(app): State<App>, caller: Caller) -> Page {
    draw(&app, &caller, Drafts::default(), None).await
}

async fn draw(app: &App, caller: &Caller, drafts: Drafts, refusal: Option<String>) -> Page {
    let mut db = app.store.read().await?;
    let all = Token::all(&mut db).await?.into_iter();
    let (mut tokens, ended): (Vec<_>, Vec<_>) =
        all.partition(|it| it.standing() == Standing::Valid);
    tokens.extend(ended.into_iter().take(MAX_ENDED_TOKENS));
    let (shell, accounts) = (Shell::new(caller, PATH, "Access"), Account::all(&mut db).await?);
    pages::render(&AccessPage { shell, own_id: caller.token_id, tokens, accounts, drafts, refusal })
}

/// What a form's work gives, or else the page again with the reason.
async fn answer(
    app: &App,
    caller: &Caller,
    drafts: Drafts,
    work: impl Future<Output = Result<impl IntoResponse, WebError>>,
) -> Result<Response, WebError> {
    let (status, refusal) = match work.await {
        Ok(done) => return Ok(done.into_response()),
        Err(error) => pages::refusal(error)?,
    };
    Ok((status, draw(app, caller, drafts, refusal).await?).into_response())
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
    State(app): State<App>,
    caller: Caller,
    Form(fields): Form<Fields>,
) -> Result<Response, WebError> {
    let drafts = Drafts { token: fields.draft(), ..Drafts::default() };
    answer(&app, &caller, drafts, new_token(&app, &caller, fields)).await
}

async fn new_token(app: &App, caller: &Caller, fields: Fields) -> Page {
    let expires_in = auth::filled(fields.expires_in.as_deref()).map(str::parse).transpose();
    let order = Order {
        role: fields.role,
        name: fields.name.as_deref(),
        person: fields.person.as_deref(),
        managed: fields.managed,
        expires_in: expires_in.map_err(WebError::bad_request)?,
    };
    let secret = order.place(&app.store, &caller.name).await?;
    let install_command = (fields.role == Role::Enroll)
        .then(|| format!("hooktrail-shim install --url {} --token {secret}", app.public_url));
    let shell = Shell::new(caller, PATH, format!("New {} token", fields.role));
    pages::render(&SecretPage { shell, secret, install_command })
}

pub(super) async fn revoke_token(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<i64>,
) -> Result<Response, WebError> {
    let work = async {
        tokens::revoke(&app.store, id, &caller.name).await?;
        Ok(Redirect::to(PATH))
    };
    answer(&app, &caller, Drafts::default(), work).await
}

pub(super) async fn create_account(
    State(app): State<App>,
    caller: Caller,
    Form(fields): Form<Fields>,
) -> Result<Response, WebError> {
    let drafts = Drafts { account: fields.draft(), ..Drafts::default() };
    let work = async {
        let (name, password) = (fields.name.unwrap_or_default(), passwords::generate());
        let (role, person) = (fields.role, fields.person.as_deref());
        let account = NewLocalAccount { name: &name, role, person, password: password.clone() };
        account.create(&app.store, &caller.name).await?;
        password_page(&caller, &name, password)
    };
    answer(&app, &caller, drafts, work).await
}

pub(super) async fn set_role(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<i64>,
    Form(fields): Form<Fields>,
) -> Result<Response, WebError> {
    let work = async {
        another(&app, &caller, id).await?.set_role(&app.store, fields.role, &caller.name).await?;
        Ok(Redirect::to(PATH))
    };
    answer(&app, &caller, Drafts::default(), work).await
}

pub(super) async fn reset_password(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<i64>,
) -> Result<Response, WebError> {
    let work = async {
        let (account, password) = (another(&app, &caller, id).await?, passwords::generate());
        account.set_password(&app.store, password.clone(), &caller.name).await?;
        password_page(&caller, &account.name, password)
    };
    answer(&app, &caller, Drafts::default(), work).await
}

pub(super) async fn remove_account(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<i64>,
) -> Result<Response, WebError> {
    let work = async {
        another(&app, &caller, id).await?.remove(&app.store, &caller.name).await?;
        Ok(Redirect::to(PATH))
    };
    answer(&app, &caller, Drafts::default(), work).await
}

/// An admin cannot shut themselves out by a slip.
async fn another(app: &App, caller: &Caller, id: i64) -> Result<Account, WebError> {
    if id == caller.token_id {
        return Err(WebError::bad_request("this is your own account; ask another admin"));
    }
    Account::with_id(&mut app.store.read().await?, id).await?.ok_or_else(WebError::not_found)
}

fn password_page(caller: &Caller, name: &str, secret: String) -> Page {
    let shell = Shell::new(caller, PATH, format!("Password for {name}"));
    pages::render(&SecretPage { shell, secret, install_command: None })
}
