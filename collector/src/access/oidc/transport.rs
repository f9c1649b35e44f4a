//! Requests to the identity provider.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::{HeaderValue, StatusCode, header};
use futures_util::future::BoxFuture;
use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};
use reqwest::RequestBuilder;
use serde_json::{Map, Value};

use crate::outbound::{Client, Failure, Options, Reply, Retry};

const TIMEOUT: Duration = Duration::from_secs(10);
/// Nobody can sign in meanwhile, so a provider's `Retry-After` counts for no more than this.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Providers write the other fields of the token endpoint's answer in ways that the library
/// refuses, such as `expires_in` as a string, and we have no use for them.
const TOKEN_FIELDS: &[&str] =
    &["access_token", "token_type", "id_token", "error", "error_description"];

pub(super) type Object = Map<String, Value>;

pub(super) struct Transport {
    client: Client,
    paused_until: Mutex<Instant>,
}

impl Transport {
    pub fn new(options: Options) -> Self {
        Self { client: Client::new(options, TIMEOUT), paused_until: Mutex::new(Instant::now()) }
    }

    /// The provider's configuration, or its keys.
    pub async fn document(&self, url: &str) -> Result<Object, Failure> {
        let request =
            |http: &reqwest::Client| http.get(url).header(header::ACCEPT, "application/json");
        object(self.send_unless_paused(request).await?).await
    }

    /// Providers limit this for each user, so a pause that it asks for holds up nobody else.
    pub async fn user_info(&self, url: &str, access_token: &str) -> Result<Object, Failure> {
        object(self.client.send(|http| http.get(url).bearer_auth(access_token)).await?).await
    }

    async fn exchange_code(&self, request: HttpRequest) -> Result<HttpResponse, Failure> {
        let (head, body) = request.into_parts();
        let request = |http: &reqwest::Client| {
            http.request(head.method, head.uri.to_string()).headers(head.headers).body(body)
        };
        let mut reply = self.send_unless_paused(request).await?;

        let mut fields: Object =
            serde_json::from_slice(&reply.read_body().await?).map_err(|_| {
                reply.failure(format!("the server answered {}, and not in JSON", reply.status))
            })?;
        fields.retain(|name, _| TOKEN_FIELDS.contains(&name.as_str()));

        let mut response = HttpResponse::new(Value::Object(fields).to_string().into_bytes());
        *response.status_mut() = reply.status;
        let json = HeaderValue::from_static("application/json");
        response.headers_mut().insert(header::CONTENT_TYPE, json);
        Ok(response)
    }

    async fn send_unless_paused(
        &self,
        request: impl FnOnce(&reqwest::Client) -> RequestBuilder,
    ) -> Result<Reply, Failure> {
        let paused_until = || self.paused_until.lock().unwrap_or_else(PoisonError::into_inner);
        let left = paused_until().saturating_duration_since(Instant::now());
        if !left.is_zero() {
            return Err(paused(left));
        }

        let reply = self.client.send(request).await?;
        let busy = reply.status == StatusCode::TOO_MANY_REQUESTS || reply.status.is_server_error();
        match reply.retry {
            Retry::After(asked) if busy => {
                let pause = asked.min(LONGEST_PAUSE);
                *paused_until() = Instant::now() + pause;
                Err(paused(pause))
            }
            _ => Ok(reply),
        }
    }
}

impl<'c> AsyncHttpClient<'c> for Transport {
    type Error = Failure;
    type Future = BoxFuture<'c, Result<HttpResponse, Failure>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.exchange_code(request))
    }
}

fn paused(left: Duration) -> Failure {
    Failure { message: "the server has asked for a pause".to_owned(), retry: Retry::After(left) }
}

async fn object(mut reply: Reply) -> Result<Object, Failure> {
    if !reply.status.is_success() {
        return Err(Failure::new(format!("the server answered {}", reply.status)));
    }
    let body = reply.read_body().await?;
    serde_json::from_slice(&body).map_err(|_| Failure::new("the answer is no JSON object"))
}
