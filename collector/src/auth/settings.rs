//! The `[auth]` section.

use std::net::IpAddr;

use serde::Deserialize;

use super::address::Network;
use super::oidc;
use crate::config::Span;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How long a browser stays signed in.
    pub sign_in_lifetime: Span,
    /// Those whose `X-Forwarded-For` is believed.
    pub(super) trusted_proxies: Vec<Network>,
    pub(super) oidc: Option<oidc::Settings>,
}

impl Settings {
    pub fn trusts(&self, proxy: IpAddr) -> bool {
        self.trusted_proxies.iter().any(|network| network.holds(proxy))
    }
}

impl Default for Settings {
    fn default() -> Self {
        let sign_in_lifetime = Span::seconds(12 * 3_600);
        Self { sign_in_lifetime, trusted_proxies: Vec::new(), oidc: None }
    }
}
