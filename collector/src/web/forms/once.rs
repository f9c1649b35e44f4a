//! Lets a form act once, however often it is sent and to whichever collectors.
//!
//! The first request takes a receipt in the database, and leaves its answer there for the others.
//! That may be a new token, so it is sealed with a key that needs the form's stamp and the sender's
//! cookie. Neither is stored.

use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use serde::{Deserialize, Serialize};

use super::submission::Submission;
use super::{Question, markup, tables};
use crate::base::clock::{self, DAY_US, MINUTE_US};
use crate::sql;
use crate::web::{Credential, Site, WebError};

/// An older form is refused, so that its receipt need not be kept for good.
const FORM_LIFETIME_US: i64 = 7 * DAY_US;
/// After this, a tab that was left open no longer gives its secret away on a reload.
const ANSWER_LIFETIME_US: i64 = 10 * MINUTE_US;
const MAX_ANSWER_BYTES: usize = 1 << 20;
const MAX_WAIT: Duration = Duration::from_secs(60);
const PAUSE: Duration = Duration::from_millis(100);
const SEAL: &str = "form answer";

pub(super) struct Receipt {
    site: Site,
    /// All that makes two requests the same.
    seed: String,
    drawn_us: i64,
}

#[derive(sqlx::FromRow)]
struct Stored {
    answered_us: Option<i64>,
    answer: Option<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    status: u16,
    headers: Vec<(String, String)>,
    body: String,
}

impl Receipt {
    pub fn of(site: &Site, credential: &Credential, submission: &Submission) -> Option<Self> {
        let stamp = submission.stamp.as_ref()?;
        let (Credential::Bearer(secret) | Credential::Cookie(secret)) = credential;
        let (nonce, values) = (stamp.nonce.as_ref()?, hex::encode(&submission.digest));

        let seed = format!("{nonce} {secret} {} {values}", submission.action);
        Some(Self { site: site.clone(), seed, drawn_us: stamp.drawn_us })
    }

    pub async fn run_once(self, request: Request, next: Next) -> Result<Response, WebError> {
        if clock::now_us().saturating_sub(self.drawn_us) > FORM_LIFETIME_US {
            let days = FORM_LIFETIME_US / DAY_US;
            return Err(conflict(format!("this page was over {days} days old; send it again")));
        }
        while !self.take().await? {
            if let Some(answer) = self.earlier_answer().await? {
                return Ok(answer);
            }
        }

        let response = next.run(request).await;
        let is_refused = response.status().is_client_error() || response.status().is_server_error();
        let is_file = response.headers().contains_key(header::CONTENT_DISPOSITION);
        if is_refused || is_file || response.extensions().get::<Question>().is_some() {
            tables::give_back(&mut self.site.store.write_each().await?, &self.digest()).await?;
            return Ok(response);
        }

        let (head, body) = response.into_parts();
        let body = markup::read(body).await.map_err(WebError::internal)?;
        let headers = head
            .headers
            .iter()
            .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())));
        let answer = Answer { status: head.status.as_u16(), headers: headers.collect(), body };

        // The work is done, so its answer goes out even if it cannot be kept.
        if let Err(error) = self.keep(&answer).await {
            tracing::error!(%error, "cannot keep the answer to a form");
        }
        Ok(Response::from_parts(head, Body::from(answer.body)))
    }

    /// Waits for the request that holds the receipt. Nothing, if no request has acted.
    pub async fn earlier_answer(&self) -> Result<Option<Response>, WebError> {
        let query = "SELECT answered_us, answer FROM form_receipts WHERE digest = ?";
        let deadline = tokio::time::Instant::now() + MAX_WAIT;

        while tokio::time::Instant::now() < deadline {
            let stored = self.site.store.read().await?.optional(sql!(query, self.digest())).await?;
            match stored {
                None => return Ok(None),
                Some(Stored { answered_us: None, .. }) => tokio::time::sleep(PAUSE).await,
                Some(Stored { answered_us: Some(answered_us), answer }) => {
                    let is_fresh = clock::now_us() - answered_us < ANSWER_LIFETIME_US;
                    let response =
                        answer.filter(|_| is_fresh).and_then(|sealed| self.open(&sealed));
                    let done = || conflict("this was done before, and has not been done again");
                    return response.map(Some).ok_or_else(done);
                }
            }
        }
        Err(conflict(
            "this was sent before and has not ended; see what it did before you repeat it",
        ))
    }

    fn digest(&self) -> Vec<u8> {
        self.site.access_key.digest("form receipt", &self.seed).to_vec()
    }

    async fn take(&self) -> sqlx::Result<bool> {
        let (mut db, now_us) = (self.site.store.write_each().await?, clock::now_us());

        // The spare day allows for collectors whose clocks differ.
        let oldest_us = now_us - FORM_LIFETIME_US - DAY_US;
        tables::forget(&mut db, oldest_us, now_us - ANSWER_LIFETIME_US).await?;
        tables::take(&mut db, &self.digest(), now_us).await
    }

    async fn keep(&self, answer: &Answer) -> anyhow::Result<()> {
        let json = serde_json::to_vec(answer)?;
        let fits = json.len() <= MAX_ANSWER_BYTES;
        let sealed = fits.then(|| self.site.access_key.seal(SEAL, &self.seed, &json));

        let mut db = self.site.store.write_each().await?;
        Ok(tables::set_answer(&mut db, &self.digest(), sealed).await?)
    }

    fn open(&self, sealed: &[u8]) -> Option<Response> {
        let json = self.site.access_key.open(SEAL, &self.seed, sealed)?;
        let Answer { status, headers, body } = serde_json::from_slice(&json).ok()?;

        let mut response = Response::new(Body::from(body));
        *response.status_mut() = StatusCode::from_u16(status).ok()?;
        for (name, value) in headers {
            let (name, value) = (HeaderName::try_from(name), HeaderValue::try_from(value));
            response.headers_mut().append(name.ok()?, value.ok()?);
        }
        Some(response)
    }
}

fn conflict(message: impl Into<String>) -> WebError {
    WebError::new(StatusCode::CONFLICT, message)
}
