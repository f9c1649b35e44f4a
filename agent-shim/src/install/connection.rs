//! Settles how the collector is reached, from flags and from the installer's own environment.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use hooktrail_core::wire::is_loopback;
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

use crate::ship;
use crate::state::Connection;

#[derive(Default)]
pub struct ConnectionFlags {
    pub url: Option<String>,
    pub allow_http: bool,
    pub ca_file: Option<PathBuf>,
    /// From `SSL_CERT_FILE`. It counts on a first install.
    pub ca_bundle: Option<PathBuf>,
    /// `none` overrides the variables.
    pub proxy: Option<String>,
}

impl ConnectionFlags {
    /// What is not given stays as an earlier install for the same collector had it.
    pub fn settle(&self, earlier: Option<&Connection>) -> anyhow::Result<Connection> {
        let url = self.url.as_deref().or(earlier.map(|earlier| earlier.url.as_str()));
        let url = url.context("--url is missing")?.trim().trim_end_matches('/');
        let earlier = earlier.filter(|earlier| earlier.url == url);
        let uri: Uri = url.parse().ok().context("--url is no URL")?;
        let secure = match uri.scheme_str().map(str::to_ascii_lowercase).as_deref() {
            Some("https") => true,
            Some("http") => false,
            _ => bail!("--url must start with https:// or http://"),
        };
        ensure!(!url.contains(['@', '?', '#']), "--url takes no user name, query or fragment");
        let local = is_loopback(uri.host().unwrap_or_default());
        ensure!(
            secure || local || self.allow_http || earlier.is_some(),
            "plain HTTP would show tokens and events to the network; use https:// or --allow-http"
        );
        let proxy = match self.proxy.as_deref() {
            Some("none") => None,
            Some(proxy) => Some(proxy.to_owned()),
            None if local => None,
            None => earlier.map_or_else(
                || proxy_from_variables(&uri, secure),
                |earlier| earlier.proxy.clone(),
            ),
        };
        if let Some(proxy) = &proxy {
            let protocol =
                Proxy::new(proxy).ok().context("the proxy's address is no URL")?.protocol();
            let speaks_http = matches!(protocol, ProxyProtocol::Http | ProxyProtocol::Https);
            ensure!(
                speaks_http,
                "only HTTP proxies work; name one with --proxy, or say --proxy none"
            );
        }

        let ca = match &self.ca_file {
            Some(path) => {
                let unusable = || format!("cannot trust {}", path.display());
                let pem = std::fs::read_to_string(path).with_context(unusable)?;
                ship::certificates(&pem).with_context(unusable)?;
                Some(pem)
            }
            None => earlier.and_then(|earlier| earlier.ca.clone()),
        };
        let ca_bundle = earlier.map_or(&self.ca_bundle, |earlier| &earlier.ca_bundle).as_deref();
        let ca_bundle = ca_bundle.filter(|path| secure && ca.is_none() && path.is_file());
        let ca_bundle = ca_bundle.map(std::path::absolute).transpose()?;
        Ok(Connection { url: url.to_owned(), ca: ca.filter(|_| secure), ca_bundle, proxy })
    }
}

fn proxy_from_variables(uri: &Uri, secure: bool) -> Option<String> {
    let variable = |name: &str| {
        let spellings = [name.to_ascii_lowercase(), name.to_owned()];
        spellings.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
    };
    let exceptions = variable("NO_PROXY").unwrap_or_default();
    let exceptions = exceptions.split(',').map(str::trim).filter(|host| !host.is_empty());
    // As in curl, a name stands for its subdomains too.
    let rules = exceptions.fold(Proxy::builder(ProxyProtocol::Http), |rules, host| {
        let domain = host.trim_start_matches("*.").trim_start_matches('.');
        rules.no_proxy(domain).no_proxy(&format!(".{domain}"))
    });
    if rules.build().is_ok_and(|rules| rules.is_no_proxy(uri)) {
        return None;
    }
    variable(if secure { "HTTPS_PROXY" } else { "HTTP_PROXY" }).or_else(|| variable("ALL_PROXY"))
}
