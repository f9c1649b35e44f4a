//! What a browser gets when a page's route fails.

use askama::Template;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};

use super::{Link, Shell, WebError, render, show};
use crate::identity::Caller;

const SIGN_IN: &str = "/sign-in";
/// The parameters that name a row of their page.
const ROWS: [&str; 2] = ["call", "run"];

#[derive(Template)]
#[template(path = "errors/signed_in.html")]
struct SignedIn<'a> {
    shell: Shell,
    message: &'a str,
}

#[derive(Template)]
#[template(path = "errors/signed_out.html")]
struct SignedOut<'a> {
    title: &'a str,
    message: &'a str,
}

pub(super) fn draw(uri: &Uri, caller: Option<&Caller>, error: &WebError) -> Response {
    if error.status == StatusCode::UNAUTHORIZED && !uri.path().starts_with(SIGN_IN) {
        let next = with_anchor(uri);
        return Redirect::to(&Link::to(SIGN_IN).with("next", next).to_string()).into_response();
    }
    let title = match error.status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "Not allowed",
        status if status.is_client_error() => "That did not work",
        _ => "Something went wrong",
    };
    let message = &error.message;
    let page = match caller {
        Some(caller) => render(&SignedIn { shell: Shell::new(caller, "", title), message }),
        None => render(&SignedOut { title, message }),
    };
    (error.status, page).into_response()
}

/// A browser never sends the `#call-7` of a link, and loses it on the way through a sign-in. The
/// parameter that chooses that row's page says what it was.
fn with_anchor(uri: &Uri) -> String {
    let address = uri.path_and_query().map_or("/", |address| address.as_str());
    let mut parameters = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let row = parameters.find(|(name, id)| ROWS.contains(&&**name) && id.parse::<u64>().is_ok());
    row.map_or(address.to_owned(), |(name, id)| format!("{address}#{name}-{id}"))
}
