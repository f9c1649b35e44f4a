//! The one error of every route. It answers in JSON, and a page's route redraws it as HTML.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hooktrail_core::wire::{DeviceRefusal, Refusal, TokenFault};

use crate::log::WriteError;
use crate::store;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct WebError {
    pub status: StatusCode,
    /// Names the cause, for the caller's eyes.
    pub message: String,
}

impl WebError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn unauthorized() -> Self {
        let message = "the bearer token is missing, unknown, expired or revoked";
        Self::new(StatusCode::UNAUTHORIZED, message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    /// Also for what is out of scope, so that a reply never confirms another person's session.
    pub fn not_found() -> Self {
        Self::missing("there is nothing here")
    }

    pub fn missing(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn busy() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the collector is busy; try again shortly")
    }

    pub fn internal(error: impl std::fmt::Display) -> Self {
        tracing::error!(%error, "cannot answer a request");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the collector failed; its log has the cause")
    }

    /// With what tells a shim that this is the collector's own word on a batch or on its token.
    pub fn for_device(self, batch: Option<String>, token: Option<TokenFault>) -> Response {
        let refusal = DeviceRefusal { error: self.message.clone(), batch, token };
        let (head, _) = self.into_response().into_parts();
        (head, Json(refusal)).into_response()
    }

    fn storage(error: &sqlx::Error) -> Self {
        if store::ran_too_long(error) {
            let message =
                "the search ran too long and was stopped; narrow its time range or filter";
            return Self::new(StatusCode::UNPROCESSABLE_ENTITY, message);
        }
        tracing::error!(%error, "the database failed");
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the database is unavailable; nothing was stored",
        )
    }
}

impl From<sqlx::Error> for WebError {
    fn from(error: sqlx::Error) -> Self {
        Self::storage(&error)
    }
}

impl From<WriteError> for WebError {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Busy => Self::busy(),
            WriteError::Storage(error) => Self::storage(&error),
        }
    }
}

impl From<askama::Error> for WebError {
    fn from(error: askama::Error) -> Self {
        Self::internal(error)
    }
}

impl IntoResponse for WebError {
    fn into_response(self) -> Response {
        let mut response =
            (self.status, Json(Refusal { error: self.message.clone() })).into_response();
        let extra = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some((header::RETRY_AFTER, "2"))
            }
            _ => None,
        };
        response.headers_mut().extend(extra.map(|(name, it)| (name, HeaderValue::from_static(it))));
        response.extensions_mut().insert(self);
        response
    }
}
