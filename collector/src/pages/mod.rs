//! The dashboard.

use axum::http::Uri;
use axum::response::{IntoResponse, Response};

use crate::app::App;
use crate::auth::Caller;
use crate::server::{Routes, WebError};

pub fn routes() -> Routes {
    Routes::default()
}

/// The answer when a page's route fails.
pub fn error(_app: &App, _uri: &Uri, _caller: Option<&Caller>, error: &WebError) -> Response {
    error.clone().into_response()
}
