//! Signing in through an OpenID Connect provider.

mod identity;
mod provider;
mod settings;

use axum::http::StatusCode;
use serde::Deserialize;

use identity::{Claims, Identity};
pub use provider::Provider;
pub(super) use settings::Settings;

use super::sign_ins::{self, Secret};
use super::throttle::Attempt;
use super::{Address, tokens};
use crate::app::App;
use crate::server::WebError;
use crate::{random, text};

pub(super) const CALLBACK_PATH: &str = "/sign-in/oidc/callback";

/// One sign-in under way. Its state, nonce and PKCE verifier all follow from a seed in the
/// browser's cookie, so any collector can finish what another began, and nothing is stored.
pub(super) struct Flow {
    seed: String,
    pub next: String,
}

impl Flow {
    pub fn new(next: &str) -> Self {
        Self { seed: hex::encode(random::bytes::<32>()), next: next.to_owned() }
    }

    pub fn to_cookie(&self) -> String {
        format!("{}.{}", self.seed, hex::encode(&self.next))
    }

    pub fn from_cookie(value: &str) -> Option<Self> {
        let (seed, next) = value.split_once('.')?;
        Some(Self { seed: seed.to_owned(), next: String::from_utf8(hex::decode(next).ok()?).ok()? })
    }

    fn state(&self) -> String {
        self.derive("state")
    }

    fn nonce(&self) -> String {
        self.derive("nonce")
    }

    fn verifier(&self) -> String {
        self.derive("verifier")
    }

    fn derive(&self, purpose: &str) -> String {
        hex::encode(tokens::digest(&format!("{purpose} {}", self.seed)))
    }
}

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
    let (name, why) = match claims.and_then(|claims| Identity::read(settings, &claims)) {
        Ok(identity) => {
            let mut db = super::change(&app.store).await?;
            if let Some(id) = identity.account(&mut db, settings).await? {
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
    "the identity provider's answer was missing or wrong; the collector's log has the cause".into()
}
