//! What stands before every handler: it finds the caller, checks the role and logs the view.

use axum::extract::{Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Site;
use super::audit::View;
use super::{Access, Address, Credential, WebError, cross_site};
use crate::identity;

pub(super) async fn guard(
    State((site, route, access)): State<(Site, &'static str, Access)>,
    request: Request,
    next: Next,
) -> Result<Response, WebError> {
    cross_site::refuse_cross_site(&site, request.method(), request.headers())?;
    let (mut parts, body) = request.into_parts();
    let from = Address::of(&site, &parts)?;
    parts.extensions.insert(from);
    let Access::Roles(roles) = access else {
        return Ok(next.run(Request::from_parts(parts, body)).await);
    };

    let credential = Credential::of(&site, &parts.headers).ok_or_else(WebError::unauthorized)?;
    let Some(caller) = credential.holder(&site).await? else {
        if roles != [identity::Role::Device] {
            return Err(WebError::unauthorized());
        }
        return Ok(WebError::unauthorized().for_device(None, credential.fault(&site).await?));
    };
    let mut response = if roles.contains(&caller.role) {
        let view =
            (parts.method == Method::GET).then(|| View { route, uri: parts.uri.clone(), from });
        parts.extensions.insert(caller.clone());
        let (head, body) = next.run(Request::from_parts(parts, body)).await.into_parts();
        if let Some(view) = view {
            view.record(&site, &caller, &head).await;
        }
        Response::from_parts(head, body)
    } else {
        let roles: Vec<&str> = roles.iter().map(|role| role.as_str()).collect();
        let message = format!("this needs the role {}, not {}", roles.join(" or "), caller.role);
        WebError::forbidden(message).into_response()
    };
    response.extensions_mut().insert(caller);
    Ok(response)
}
