//! What a browser gets when a page's route fails.

use askama::Template;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};

use super::{Link, Shell, WebError, render, show};
use crate::identity::Caller;

const SIGN_IN: &str = "/sign-in";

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

/// The status and message with which to show a form again, if the error is its sender's to mend.
pub fn refusal(error: WebError) -> Result<(StatusCode, Option<String>), WebError> {
    let mendable = error.status.is_client_error() && error.status != StatusCode::UNAUTHORIZED;
    if mendable { Ok((error.status, Some(error.message))) } else { Err(error) }
}

pub(super) fn draw(uri: &Uri, caller: Option<&Caller>, error: &WebError) -> Response {
    if error.status == StatusCode::UNAUTHORIZED && !uri.path().starts_with(SIGN_IN) {
        let next = uri.path_and_query().map_or("/", |it| it.as_str());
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
