//! The `[auth]` section.

use serde::Deserialize;

use super::oidc;
use crate::base::values::Span;
use crate::web::Network;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How long a browser stays signed in.
    pub sign_in_lifetime: Span,
    /// Those whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<Network>,
    pub(super) oidc: Option<oidc::Settings>,
}

impl Default for Settings {
    fn default() -> Self {
        let sign_in_lifetime = Span::seconds(12 * 3_600);
        Self { sign_in_lifetime, trusted_proxies: Vec::new(), oidc: None }
    }
}
