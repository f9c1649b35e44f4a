//! What stands before every handler: it finds the caller, checks the role and logs the view.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;

use super::WebError;
use crate::app::App;
use crate::auth::{self, Access, Address, Caller, Credential, View};

/// How long a live stream can outlast a revocation.
const RECHECK_EVERY: Duration = Duration::from_secs(2);

pub(super) async fn guard(
    State((app, route, access)): State<(App, &'static str, Access)>,
    request: Request,
    next: Next,
) -> Result<Response, WebError> {
    auth::refuse_cross_site(&app, request.method(), request.headers())?;
    let Access::Roles(roles) = access else { return Ok(next.run(request).await) };
    let (mut parts, body) = request.into_parts();
    let credential = Credential::of(&app, &parts.headers).ok_or_else(WebError::unauthorized)?;
    let caller = credential.holder(&app).await?.ok_or_else(WebError::unauthorized)?;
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
        end_with_access(app, credential, &caller, Response::from_parts(head, body))
    } else {
        let roles: Vec<&str> = roles.iter().map(|role| role.as_str()).collect();
        let message = format!("this needs the role {}, not {}", roles.join(" or "), caller.role);
        WebError::forbidden(message).into_response()
    };
    response.extensions_mut().insert(caller);
    Ok(response)
}

/// Ends a live stream when its caller is signed out, revoked or given another role or person.
fn end_with_access(
    app: App,
    credential: Credential,
    caller: &Caller,
    response: Response,
) -> Response {
    let kind = response.headers().get(header::CONTENT_TYPE);
    if !kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
        return response;
    }
    let granted = (caller.role, caller.person_id);
    let lost = async move {
        loop {
            tokio::time::sleep(RECHECK_EVERY).await;
            let holder = credential.holder(&app).await.ok().flatten();
            if holder.is_none_or(|holder| (holder.role, holder.person_id) != granted) {
                break;
            }
        }
    };
    response.map(|body| Body::from_stream(body.into_data_stream().take_until(lost)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::auth::Role;
    use crate::auth::tokens::{self, NewToken};
    use crate::store::{Location, Store};

    #[tokio::test]
    async fn a_live_stream_ends_when_its_token_is_revoked() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&Location::Sqlite(folder.path().join("test.db"))).await.unwrap();
        let mut db = store.write().await.unwrap();
        let token = NewToken::new(Role::Auditor, "tail").create(&mut db, "test").await.unwrap();
        db.commit().await.unwrap();
        let app = App::new(Default::default(), store.clone(), String::new()).await.unwrap();
        let credential = Credential::Bearer(token);
        let caller = credential.holder(&app).await.unwrap().unwrap();

        let endless = Body::from_stream(futures_util::stream::pending::<std::io::Result<String>>());
        let response = ([(header::CONTENT_TYPE, "text/event-stream")], endless).into_response();
        let response = end_with_access(app, credential, &caller, response);
        let mut stream = response.into_body().into_data_stream();
        assert!(tokio::time::timeout(RECHECK_EVERY * 3 / 2, stream.next()).await.is_err());
        tokens::revoke(&store, caller.token_id, "test").await.unwrap();
        assert!(tokio::time::timeout(RECHECK_EVERY * 45, stream.next()).await.unwrap().is_none());
    }
}
