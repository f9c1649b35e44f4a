//! Posting to the paths under a receiver's URL.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, COOKIE};
use url::Url;

use crate::export::settings::Endpoint;
use crate::outbound::{Client, Failure, Reply};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_COOKIES: usize = 16;
const MAX_COOKIE_BYTES: usize = 4_096;

/// What a load balancer has asked to be sent back, to keep requests with one server.
#[derive(Clone, Default)]
pub(super) struct Cookies(BTreeMap<String, String>);

impl Cookies {
    /// From the value of a `Cookie` header.
    pub fn of_header(header: &str) -> Self {
        let pairs = header.split(';').filter_map(|pair| pair.trim().split_once('='));
        Self(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    pub fn learn(&mut self, reply: &Reply) {
        for (name, value) in reply.cookies() {
            let has_room = self.0.len() < MAX_COOKIES || self.0.contains_key(name);
            if has_room && name.len() + value.len() <= MAX_COOKIE_BYTES {
                self.0.insert(name.to_owned(), value.to_owned());
            }
        }
    }

    fn header(&self) -> Option<String> {
        let pairs = Vec::from_iter(self.0.iter().map(|(name, value)| format!("{name}={value}")));
        (!pairs.is_empty()).then(|| pairs.join("; "))
    }
}

pub(super) struct Poster {
    client: Client,
    base: Url,
}

impl Poster {
    /// The configured URL may end in any of `own_paths`, or in none.
    pub fn new(endpoint: Endpoint, own_paths: &[&str]) -> Self {
        let path = endpoint.url.path().trim_end_matches('/');
        let mut base = endpoint.url.clone();
        base.set_path(own_paths.iter().find_map(|own| path.strip_suffix(own)).unwrap_or(path));
        Self { client: Client::new(endpoint.options, TIMEOUT), base }
    }

    pub async fn post(
        &self,
        path: &str,
        media_type: &str,
        body: Vec<u8>,
    ) -> Result<Reply, Failure> {
        self.post_with(&Cookies::default(), path, media_type, body).await
    }

    pub async fn post_with(
        &self,
        cookies: &Cookies,
        path: &str,
        media_type: &str,
        body: Vec<u8>,
    ) -> Result<Reply, Failure> {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));

        let request = |http: &reqwest::Client| {
            let request = http.post(url).header(CONTENT_TYPE, media_type).body(body);
            match cookies.header() {
                Some(cookies) => request.header(COOKIE, cookies),
                None => request,
            }
        };
        self.client.send(request).await
    }
}
