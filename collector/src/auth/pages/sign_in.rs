//! Signing in and out.

use askama::Template;
use axum::extract::{Query, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde::Deserialize;
use serde_json::json;

use crate::app::App;
use crate::auth::{self, Role, cookies, sign_ins, tokens};
use crate::log::Audit;
use crate::server::{Form, WebError};

#[derive(Template)]
#[template(path = "auth/sign_in.html")]
struct SignInPage<'a> {
    next: &'a str,
    problem: Option<&'a str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    token: String,
    next: String,
}

/// Sends a browser that is not signed in to do so, and then back. A wrong bearer token is an error.
pub fn to_sign_in(request: &Parts) -> Option<Response> {
    let wanted = request.uri.path_and_query().filter(|_| request.method == Method::GET);
    let next = form_urlencoded::byte_serialize(wanted.map_or("/", |it| it.as_str()).as_bytes());
    let redirect = Redirect::to(&format!("/sign-in?next={}", next.collect::<String>()));
    auth::bearer(&request.headers).is_none().then(|| redirect.into_response())
}

/// Browsers read `//host` and `/\host` as another site, also with a tab between the two.
fn own_path(next: &str) -> &str {
    let plain = next.bytes().all(|byte| byte.is_ascii_graphic());
    let ours = matches!(next.as_bytes(), [b'/', second, ..] if !b"/\\".contains(second));
    if plain && ours { next } else { "/" }
}

pub(super) async fn show(Query(fields): Query<Fields>) -> Result<Html<String>, WebError> {
    Ok(Html(SignInPage { next: own_path(&fields.next), problem: None }.render()?))
}

pub(super) async fn submit(
    State(app): State<App>,
    Form(fields): Form<Fields>,
) -> Result<Response, WebError> {
    let next = own_path(&fields.next);
    let caller = tokens::holder(&mut app.store.read().await?, &fields.token).await?;
    let Some(caller) = caller.filter(|caller| Role::PEOPLE.contains(&caller.role)) else {
        let problem = Some("That is not a valid admin, auditor or member token.");
        let page = Html(SignInPage { next, problem }.render()?);
        return Ok((StatusCode::UNAUTHORIZED, page).into_response());
    };
    let lifetime = app.config.auth.sign_in_lifetime;
    let mut db = app.store.write().await?;
    let secret = sign_ins::open(&mut db, caller.token_id, lifetime).await?;
    let details = json!({"with": "token", "role": caller.role, "token_id": caller.token_id});
    Audit { action: "sign_in.succeeded", actor: &caller.name, details }.append(&mut db).await?;
    db.commit().await?;
    let cookie = cookies::SIGN_IN.set(&app, &secret, lifetime.0.as_secs());
    Ok(([cookie], Redirect::to(next)).into_response())
}

pub(super) async fn sign_out(
    State(app): State<App>,
    headers: HeaderMap,
) -> Result<Response, WebError> {
    let secret = cookies::SIGN_IN.read(&app, &headers).unwrap_or_default();
    let caller = sign_ins::holder(&mut app.store.read().await?, secret).await?;
    if let Some(caller) = caller {
        let mut db = app.store.write().await?;
        sign_ins::close(&mut db, secret).await?;
        let details = json!({"token_id": caller.token_id});
        Audit { action: "sign_in.ended", actor: &caller.name, details }.append(&mut db).await?;
        db.commit().await?;
    }
    Ok(([cookies::SIGN_IN.clear(&app)], Redirect::to("/sign-in")).into_response())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn next_never_leaves_this_site() {
        assert_eq!(own_path("/calls?q=a%20b"), "/calls?q=a%20b");
        for next in ["", "https://a.example", "//a.example", "/\\a.example", "/\t/a.example", "/\n"]
        {
            assert_eq!(own_path(next), "/", "{next:?}");
        }
    }
}
