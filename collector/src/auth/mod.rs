//! Who is calling, and what they may do.

mod access_key;
pub mod accounts;
mod address;
mod cookies;
mod cross_site;
pub mod oidc;
mod pages;
pub mod passwords;
mod settings;
mod sign_ins;
mod throttle;
pub mod tokens;
mod trail;
mod trail_entries;
mod trail_query;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use hooktrail_core::wire::TokenFault;
use hooktrail_core::words;

pub use access_key::AccessKey;
pub use address::Address;
pub use cross_site::refuse_cross_site;
pub use pages::routes;
pub use settings::Settings;
pub use trail::{Trail, View};
pub use trail_query::mask_filter;

use crate::app::App;
use crate::log::{Head, Sender};
use crate::server::WebError;
use crate::sql;
use crate::store::{Db, Store};

words! {
    pub enum Role {
        /// Enrols devices.
        Enroll = "enroll",
        /// One device's own token, which writes that device's records.
        Device = "device",
        /// Writes OTLP and HTTP hook events, which are marked unverified.
        Ingest = "ingest",
        Metrics = "metrics",
        /// Reads one person's sessions.
        Member = "member",
        /// Reads everything.
        Auditor = "auditor",
        Admin = "admin",
    }
}

impl Role {
    /// The roles of people, who may sign in.
    pub const PEOPLE: &[Self] = &[Self::Member, Self::Auditor, Self::Admin];
}

/// Who may use a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Public,
    Roles(&'static [Role]),
}

impl Access {
    /// The handler must keep to the caller's [`Scope`].
    pub const READ: Self = Self::Roles(Role::PEOPLE);
    pub const AUDIT: Self = Self::Roles(&[Role::Auditor, Role::Admin]);
    pub const ADMIN: Self = Self::Roles(&[Role::Admin]);
}

/// Whose sessions a caller may see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Everyone,
    Person(i64),
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Caller {
    pub token_id: i64,
    #[sqlx(try_from = "String")]
    pub role: Role,
    pub name: String,
    pub device_id: Option<i64>,
    pub person_id: Option<i64>,
}

impl Caller {
    pub fn scope(&self) -> Scope {
        match self.role {
            Role::Auditor | Role::Admin => Scope::Everyone,
            // No person has the id 0.
            _ => Scope::Person(self.person_id.unwrap_or(0)),
        }
    }

    pub fn sender(&self) -> Sender {
        Sender { token_id: self.token_id, device_id: self.device_id }
    }
}

/// Only a route that is not public has a caller.
impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, WebError> {
        parts.extensions.get().cloned().ok_or_else(WebError::unauthorized)
    }
}

/// What a request shows to say who sent it.
#[derive(Clone)]
pub enum Credential {
    Bearer(String),
    Cookie(String),
}

impl Credential {
    /// A bearer token comes first, and a wrong one does not fall back on the cookie.
    pub fn of(app: &App, headers: &HeaderMap) -> Option<Self> {
        let cookie = || cookies::SIGN_IN.read(app, headers).map(|it| Self::Cookie(it.to_owned()));
        bearer(headers).map(|it| Self::Bearer(it.to_owned())).or_else(cookie)
    }

    pub async fn holder(&self, app: &App) -> sqlx::Result<Option<Caller>> {
        let mut db = app.store.read().await?;
        match self {
            Self::Bearer(token) => tokens::holder(&mut db, token).await,
            Self::Cookie(secret) => sign_ins::holder(&mut db, secret).await,
        }
    }

    pub async fn fault(&self, app: &App) -> sqlx::Result<Option<TokenFault>> {
        let Self::Bearer(token) = self else { return Ok(None) };
        token_fault(&app.store, tokens::digest(token.trim())).await
    }
}

/// Why the token with this digest does not count. `None` if it does.
pub async fn token_fault(store: &Store, digest: Vec<u8>) -> sqlx::Result<Option<TokenFault>> {
    let query = sql!("SELECT revoked_us, expires_us FROM tokens WHERE digest = ?", digest);
    let Some((revoked_us, expires_us)) = store.read().await?.optional(query).await? else {
        return Ok(Some(TokenFault::Unknown));
    };
    Ok(match tokens::Standing::of(revoked_us, expires_us) {
        tokens::Standing::Valid => None,
        tokens::Standing::Expired => Some(TokenFault::Expired),
        tokens::Standing::Revoked => Some(TokenFault::Revoked),
    })
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

/// A transaction for a change that the log will tell of. It takes the chain's lock first, so that
/// such changes come one at a time and cannot deadlock.
pub async fn change(store: &Store) -> sqlx::Result<Db> {
    let mut db = store.write().await?;
    Head::lock(&mut db).await?;
    Ok(db)
}

/// A field that was left blank is one that was not given.
fn filled(field: Option<&str>) -> Option<&str> {
    field.map(str::trim).filter(|text| !text.is_empty())
}

/// For erasure: removes a person's accounts and sign-ins, and revokes their tokens, which lose
/// their names. The tokens' rows stay, because the chain covers their ids.
pub async fn forget_person(db: &mut Db, person_id: i64) -> sqlx::Result<()> {
    let theirs = sql!("token_id IN (SELECT id FROM tokens WHERE person_id = ?)", person_id);
    db.run(sql!("DELETE FROM sign_ins WHERE ?", theirs.clone())).await?;
    db.run(sql!("DELETE FROM sign_on_subjects WHERE ?", theirs.clone())).await?;
    db.run(sql!("DELETE FROM accounts WHERE ?", theirs)).await?;
    let blank = sql!(
        "UPDATE tokens SET name = 'erased', person_id = NULL, revoked_us = COALESCE(revoked_us, ?)
         WHERE person_id = ?",
        crate::clock::now_us(),
        person_id,
    );
    db.run(blank).await.map(drop)
}
