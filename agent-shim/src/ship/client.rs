//! HTTP to the collector. It follows no redirect and reads nothing from the environment.

use std::fmt;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use hooktrail_core::wire::{self, Acknowledgement, DeviceRefusal, TokenFault};
use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};

use crate::state::Connection;
use crate::{clock, files, platform};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: u64 = 4 << 20;
const MAX_MESSAGE_CHARS: usize = 300;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(15 * 60);

const TOO_SLOW: &str = "it does not answer in time";

#[derive(Debug)]
pub enum Failure {
    /// The collector has named the batch, and will never store it.
    Refused(String),
    /// Something objects to the request, and it need not be the collector.
    TurnedAway(String),
    /// Nothing will succeed until somebody sees to the token.
    Unauthorized(Denial),
    Unavailable {
        cause: String,
        retry_after: Option<Duration>,
    },
}

#[derive(Debug)]
pub struct Denial {
    pub cause: String,
    /// Only a collector says this, so without it the denial may be a proxy's.
    pub fault: Option<TokenFault>,
}

impl Failure {
    pub fn unavailable(cause: impl fmt::Display) -> Self {
        Self::Unavailable { cause: format!("{cause:#}"), retry_after: None }
    }

    pub fn is_timeout(&self) -> bool {
        matches!(self, Self::Unavailable { cause, .. } if cause == TOO_SLOW)
    }

    /// Whether a smaller or another batch might get through.
    pub fn may_be_about_the_body(&self) -> bool {
        matches!(self, Self::TurnedAway(_) | Self::Unauthorized(Denial { fault: None, .. }))
    }

    fn from_transport(error: ureq::Error) -> Self {
        match error {
            ureq::Error::Timeout(_) => Self::unavailable(TOO_SLOW),
            // A proxy may hang up on a body over its limit before its answer can be read.
            ureq::Error::Io(error)
                if matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) =>
            {
                Self::TurnedAway(error.to_string())
            }
            ureq::Error::Io(error) => Self::unavailable(error),
            other => Self::unavailable(other),
        }
    }

    fn from_reply(
        status: u16,
        body: &[u8],
        retry_after: Option<Duration>,
        batch_id: Option<&str>,
    ) -> Self {
        let refusal = serde_json::from_slice::<DeviceRefusal>(body).ok();
        let fault = refusal.as_ref().and_then(|refusal| refusal.token);
        let named = refusal.as_ref().and_then(|refusal| refusal.batch.as_deref());
        let cause = match (&refusal, fault) {
            (_, Some(fault)) => format!("{status}: it is {fault}"),
            (Some(refusal), None) => {
                let printable = refusal.error.chars().filter(|character| !character.is_control());
                format!("{status}: {}", printable.take(MAX_MESSAGE_CHARS).collect::<String>())
            }
            (None, None) => status.to_string(),
        };

        match status {
            401 | 403 => Self::Unauthorized(Denial { cause, fault }),
            400 | 413 | 422 if named.is_some() && named == batch_id => Self::Refused(cause),
            400 | 406 | 413 | 422 => Self::TurnedAway(format!("it answered {cause}")),
            300..=399 => Self::unavailable(format!("it redirects ({status}); use its final URL")),
            404 | 405 => Self::unavailable(format!("no collector is at that URL ({status})")),
            _ => Self::Unavailable { cause: format!("it answered {cause}"), retry_after },
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(cause) => write!(formatter, "the collector refused it ({cause})"),
            Self::Unauthorized(Denial { cause, .. }) => {
                write!(formatter, "the token is not accepted ({cause})")
            }
            Self::TurnedAway(cause) | Self::Unavailable { cause, .. } => formatter.write_str(cause),
        }
    }
}

impl std::error::Error for Failure {}

pub fn certificates(pem: &str) -> anyhow::Result<Vec<Certificate<'static>>> {
    let mut certificates = Vec::new();
    for item in ureq::tls::parse_pem(hooktrail_core::text::strip_bom(pem).as_bytes()) {
        if let PemItem::Certificate(certificate) = item? {
            certificates.push(certificate);
        }
    }
    ensure!(!certificates.is_empty(), "it holds no PEM certificate");
    Ok(certificates)
}

pub struct Client {
    agent: ureq::Agent,
    url: String,
}

impl Client {
    pub fn new(connection: &Connection) -> anyhow::Result<Self> {
        let bundle = connection.ca_bundle.as_deref().map(files::read_text).transpose()?.flatten();
        let roots = match connection.ca.as_ref().or(bundle.as_ref()) {
            Some(pem) => RootCerts::new_with_certs(&certificates(pem)?),
            None => RootCerts::PlatformVerifier,
        };
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let tls =
            TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider);
        let proxy = connection.proxy.as_deref().map(ureq::Proxy::new).transpose();
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(proxy.ok().context("the proxy's address is no URL")?)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .user_agent(concat!("hooktrail-shim/", env!("CARGO_PKG_VERSION")));
        Ok(Self { agent: platform::http_agent(config.build()), url: connection.url.clone() })
    }

    pub fn exchange<Reply: DeserializeOwned>(
        &self,
        path: &str,
        token: &str,
        message: &impl Serialize,
        timeout: Duration,
    ) -> Result<Reply, Failure> {
        let body = serde_json::to_vec(message).map_err(Failure::unavailable)?;
        let headers = [("content-type", "application/json")];
        self.post(path, token, &headers, &body, None, timeout).map_err(|failure| match failure {
            // A message cannot be made smaller, so it can only be sent again.
            Failure::TurnedAway(cause) => Failure::unavailable(cause),
            other => other,
        })
    }

    pub fn send_batch(
        &self,
        token: &str,
        id: &str,
        gzipped: &[u8],
        timeout: Duration,
    ) -> Result<Acknowledgement, Failure> {
        let headers = [("content-type", "application/x-ndjson"), ("content-encoding", "gzip")];
        let reply: Acknowledgement =
            self.post(wire::BATCHES_PATH, token, &headers, gzipped, Some(id), timeout)?;
        if reply.batch == id { Ok(reply) } else { Err(not_a_collector()) }
    }

    fn post<Reply: DeserializeOwned>(
        &self,
        path: &str,
        token: &str,
        headers: &[(&str, &str)],
        body: &[u8],
        batch_id: Option<&str>,
        timeout: Duration,
    ) -> Result<Reply, Failure> {
        let request = self.agent.post(format!("{}{path}", self.url));
        let mut request = request.config().timeout_global(Some(timeout)).build();
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let mut response = request
            .header("authorization", format!("Bearer {token}"))
            .header(wire::SENT_AT_HEADER, clock::now_us())
            .send(body)
            .map_err(Failure::from_transport)?;
        let seconds = response.headers().get("retry-after").and_then(|value| value.to_str().ok());
        let retry_after = seconds.and_then(|seconds| seconds.trim().parse().ok());
        let retry_after =
            retry_after.map(|seconds| Duration::from_secs(seconds).min(MAX_RETRY_AFTER));
        let status = response.status();
        let reply = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec();
        if !status.is_success() {
            return Err(Failure::from_reply(
                status.as_u16(),
                &reply.unwrap_or_default(),
                retry_after,
                batch_id,
            ));
        }
        serde_json::from_slice(&reply.map_err(Failure::from_transport)?)
            .map_err(|_| not_a_collector())
    }
}

fn not_a_collector() -> Failure {
    Failure::unavailable("what answered is not a Hooktrail collector")
}
