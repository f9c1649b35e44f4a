//! What stands before every handler: it finds the caller, checks the role and the
//! parameters, and logs the view.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::Uri;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Site;
use super::audit::View;
use super::openapi::Operation;
use super::routes::is_form;
use super::{Access, Address, Credential, Parameters, WebError, cross_site, forms};
use crate::identity::Role;

/// Evidence is not refused over a stray parameter, since its sender may not send it again.
const SENDERS: [Role; 2] = [Role::Device, Role::Ingest];

#[derive(Clone)]
pub(super) struct Guarded {
    site: Site,
    route: &'static str,
    access: Access,
    /// Missing where any are let through.
    parameters: Option<Arc<[&'static str]>>,
}

impl Guarded {
    pub fn new(site: &Site, route: &'static str, access: Access, api: Option<&Operation>) -> Self {
        let brings_evidence = matches!(access, Access::Roles([role]) if SENDERS.contains(role));
        let names = |api: &Operation| api.parameters.iter().map(|known| known.name).collect();
        let parameters = api.filter(|_| !brings_evidence).map(names);
        Self { site: site.clone(), route, access, parameters }
    }
}

pub(super) async fn guard(
    State(Guarded { site, route, access, parameters }): State<Guarded>,
    request: Request,
    next: Next,
) -> Result<Response, WebError> {
    cross_site::refuse_cross_site(&site, request.method(), request.headers())?;
    let (mut parts, body) = request.into_parts();
    let from = Address::of(&site, &parts)?;
    parts.extensions.insert(from);
    let check_parameters = |uri: &Uri| match &parameters {
        Some(known) => Parameters::of(uri)?.allow_only(known),
        None => Ok(()),
    };
    let Access::Roles(roles) = access else {
        check_parameters(&parts.uri)?;
        return Ok(next.run(Request::from_parts(parts, body)).await);
    };

    let credential = Credential::of(&site, &parts.headers).ok_or_else(WebError::unauthorized)?;
    let is_form = is_form(&parts.method, &parts.uri);
    let Some(caller) = credential.holder(&site).await? else {
        if is_form {
            let request = Request::from_parts(parts, body);
            let redirect = forms::earlier_redirect(&site, &credential, request).await;
            return redirect.ok_or_else(WebError::unauthorized);
        }
        if roles != [Role::Device] {
            return Err(WebError::unauthorized());
        }
        return Ok(WebError::unauthorized().for_device(None, credential.fault(&site).await?));
    };
    let mut response = if roles.contains(&caller.role) {
        check_parameters(&parts.uri)?;
        let view = View { route, method: parts.method.clone(), uri: parts.uri.clone(), from };
        parts.extensions.insert(caller.clone());
        let request = Request::from_parts(parts, body);
        let answering = async {
            match is_form {
                true => {
                    forms::handle(&site, &caller, &credential, request, next).await.into_response()
                }
                false => next.run(request).await,
            }
        };
        view.record(&site, &caller, answering).await
    } else {
        let roles: Vec<&str> = roles.iter().map(|role| role.as_str()).collect();
        let message = format!("this needs the role {}, not {}", roles.join(" or "), caller.role);
        WebError::forbidden(message).into_response()
    };
    response.extensions_mut().insert(caller);
    Ok(response)
}
