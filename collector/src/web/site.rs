//! What every route can count on. A feature that needs more has a state of its own.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use super::Network;
use super::audit::RecentViews;
use crate::identity::AccessKey;
use crate::log::Writer;
use crate::store::{Schema, Store};

pub type Site = Arc<Shared>;

pub struct Shared {
    pub store: Store,
    pub schema: Schema,
    pub log: Writer,
    /// Where people reach the dashboard, with no slash at the end.
    pub public_url: String,
    /// Where the shims that it serves are, if not near the program.
    pub shim_dir: Option<PathBuf>,
    /// Those whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<Network>,
    pub access_key: AccessKey,
    pub recent_views: RecentViews,
}

impl Shared {
    /// Whether browsers come over TLS, be it ours or a proxy's.
    pub fn is_https(&self) -> bool {
        self.public_url.starts_with("https:")
    }

    pub fn trusts(&self, proxy: IpAddr) -> bool {
        self.trusted_proxies.iter().any(|network| network.holds(proxy))
    }
}

/// Whether only the collector's own machine reaches it at this address.
pub fn is_on_loopback(public_url: &str) -> bool {
    let url = url::Url::parse(public_url);
    url.is_ok_and(|url| url.host_str().is_some_and(hooktrail_core::wire::is_loopback))
}
