//! Signing in through an OpenID Connect provider.

mod account;
mod claims;
mod flow;
mod identity;
mod provider;
mod settings;
mod transport;

use serde::Deserialize;

use account::Arrival;
use claims::Claims;
pub(super) use flow::Flow;
use identity::Identity;
pub use provider::Provider;
pub(super) use settings::Settings;

use super::sign_ins::{self, Secret};
use super::throttle::Attempt;
use crate::access::SignIn;
use crate::base::Error;
use crate::base::text;
use crate::log;
use crate::outbound::{Failure, Retry};
use crate::web::Address;

pub(super) const CALLBACK_PATH: &str = "/sign-in/oidc/callback";

/// What the provider sends the browser back with.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Reply {
    code: String,
    pub state: String,
    error: Option<String>,
}

/// Returns the provider's page.
pub(super) async fn begin(state: &SignIn, flow: &Flow) -> Result<String, Error> {
    let url =
        state.provider.authorization_url(settings(state)?, &state.site.public_url, flow).await;
    url.map_err(|error| Error::Unreachable(provider_failed(&error)))
}

pub(super) async fn finish(
    state: &SignIn,
    from: Address,
    flow: Option<&Flow>,
    reply: Reply,
) -> Result<Secret, Error> {
    let settings = settings(state)?;
    let flow = flow.filter(|flow| flow.state() == reply.state).ok_or_else(|| {
        let url = &state.site.public_url;
        Error::refused(format!("this sign-in is stale or began elsewhere; start at {url}"))
    })?;
    let claims = match reply.error {
        Some(code) => Err(format!("the identity provider refused: {}", text::name(&code))),
        None => (state.provider.redeem(settings, &state.site.public_url, flow, reply.code).await)
            .map_err(|error| provider_failed(&error)),
    };
    let identity = claims.and_then(|claims| {
        Identity::read(settings, &claims).map_err(|refusal| refusal.to_string())
    });

    let (name, why) = match identity {
        Ok(identity) => {
            let mut db = log::begin_change(&state.site.store).await?;
            let arrival = Arrival { identity: &identity, settings, schema: state.site.schema };
            if let Some(id) = arrival.account(&mut db).await? {
                return sign_ins::open(state, db, id, from, "oidc").await;
            }
            db.commit().await?;
            (Some(identity.name), "none of your groups has a role here".to_owned())
        }
        Err(why) => (None, why),
    };
    Attempt::nameless(from).begin(&state.site.store).await?;
    Err(sign_ins::failed(state, from, "oidc", name.as_deref(), &why).await)
}

fn settings(state: &SignIn) -> Result<&Settings, Error> {
    state
        .settings
        .oidc
        .as_ref()
        .ok_or_else(|| Error::Missing("single sign-on is not set up".to_owned()))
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
