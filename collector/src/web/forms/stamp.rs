//! The hidden field that tells one showing of a form from every other.

use std::fmt;

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};

use super::markup::{self, Tag};
use crate::base::{clock, random};
use crate::web::WebError;

pub(super) const FIELD: &str = "_form";
/// A form on a page with a longer address comes back on that page without its query.
const MAX_PAGE_BYTES: usize = 4 << 10;
/// Stands for the random part in a form that may be sent again and again.
const REPEATABLE: &str = "-";

pub(super) struct Stamp {
    pub drawn_us: i64,
    /// Missing for a form that changes nothing.
    pub nonce: Option<String>,
    /// The address of the page that has the form.
    pub page: String,
}

/// In the answer to a form, the page that the form was on. The answer's own forms lead back there.
#[derive(Clone)]
pub(super) struct FormPage(pub String);

impl Stamp {
    pub fn parse(text: &str) -> Option<Self> {
        let (drawn_us, rest) = text.split_once('.')?;
        let (nonce, page) = rest.split_once('.')?;

        // Browsers read `//host` and `/\host` as another site.
        let is_ours = page.starts_with('/')
            && !page[1..].starts_with(['/', '\\'])
            && page.bytes().all(|byte| byte.is_ascii_graphic());
        Some(Self {
            drawn_us: drawn_us.parse().ok()?,
            nonce: (nonce != REPEATABLE).then(|| nonce.to_owned()),
            page: if is_ours { page } else { "/" }.to_owned(),
        })
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            to,
            "{}.{}.{}",
            self.drawn_us,
            self.nonce.as_deref().unwrap_or(REPEATABLE),
            self.page
        )
    }
}

/// Gives each posted form of a page its stamp. `address` is the one that was asked for.
pub(in crate::web) async fn stamp_forms(response: Response, address: &str) -> Response {
    if !markup::is_page(&response) {
        return response;
    }

    let (mut head, body) = response.into_parts();
    let html = match markup::read(body).await {
        Ok(html) => html,
        Err(error) => return WebError::internal(error).into_response(),
    };
    let page = head.extensions.get::<FormPage>().map_or(address, |page| &page.0);
    let html = stamped(&html, page);

    head.headers.remove(header::CONTENT_LENGTH);
    Response::from_parts(head, Body::from(html))
}

fn stamped(html: &str, page: &str) -> String {
    let path = page.split('?').next().unwrap_or_default();
    let page = if page.len() > MAX_PAGE_BYTES { path } else { page };

    let forms = html.match_indices("<form ").filter_map(|(start, _)| Tag::at(html, start));
    let edits = forms.filter(takes_a_stamp).map(|form| {
        let acts_once = !form.has("data-repeatable");
        let nonce = acts_once.then(|| hex::encode(random::bytes::<16>()));
        let stamp = Stamp { drawn_us: clock::now_us(), nonce, page: page.to_owned() };

        let value = markup::escape(&stamp.to_string());
        (form.end..form.end, format!(r#"<input type="hidden" name="{FIELD}" value="{value}">"#))
    });
    markup::edited(html, edits.collect())
}

/// Signing in and out have no caller, and do no harm when they are repeated.
fn takes_a_stamp(form: &Tag<'_>) -> bool {
    form.get("method") == Some("post")
        && !matches!(form.get("action"), Some("/sign-in" | "/sign-out"))
}
