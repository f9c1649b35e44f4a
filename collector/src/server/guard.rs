//! What stands before every handler: it finds the caller, checks the role and logs the view.

use axum::extract::{Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::WebError;
use crate::app::App;
use crate::auth::{self, Access, Address, Credential, View};

pub(super) async fn guard(
    State((app, route, access)): State<(App, &'static str, Access)>,
    request: Request,
    next: Next,
) -> Result<Response, WebError> {
    auth::refuse_cross_site(&app, request.method(), request.headers())?;
    let Access::Roles(roles) = access else { return Ok(next.run(request).await) };
    let (mut parts, body) = request.into_parts();
    let credential = Credential::of(&app, &parts.headers).ok_or_else(WebError::unauthorized)?;
    let Some(caller) = credential.holder(&app).await? else {
        if roles != [auth::Role::Device] {
            return Err(WebError::unauthorized());
        }
        return Ok(WebError::unauthorized().for_device(None, credential.fault(&app).await?));
    };
    let mut response = if roles.contains(&caller.role) {
        let view = match parts.method {
            Method::GET => {
                Some(View { route, uri: parts.uri.clone(), from: Address::of(&app, &parts)? })
            }
            _ => None,
        };
        parts.extensions.insert(caller.clone());
        let (head, body) = next.run(Request::from_parts(parts, body)).await.into_parts();
        if let Some(view) = view {
            view.record(&app, &caller, &head).await;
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
