//! Who is calling, and what they may do.

pub mod tokens;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use hooktrail_core::words;

use crate::app::App;
use crate::log::Sender;
use crate::server::{Routes, WebError};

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

/// Who may use a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Public,
    Roles(&'static [Role]),
}

impl Access {
    /// The handler must keep to the caller's [`Scope`].
    pub const READ: Self = Self::Roles(&[Role::Member, Role::Auditor, Role::Admin]);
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

pub async fn identify(app: &App, request: &Parts) -> Result<Caller, WebError> {
    let token = bearer(&request.headers).ok_or_else(WebError::unauthorized)?;
    let caller = tokens::holder(&mut app.store.read().await?, token).await?;
    caller.ok_or_else(WebError::unauthorized)
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

pub fn routes() -> Routes {
    Routes::default()
}

#[derive(Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {}
