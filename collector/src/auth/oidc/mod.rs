//! Signing in through an OpenID Connect provider.

mod account;
mod claims;
mod flow;
mod identity;
mod provider;
mod settings;
mod transport;

use axum::http::StatusCode;
use serde::Deserialize;

use account::Arrival;
use claims::Claims;
pub(super) use flow::Flow;
use identity::Identity;
pub use provider::Provider;
pub(super) use settings::Settings;

use super::Address;
use super::sign_ins::{self, Secret};
use super::throttle::Attempt;
use crate::app::App;
use crate::outbound::{Failure, Retry};
use crate::server::WebError;
use crate::text;

pub(super) const CALLBACK_PATH: &str = "/sign-in/oidc/callback";

/// What the provider sends the browser back with.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Reply {
    code: String,
    state: String,
    error: Option<String>,
}

/// Returns the provider's page.
pub(super) async fn begin(app: &App, flow: &Flow) -> Result<String, WebError> {
    let url = app.oidc.authorization_url(settings(app)?, &app.public_url, flow).await;
    url.map_err(|error| WebError::new(StatusCode::BAD_GATEWAY, provider_failed(&error)))
}

pub(super) async fn finish(
    app: &App,
    from: Address,
    flow: Option<&Flow>,
    reply: Reply,
) -> Result<Secret, WebError> {
    let settings = settings(app)?;
    let flow = flow.filter(|flow| flow.state() == reply.state).ok_or_else(|| {
        let url = &app.public_url;
        WebError::bad_request(format!("this sign-in is stale or began elsewhere; start at {url}"))
    })?;
    let claims = match reply.error {
        Some(code) => Err(format!("the identity provider refused: {}", text::name(&code))),
        None => (app.oidc.redeem(settings, &app.public_url, flow, reply.code).await)
            .map_err(|error| provider_failed(&error)),
    };
    let identity = claims.and_then(|claims| {
        Identity::read(settings, &claims).map_err(|refusal| refusal.to_string())
    });

    let (name, why) = match identity {
        Ok(identity) => {
            let mut db = super::change(&app.store).await?;
            let arrival = Arrival { identity: &identity, settings };
            if let Some(id) = arrival.account(&mut db).await? {
                return sign_ins::open(app, db, id, from, "oidc").await;
            }
            db.commit().await?;
            (Some(identity.name), "none of your groups has a role here".to_owned())
        }
        Err(why) => (None, why),
    };
    Attempt::nameless(from).begin(&app.store).await?;
    Err(sign_ins::failed(app, from, "oidc", name.as_deref(), &why).await)
}

fn settings(app: &App) -> Result<&Settings, WebError> {
    app.config.auth.oidc.as_ref().ok_or_else(|| WebError::missing("single sign-on is not set up"))
}

fn provider_failed(error: &anyhow::Error) -> String {
    tracing::warn!(error = format!("{error:#}"), "cannot sign in through the identity provider");

    let failure = error.chain().find_map(|cause| cause.downcast_ref::<Failure>());
    if let Some(Failure { retry: Retry::After(pause), .. }) = failure {
        let seconds = pause.as_secs_f64().ceil();
        return format!("the identity provider is busy; try again in {seconds} s");
    }
    "the identity provider's answer was missing or wrong; the collector's log has the cause".into()
}
