//! The one error of every route. It answers in JSON, and a page's route redraws it as HTML.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hooktrail_core::wire::{DeviceRefusal, Refusal, TokenFault};

use crate::base::Error;
use crate::log::WriteError;
use crate::query::SearchError;
use crate::query::filter::FilterError;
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
        Error::not_found().into()
    }

    pub fn missing(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn busy() -> Self {
        Error::Busy.into()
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
            return SearchError::TooLong.into();
        }
        tracing::error!(%error, "the database failed");
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the database failed; the collector's log has the cause",
        )
    }
}

impl From<sqlx::Error> for WebError {
    fn from(error: sqlx::Error) -> Self {
        Self::storage(&error)
    }
}

impl From<Error> for WebError {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::Refused(_) => StatusCode::BAD_REQUEST,
            Error::Missing(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::Unproven(_) => StatusCode::UNAUTHORIZED,
            Error::Throttled(_) => StatusCode::TOO_MANY_REQUESTS,
            Error::Busy => StatusCode::SERVICE_UNAVAILABLE,
            Error::Unreachable(_) => StatusCode::BAD_GATEWAY,
            Error::Storage(error) => return Self::storage(error),
            Error::Internal(_) => return Self::internal(error),
        };
        Self::new(status, error.to_string())
    }
}

impl From<WriteError> for WebError {
    fn from(error: WriteError) -> Self {
        Error::from(error).into()
    }
}

impl From<FilterError> for WebError {
    fn from(error: FilterError) -> Self {
        Self::bad_request(format!("q: {error}"))
    }
}

impl From<SearchError> for WebError {
    fn from(error: SearchError) -> Self {
        match error {
            SearchError::Filter(error) => error.into(),
            SearchError::Storage(error) => error.into(),
            SearchError::TooLong | SearchError::TooMany => {
                Self::new(StatusCode::UNPROCESSABLE_ENTITY, error.to_string())
            }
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
