//! What a browser sent, with our own fields taken out, so that no handler sees them.

use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use futures_util::{StreamExt, TryStreamExt, stream};
use memchr::memmem;

use super::Consent;
use super::fields::{MAX_BYTES, TIMEOUT};
use super::question::CONFIRMED;
use super::stamp::{self, Stamp};
use crate::identity::tokens;
use crate::web::WebError;

pub(super) struct Submission {
    /// With its query.
    pub action: String,
    pub stamp: Option<Stamp>,
    /// Empty for an upload, and for a form of more than [`MAX_BYTES`].
    pub fields: Vec<(String, String)>,
    /// The same whenever the same values are sent.
    pub digest: Vec<u8>,
    is_confirmed: bool,
}

impl Submission {
    /// Reads only the start of a large body. Its handler has the limit for the rest.
    pub async fn read(head: &Parts, body: Body) -> Result<(Self, Body), WebError> {
        let mut rest = body.into_data_stream().fuse();
        let mut start = Vec::new();
        let reading = async {
            while start.len() <= MAX_BYTES
                && let Some(chunk) = rest.try_next().await?
            {
                start.extend_from_slice(&chunk);
            }
            Ok::<_, axum::Error>(())
        };
        tokio::time::timeout(TIMEOUT, reading)
            .await
            .map_err(|_| WebError::new(StatusCode::REQUEST_TIMEOUT, "the form came too slowly"))?
            .map_err(|_| WebError::bad_request("the form is cut off"))?;

        let text_of = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        let is_upload =
            text_of(header::CONTENT_TYPE).is_some_and(|kind| kind.starts_with("multipart/"));
        let is_whole = !is_upload && start.len() <= MAX_BYTES;

        let take = if is_upload { take_first_part } else { take_first_pair };
        let stamp = take(&mut start, stamp::FIELD).and_then(|text| Stamp::parse(&text));
        let is_confirmed = take(&mut start, CONFIRMED).is_some();

        // An upload has another boundary each time, so only its length can be compared.
        let (fields, values) = match is_whole {
            true => {
                let fields = form_urlencoded::parse(&start).into_owned().collect();
                (fields, String::from_utf8_lossy(&start).into_owned())
            }
            false => (Vec::new(), text_of(header::CONTENT_LENGTH).unwrap_or_default().to_owned()),
        };
        let action = head.uri.path_and_query().map_or("/", |action| action.as_str()).to_owned();
        let submission =
            Self { action, stamp, fields, digest: tokens::digest(&values), is_confirmed };

        let body = stream::iter([Ok(Bytes::from(start))]).chain(rest);
        Ok((submission, Body::from_stream(body)))
    }

    pub fn consent(&self) -> Consent {
        if self.stamp.is_none() || self.is_confirmed { Consent::Given } else { Consent::Missing }
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let named = self.fields.iter().filter(move |(field, _)| field == name);
        named.map(|(_, value)| value.as_str())
    }
}

/// Our fields stand first in a form, and browsers send fields in order.
fn take_first_pair(body: &mut Vec<u8>, name: &str) -> Option<String> {
    let length = memchr::memchr(b'&', body).map_or(body.len(), |place| place + 1);
    let (first, value) = form_urlencoded::parse(&body[..length]).next()?;
    let value = (first == name).then(|| value.into_owned())?;

    body.drain(..length);
    Some(value)
}

fn take_first_part(body: &mut Vec<u8>, name: &str) -> Option<String> {
    let headers_end = memmem::find(body, b"\r\n\r\n")? + 4;
    memmem::find(&body[..headers_end], format!("; name=\"{name}\"").as_bytes())?;
    let value_end = headers_end + memmem::find(&body[headers_end..], b"\r\n")?;
    let value = String::from_utf8_lossy(&body[headers_end..value_end]).into_owned();

    body.drain(..value_end + 2);
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_first_field_is_taken_out() {
        let part = |name, value| {
            format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
        };
        let rest = part("file", "_form") + "--b--\r\n";
        let mut upload = (part("_form", "1.a./") + &rest).into_bytes();
        assert_eq!(take_first_part(&mut upload, "_form").as_deref(), Some("1.a./"));
        assert_eq!((take_first_part(&mut upload, "_form"), upload), (None, rest.into_bytes()));

        let mut pairs = b"_form=1.a.%2F&name=_form".to_vec();
        assert_eq!(take_first_pair(&mut pairs, "_form").as_deref(), Some("1.a./"));
        assert_eq!((take_first_pair(&mut pairs, "_form"), pairs), (None, b"name=_form".to_vec()));
    }
}
