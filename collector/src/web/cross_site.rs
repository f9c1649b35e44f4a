//! Keeps other sites from making a browser change anything here, or sign in.
//!
//! Browsers say where a request comes from in headers that a page cannot forge, so forms need no
//! token of their own.

use axum::http::{HeaderMap, Method, header};

use super::Site;
use super::WebError;

pub fn refuse_cross_site(
    site: &Site,
    method: &Method,
    headers: &HeaderMap,
) -> Result<(), WebError> {
    // A browser never adds a bearer token by itself.
    if method.is_safe() || super::bearer(headers).is_some() || is_ours(&site.public_url, headers) {
        return Ok(());
    }
    Err(WebError::forbidden(format!(
        "this request came from another site; the dashboard is at {}",
        site.public_url
    )))
}

fn is_ours(public_url: &str, headers: &HeaderMap) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site == "same-origin" || site == "none";
    }
    // Over plain HTTP a browser sends only `Origin`. What sends neither is no browser.
    let Some(origin) = headers.get(header::ORIGIN) else { return true };
    let host =
        origin.as_bytes().strip_prefix(b"http://").filter(|_| public_url.starts_with("http:"));
    origin == public_url
        || host.is_some_and(|it| headers.get(header::HOST).is_some_and(|ours| ours == it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_origin_passes() {
        let (plain, tls) = ("http://127.0.0.1:7878", "https://trail.example");
        for (public_url, sent, expected) in [
            (tls, "sec-fetch-site=same-origin host=backend:7878", true),
            (tls, "sec-fetch-site=same-site origin=https://wiki.trail.example", false),
            (tls, "sec-fetch-site=cross-site", false),
            (tls, "origin=https://trail.example host=backend:7878", true),
            (tls, "origin=http://trail.example host=trail.example", false),
            (plain, "origin=http://box:7878 host=box:7878", true),
            (plain, "origin=http://box:8080 host=box:7878", false),
            (plain, "origin=null", false),
            (plain, "host=box:7878", true),
        ] {
            let pairs = sent.split(' ').map(|pair| pair.split_once('=').unwrap());
            let headers = pairs.map(|(name, it)| (name.parse().unwrap(), it.parse().unwrap()));
            assert_eq!(is_ours(public_url, &headers.collect()), expected, "{sent}");
        }
    }
}
