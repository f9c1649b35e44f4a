//! Posting to a receiver. No redirect is followed, since the token would go along.

use std::error::Error;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, StatusCode, redirect};
use url::Url;

use super::Failure;
use crate::export::config::Endpoint;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 64 << 10;

pub(super) struct Http {
    client: Client,
    base: Url,
}

pub(super) struct Reply {
    pub status: StatusCode,
    pub body: Vec<u8>,
    retry_after: Option<Duration>,
}

impl Http {
    /// The configured URL may end in any of `own_paths`, or in none.
    pub fn new(endpoint: Endpoint, own_paths: &[&str]) -> anyhow::Result<Self> {
        let Endpoint { url, headers, roots } = endpoint;
        let mut client = Client::builder()
            .user_agent(concat!("hooktrail/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .redirect(redirect::Policy::none())
            .timeout(TIMEOUT);
        if let Some(roots) = roots {
            client = client.tls_certs_only(roots);
        }
        let path = url.path().trim_end_matches('/');
        let mut base = url.clone();
        base.set_path(own_paths.iter().find_map(|own| path.strip_suffix(own)).unwrap_or(path));
        Ok(Self { client: client.build()?, base })
    }

    pub async fn post(
        &self,
        path: &str,
        media_type: &str,
        body: Vec<u8>,
    ) -> Result<Reply, Failure> {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));
        let request = self.client.post(url).header(CONTENT_TYPE, media_type).body(body);
        let mut response = request.send().await.map_err(unreachable)?;
        let asked = response.headers().get(RETRY_AFTER);
        let retry_after = asked.and_then(|value| pause(value.to_str().ok()?));
        let mut body = Vec::new();
        while body.len() < MAX_ANSWER_BYTES
            && let Some(chunk) = response.chunk().await.map_err(unreachable)?
        {
            body.extend(chunk);
        }
        Ok(Reply { status: response.status(), body, retry_after })
    }
}

impl Reply {
    pub fn failure(&self, message: String) -> Failure {
        Failure { message, retry_after: self.retry_after }
    }
}

fn unreachable(error: reqwest::Error) -> Failure {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |cause| (*cause).source());
    Failure::new(format!("cannot reach the receiver: {}", causes.last().unwrap_or(&error)))
}

/// `Retry-After`, which is seconds or a date.
fn pause(value: &str) -> Option<Duration> {
    let until = || chrono::DateTime::parse_from_rfc2822(value).ok();
    let from_now = || (until()?.to_utc() - chrono::Utc::now()).to_std().ok();
    value.trim().parse().ok().map(Duration::from_secs).or_else(from_now)
}
