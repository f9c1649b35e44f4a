//! Signing in and out.

use askama::Template;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use hooktrail_core::words;
use serde::Deserialize;

use crate::access::SignIn;
use crate::access::oidc::{self, Flow, Reply};
use crate::access::sign_ins::{self, Secret};
use crate::base::Error;
use crate::sql;
use crate::web::cookies::Cookie;
use crate::web::{self, Address, Form, Link, Page, WebError, cookies};
use std::sync::Arc;

/// How long somebody may take at the identity provider.
const FLOW_SECONDS: u64 = 30 * 60;
/// Twice this must fit into a cookie.
const MAX_NEXT_BYTES: usize = 1_900;

words! {
    /// Why somebody has to sign in again.
    pub enum Done {
        PasswordChanged = "password-changed",
        SignedOutEverywhere = "signed-out-everywhere",
    }
}

#[derive(Template)]
#[template(path = "access/sign_in.html")]
struct SignInPage<'a> {
    next: &'a str,
    name: &'a str,
    problem: Option<&'a str>,
    done: Option<Done>,
    provider: Option<Link>,
    has_passwords: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    token: String,
    name: String,
    password: String,
    next: String,
    done: String,
}

/// Browsers read `//host` and `/\host` as another site, also with a tab between the two.
fn own_path(next: &str) -> &str {
    let plain = next.len() <= MAX_NEXT_BYTES && next.bytes().all(|byte| byte.is_ascii_graphic());
    let ours = matches!(next.as_bytes(), [b'/', second, ..] if !b"/\\".contains(second));
    if plain && ours { next } else { "/" }
}

async fn page(state: &SignIn, fields: &Fields, problem: Option<&str>) -> Page {
    let next = own_path(&fields.next);
    let any_local = sql!("SELECT EXISTS (SELECT 1 FROM accounts WHERE issuer = '')");
    let has_passwords = state.site.store.read().await?.value(any_local).await?;
    let provider = Link::to("/sign-in/oidc").with("next", next);
    let provider = state.settings.oidc.is_some().then_some(provider);
    let done = fields.done.parse().ok();
    web::render(&SignInPage { next, name: &fields.name, problem, done, provider, has_passwords })
}

pub(super) async fn show(State(state): State<Arc<SignIn>>, Query(fields): Query<Fields>) -> Page {
    page(&state, &fields, None).await
}

pub(super) async fn submit(
    State(state): State<Arc<SignIn>>,
    from: Address,
    Form(fields): Form<Fields>,
) -> Response {
    let outcome = match fields.token.is_empty() && !fields.name.is_empty() {
        true => sign_ins::with_password(&state, from, &fields.name, fields.password.clone()).await,
        false => sign_ins::with_token(&state, from, &fields.token).await,
    };
    conclude(&state, &fields, outcome).await
}

pub(super) async fn to_provider(
    State(state): State<Arc<SignIn>>,
    headers: HeaderMap,
    Query(fields): Query<Fields>,
) -> Response {
    let flow = Flow::new(own_path(&fields.next));
    let sealed = flow.to_cookie(&state.site.access_key);
    let cookie = Cookie::of_oidc_flow(&flow.state()).set(&state.site, &sealed, FLOW_SECONDS);
    let surplus = Cookie::surplus_oidc_flows(&state.site, &headers, sealed.len());
    let cleared = surplus.iter().map(|old| old.clear(&state.site));
    let cookies = AppendHeaders(Vec::from_iter([cookie].into_iter().chain(cleared)));

    match oidc::begin(&state, &flow).await {
        Ok(url) => (cookies, Redirect::to(&url)).into_response(),
        Err(error) => conclude(&state, &fields, Err(error)).await,
    }
}

pub(super) async fn from_provider(
    State(state): State<Arc<SignIn>>,
    from: Address,
    headers: HeaderMap,
    Query(reply): Query<Reply>,
) -> Response {
    let cookie = Cookie::of_oidc_flow(&reply.state);
    let sealed = cookie.read(&state.site, &headers);
    let flow = sealed.and_then(|sealed| Flow::from_cookie(sealed, &state.site.access_key));
    let outcome = oidc::finish(&state, from, flow.as_ref(), reply).await;
    let fields =
        Fields { next: flow.map(|flow| flow.next).unwrap_or_default(), ..Fields::default() };
    let response = conclude(&state, &fields, outcome).await;
    (AppendHeaders([cookie.clear(&state.site)]), response).into_response()
}

async fn conclude(state: &SignIn, fields: &Fields, outcome: Result<Secret, Error>) -> Response {
    match outcome.map_err(WebError::from) {
        Ok(Secret(secret)) => {
            let seconds = state.settings.sign_in_lifetime.0.as_secs();
            let cookie = cookies::SIGN_IN.set(&state.site, &secret, seconds);
            ([cookie], Redirect::to(own_path(&fields.next))).into_response()
        }
        Err(error) => {
            (error.status, page(state, fields, Some(&error.message)).await).into_response()
        }
    }
}

pub(super) async fn sign_out(
    State(state): State<Arc<SignIn>>,
    headers: HeaderMap,
) -> Result<Response, WebError> {
    if let Some(secret) = cookies::SIGN_IN.read(&state.site, &headers) {
        sign_ins::close(&state, secret).await?;
    }
    Ok(signed_out(&state, None))
}

pub(super) fn signed_out(state: &SignIn, done: Option<Done>) -> Response {
    let page = Link::to("/sign-in").with("done", done.map_or("", Done::as_str));
    ([cookies::SIGN_IN.clear(&state.site)], Redirect::to(&page.to_string())).into_response()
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
