//! The HTTP client.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use reqwest::header::{RETRY_AFTER, SET_COOKIE};
use reqwest::{RequestBuilder, Response, StatusCode, redirect};

use super::{Failure, Options, Retry};

const USER_AGENT: &str = concat!("hooktrail/", env!("CARGO_PKG_VERSION"));
const MAX_BODY_BYTES: usize = 1 << 20;

pub struct Client {
    options: Options,
    /// For one request, from connecting to the last byte of the answer.
    timeout: Duration,
    /// Made on first use, because loading the system's certificates is slow.
    http: OnceLock<reqwest::Client>,
}

/// An answer of any status, whose body has not been read yet.
pub struct Reply {
    pub status: StatusCode,
    /// What `Retry-After` asks for, should the caller count this answer as a failure.
    pub retry: Retry,
    response: Response,
    timeout: Duration,
}

impl Client {
    pub fn new(options: Options, timeout: Duration) -> Self {
        Self { options, timeout, http: OnceLock::new() }
    }

    /// A header that the request sets takes the place of a configured one of that name.
    pub async fn send(
        &self,
        request: impl FnOnce(&reqwest::Client) -> RequestBuilder,
    ) -> Result<Reply, Failure> {
        let timeout = self.timeout;
        let sent = request(self.http()?).send().await;
        let response = sent.map_err(|error| failure(&error, timeout))?;

        let asked = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        let retry = asked.map_or(Retry::BackOff, |value| Retry::asked(value, SystemTime::now()));
        Ok(Reply { status: response.status(), retry, response, timeout })
    }

    fn http(&self) -> Result<&reqwest::Client, Failure> {
        if let Some(http) = self.http.get() {
            return Ok(http);
        }

        let mut builder = reqwest::Client::builder()
            .user_agent(USER_AGENT)
            .default_headers(self.options.headers.0.clone())
            .redirect(redirect::Policy::none())
            .timeout(self.timeout);
        if let Some(authorities) = &self.options.authorities {
            builder = builder.tls_certs_only(authorities.certificates.clone());
        }

        let http = builder.build().map_err(|_| match self.options.authorities {
            Some(_) => Failure::new("cannot use the certificates in ca_file"),
            None => {
                Failure::new("cannot load the system's certificates; install them, or set ca_file")
            }
        })?;
        Ok(self.http.get_or_init(|| http))
    }
}

impl Reply {
    /// The name and value of each cookie that it sets.
    pub fn cookies(&self) -> impl Iterator<Item = (&str, &str)> {
        let lines = self.response.headers().get_all(SET_COOKIE).into_iter();
        lines.filter_map(|line| line.to_str().ok()?.split(';').next()?.trim().split_once('='))
    }

    pub async fn read_body(&mut self) -> Result<Vec<u8>, Failure> {
        let timeout = self.timeout;
        let mut body = Vec::new();
        while let Some(chunk) =
            self.response.chunk().await.map_err(|error| failure(&error, timeout))?
        {
            body.extend(chunk);
            if body.len() > MAX_BODY_BYTES {
                return Err(self.failure("the server's answer is larger than 1 MiB"));
            }
        }
        Ok(body)
    }

    /// A failure that carries the pause which this answer asked for.
    pub fn failure(&self, message: impl Into<String>) -> Failure {
        Failure { message: message.into(), retry: self.retry }
    }
}

fn failure(error: &reqwest::Error, timeout: Duration) -> Failure {
    if error.is_timeout() {
        Failure::timed_out(timeout)
    } else if error.is_builder() {
        Failure::new("the URL or a token holds a character that no request may have")
    } else {
        Failure::unreachable(error)
    }
}
