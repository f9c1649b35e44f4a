//! A roster as a request brings it, read within limits.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode, header};
use futures_util::stream;

use crate::fleet::roster::{MAX_FILE_BYTES, Options, RosterFile};
use crate::web::WebError;

const TIMEOUT: Duration = Duration::from_secs(120);
/// For a form's other fields, and the boundaries between them.
const MAX_ENVELOPE_BYTES: usize = 64 << 10;

pub async fn body(body: Body) -> Result<Bytes, WebError> {
    let reading = axum::body::to_bytes(body, MAX_FILE_BYTES + MAX_ENVELOPE_BYTES);
    let read = tokio::time::timeout(TIMEOUT, reading).await;

    read.map_err(|_| WebError::new(StatusCode::REQUEST_TIMEOUT, "the file came too slowly"))?
        .map_err(|_| {
            let message = format!("the file is cut off, or over {} MiB", MAX_FILE_BYTES >> 20);
            WebError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
        })
}

pub async fn parse(bytes: Bytes, options: Options) -> Result<RosterFile, WebError> {
    let reading = tokio::task::spawn_blocking(move || RosterFile::read(&bytes, options));
    Ok(reading.await.map_err(WebError::internal)??)
}

/// From the field `file` of a multipart form.
pub async fn from_form(headers: &HeaderMap, form: Body) -> Result<RosterFile, WebError> {
    let malformed = |error: multer::Error| WebError::bad_request(format!("bad upload: {error}"));
    let kind = headers.get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let boundary = multer::parse_boundary(kind.unwrap_or_default()).map_err(malformed)?;
    let whole = stream::iter([Ok::<_, Infallible>(body(form).await?)]);
    let mut fields = multer::Multipart::new(whole, boundary);

    let (mut bytes, mut options) = (Bytes::new(), Options::default());
    while let Some(field) = fields.next_field().await.map_err(malformed)? {
        match field.name() {
            Some("file") => bytes = field.bytes().await.map_err(malformed)?,
            Some("accounts_from_email") => options.accounts_from_email = true,
            _ => {}
        }
    }

    if bytes.is_empty() {
        return Err(WebError::bad_request("choose a CSV file that is not empty"));
    }
    parse(bytes, options).await
}
