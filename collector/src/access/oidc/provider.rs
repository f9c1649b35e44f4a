//! Talks to the identity provider: the authorization code flow, with PKCE, state and nonce.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreIdToken, CoreProviderMetadata,
};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet,
    EndpointNotSet, EndpointSet, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, Scope, TokenResponse,
};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::transport::Transport;
use super::{CALLBACK_PATH, Claims, Flow, Identity, Settings};
use crate::outbound::{Failure, Retry};

/// Short, so that a rotated key is picked up before anybody notices.
const METADATA_LIFETIME: Duration = Duration::from_secs(30);

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

/// Nothing is fetched before the first sign-in, so a provider that is down cannot stop a start.
#[derive(Default)]
pub struct Provider {
    transport: OnceLock<Transport>,
    discovery: Mutex<Option<Discovery>>,
}

/// A failure is kept too, so that callers cannot queue up behind a provider that is down.
struct Discovery {
    found: Result<CoreProviderMetadata, Failure>,
    expires: Instant,
}

impl Provider {
    /// Where to send the browser.
    pub(super) async fn authorization_url(
        &self,
        settings: &Settings,
        public_url: &str,
        flow: &Flow,
    ) -> anyhow::Result<String> {
        let (state, nonce) = (CsrfToken::new(flow.state()), Nonce::new(flow.nonce()));
        let verifier = PkceCodeVerifier::new(flow.verifier());
        let (url, ..) = client(settings, public_url, self.metadata(settings).await?)?
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, || state, || nonce)
            .add_scopes(
                settings.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new),
            )
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&verifier))
            .url();
        Ok(url.into())
    }

    /// The claims of a verified ID token, filled up from the UserInfo endpoint if it lacks ours.
    pub(super) async fn redeem(
        &self,
        settings: &Settings,
        public_url: &str,
        flow: &Flow,
        code: String,
    ) -> anyhow::Result<Claims> {
        let metadata = self.metadata(settings).await?;
        let user_info_url = metadata.userinfo_endpoint().cloned();
        let client = client(settings, public_url, metadata)?;
        let transport = self.transport(settings);

        let reply = (client.exchange_code(AuthorizationCode::new(code))?)
            .set_pkce_verifier(PkceCodeVerifier::new(flow.verifier()))
            .request_async(transport)
            .await
            .context("cannot redeem the code")?;
        let id_token = reply.id_token().context("there is no ID token")?;
        let mut claims = verified_claims(id_token, &client, settings, flow)?;

        let Some(url) = user_info_url.filter(|_| Identity::needs_more(settings, &claims)) else {
            return Ok(claims);
        };
        match transport.user_info(url.as_str(), reply.access_token().secret()).await {
            Ok(more) => {
                ensure!(more.get("sub") == claims.get("sub"), "UserInfo is somebody else's");
                claims.add_user_info(more);
            }
            Err(error) => {
                tracing::warn!(%error, "cannot read the identity provider's UserInfo");
                claims.incomplete = true;
            }
        }
        Ok(claims)
    }

    async fn metadata(&self, settings: &Settings) -> anyhow::Result<CoreProviderMetadata> {
        let mut kept = self.discovery.lock().await;
        let discovery = match &mut *kept {
            Some(discovery) if Instant::now() < discovery.expires => discovery,
            stale => {
                let found = discover(self.transport(settings), settings).await;
                let lifetime = match found {
                    // The transport keeps the pause, and knows how much of it is left.
                    Err(Failure { retry: Retry::After(_), .. }) => Duration::ZERO,
                    _ => METADATA_LIFETIME,
                };
                stale.insert(Discovery { found, expires: Instant::now() + lifetime })
            }
        };
        discovery.found.clone().context("discovery failed")
    }

    fn transport(&self, settings: &Settings) -> &Transport {
        self.transport.get_or_init(|| Transport::new(settings.outbound()))
    }
}

async fn discover(
    transport: &Transport,
    settings: &Settings,
) -> Result<CoreProviderMetadata, Failure> {
    let issuer = settings.issuer.trim_end_matches('/');
    let document =
        transport.document(&format!("{issuer}/.well-known/openid-configuration")).await?;
    let metadata: CoreProviderMetadata = serde_path_to_error::deserialize(Value::Object(document))
        .map_err(|error| Failure::new(format!("its configuration cannot be read: {error}")))?;
    if metadata.issuer().as_str() != settings.issuer.as_str() {
        let own = metadata.issuer().as_str();
        return Err(Failure::new(format!("the provider calls itself {own:?}; set issuer to that")));
    }

    // A provider that signs with the client's secret may publish `{}` for its keys.
    let mut keys = transport.document(metadata.jwks_uri()).await?;
    keys.entry("keys").or_insert(json!([]));
    let keys = serde_json::from_value(Value::Object(keys))
        .map_err(|error| Failure::new(format!("its keys cannot be read: {error}")))?;
    Ok(metadata.set_jwks(keys))
}

fn verified_claims(
    id_token: &CoreIdToken,
    client: &Client,
    settings: &Settings,
    flow: &Flow,
) -> anyhow::Result<Claims> {
    let verifier = client
        .id_token_verifier()
        .set_other_audience_verifier_fn(|audience| settings.trusted_audiences.contains(audience));
    let standard = id_token.claims(&verifier, &Nonce::new(flow.nonce()))?;
    let party = standard.authorized_party();
    ensure!(
        party.is_none_or(|party| **party == settings.client_id),
        "the ID token was issued to another client"
    );

    // The library keeps only the standard claims.
    let encoded = id_token.to_string();
    let payload = encoded.split('.').nth(1).context("the ID token has no payload")?;
    Ok(Claims::new(serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload)?)?))
}

fn client(
    settings: &Settings,
    public_url: &str,
    metadata: CoreProviderMetadata,
) -> anyhow::Result<Client> {
    let methods = metadata.token_endpoint_auth_methods_supported();
    let basic = methods.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
    let id = ClientId::new(settings.client_id.clone());
    let secret =
        settings.client_secret.as_ref().map(|secret| ClientSecret::new(secret.expose().into()));
    Ok(CoreClient::from_provider_metadata(metadata, id, secret)
        .set_auth_type(if basic { AuthType::BasicAuth } else { AuthType::RequestBody })
        .set_redirect_uri(RedirectUrl::new(format!("{public_url}{CALLBACK_PATH}"))?))
}
