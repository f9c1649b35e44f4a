//! Talks to the identity provider: the authorization code flow, with PKCE, state and nonce.

use std::io;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::Context;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use futures_util::future::BoxFuture;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreProviderMetadata,
};
use openidconnect::{
    AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, Nonce,
    OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse,
};
use serde_json::{Map, Value};
use tokio::sync::Mutex;

use super::{CALLBACK_PATH, Claims, Flow, Settings};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 1 << 20;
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
    http: OnceLock<reqwest::Result<reqwest::Client>>,
    metadata: Mutex<Option<(Instant, Result<CoreProviderMetadata, String>)>>,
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
                settings.scopes.iter().filter(|it| *it != "openid").cloned().map(Scope::new),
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
        let reply = (client.exchange_code(AuthorizationCode::new(code))?)
            .set_pkce_verifier(PkceCodeVerifier::new(flow.verifier()))
            .request_async(self)
            .await
            .context("cannot redeem the code")?;
        let id_token = reply.id_token().context("there is no ID token")?;
        id_token.claims(&client.id_token_verifier(), &Nonce::new(flow.nonce()))?;
        let encoded = id_token.to_string();
        let payload = encoded.split('.').nth(1).context("the ID token has no payload")?;
        let mut claims = Claims(serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload)?)?);
        let lacking = [&settings.name_claim, &settings.groups_claim].map(|it| claims.get(it));
        if let (true, Some(url)) = (lacking.contains(&None), user_info_url) {
            let bearer = format!("Bearer {}", reply.access_token().secret());
            let request = axum::http::Request::get(url.as_str()).header("authorization", bearer);
            let reply = self.send(request.body(Vec::new())?).await?;
            anyhow::ensure!(reply.status().is_success(), "UserInfo answered {}", reply.status());
            let mut more: Map<String, Value> =
                serde_json::from_slice(reply.body()).context("UserInfo is not JSON")?;
            anyhow::ensure!(more.get("sub") == claims.get("sub"), "UserInfo is somebody else's");
            more.append(&mut claims.0);
            claims.0 = more;
        }
        Ok(claims)
    }

    /// A failure is kept too, so that callers cannot queue up behind a provider that is down.
    async fn metadata(&self, settings: &Settings) -> anyhow::Result<CoreProviderMetadata> {
        let mut kept = self.metadata.lock().await;
        let found = match &*kept {
            Some((since, found)) if since.elapsed() < METADATA_LIFETIME => found.clone(),
            _ => {
                let found = CoreProviderMetadata::discover_async(settings.issuer.clone(), self);
                let found = found.await.map_err(|it| format!("{:#}", anyhow::Error::new(it)));
                kept.insert((Instant::now(), found)).1.clone()
            }
        };
        found.map_err(anyhow::Error::msg).context("discovery failed")
    }

    async fn send(&self, request: HttpRequest) -> io::Result<HttpResponse> {
        let http = self.http.get_or_init(|| {
            let no_redirects = reqwest::redirect::Policy::none();
            reqwest::Client::builder().redirect(no_redirects).timeout(TIMEOUT).build()
        });
        let http = http.as_ref().map_err(|error| io::Error::other(format!("{error:?}")))?;
        let request = request.try_into().map_err(io::Error::other)?;
        let mut reply = http.execute(request).await.map_err(io::Error::other)?;
        let mut response = HttpResponse::default();
        *response.status_mut() = reply.status();
        *response.headers_mut() = reply.headers().clone();
        while let Some(chunk) = reply.chunk().await.map_err(io::Error::other)? {
            response.body_mut().extend_from_slice(&chunk);
            if response.body().len() > MAX_REPLY_BYTES {
                return Err(io::Error::other("the reply is larger than 1 MiB"));
            }
        }
        Ok(response)
    }
}

impl<'c> AsyncHttpClient<'c> for Provider {
    type Error = io::Error;
    type Future = BoxFuture<'c, io::Result<HttpResponse>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}

fn client(
    settings: &Settings,
    public_url: &str,
    metadata: CoreProviderMetadata,
) -> anyhow::Result<Client> {
    let methods = metadata.token_endpoint_auth_methods_supported();
    let basic = methods.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
    let id = ClientId::new(settings.client_id.clone());
    let secret = settings.client_secret.as_ref().map(|it| ClientSecret::new(it.expose().into()));
    Ok(CoreClient::from_provider_metadata(metadata, id, secret)
        .set_auth_type(if basic { AuthType::BasicAuth } else { AuthType::RequestBody })
        .set_redirect_uri(RedirectUrl::new(format!("{public_url}{CALLBACK_PATH}"))?))
}
