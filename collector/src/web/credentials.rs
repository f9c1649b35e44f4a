//! How a request says who sent it.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use hooktrail_core::wire::TokenFault;

use super::{Site, WebError, cookies};
use crate::base::clock;
use crate::identity::{Caller, tokens};
use crate::sql;
use crate::store::Db;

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
    pub fn of(site: &Site, headers: &HeaderMap) -> Option<Self> {
        let cookie =
            || cookies::SIGN_IN.read(site, headers).map(|secret| Self::Cookie(secret.to_owned()));
        bearer(headers).map(|secret| Self::Bearer(secret.to_owned())).or_else(cookie)
    }

    pub async fn holder(&self, site: &Site) -> sqlx::Result<Option<Caller>> {
        let mut db = site.store.read().await?;
        match self {
            Self::Bearer(token) => tokens::holder(&mut db, token).await,
            Self::Cookie(secret) => signed_in(&mut db, secret).await,
        }
    }

    pub async fn fault(&self, site: &Site) -> sqlx::Result<Option<TokenFault>> {
        let Self::Bearer(token) = self else { return Ok(None) };
        tokens::fault(&site.store, tokens::digest(token.trim())).await
    }
}

/// Whoever has this cookie.
pub async fn signed_in(db: &mut Db, secret: &str) -> sqlx::Result<Option<Caller>> {
    let signed_in = sql!(
        "id = (SELECT token_id FROM sign_ins s WHERE s.digest = ? AND s.expires_us > ?)",
        tokens::digest(secret),
        clock::now_us(),
    );
    tokens::valid(db, signed_in).await
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}
