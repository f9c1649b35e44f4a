//! Posting to the paths under a receiver's URL.

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use url::Url;

use crate::export::settings::Endpoint;
use crate::outbound::{Client, Failure, Reply};

const TIMEOUT: Duration = Duration::from_secs(30);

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
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));
        self.client.send(|http| http.post(url).header(CONTENT_TYPE, media_type).body(body)).await
    }
}
