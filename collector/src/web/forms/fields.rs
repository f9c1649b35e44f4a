//! A posted form, read within limits.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use serde::de::DeserializeOwned;

use crate::web::WebError;

pub(super) const MAX_BYTES: usize = 64 << 10;
pub(super) const TIMEOUT: Duration = Duration::from_secs(20);

pub struct Form<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Form<T> {
    type Rejection = WebError;

    async fn from_request(request: Request, state: &S) -> Result<Self, WebError> {
        let (parts, body) = request.into_parts();
        let bytes = tokio::time::timeout(TIMEOUT, axum::body::to_bytes(body, MAX_BYTES)).await;
        let bytes = bytes
            .map_err(|_| WebError::new(StatusCode::REQUEST_TIMEOUT, "the form came too slowly"))?
            .map_err(|_| {
                let message = format!("the form is cut off, or larger than {MAX_BYTES} bytes");
                WebError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
            })?;
        let form = axum::Form::from_request(Request::from_parts(parts, Body::from(bytes)), state);
        let axum::Form(form) = form.await.map_err(|why| WebError::bad_request(why.body_text()))?;
        Ok(Self(form))
    }
}
