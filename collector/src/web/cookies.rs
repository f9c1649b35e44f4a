//! Our cookies. Scripts cannot read them, and over TLS no other host can set them.

use std::borrow::Cow;

use axum::http::{HeaderMap, HeaderName, header};

use super::Site;
use crate::identity::tokens;

pub struct Cookie(Cow<'static, str>);

pub const SIGN_IN: Cookie = Cookie(Cow::Borrowed("hooktrail_sign_in"));
const OIDC_FLOW: &str = "hooktrail_oidc_";
/// Proxies commonly refuse a header of more than 8 KiB.
const MAX_FLOWS_BYTES: usize = 6 << 10;

impl Cookie {
    /// Each single sign-on under way has its own, so that two tabs do not undo each other.
    pub fn of_oidc_flow(state: &str) -> Self {
        Self(format!("{OIDC_FLOW}{}", hex::encode(&tokens::digest(state)[..6])).into())
    }

    /// The oldest flows, which must go to make room for a new one.
    pub fn surplus_oidc_flows(site: &Site, headers: &HeaderMap, new_bytes: usize) -> Vec<Self> {
        let lead = Self(OIDC_FLOW.into()).name(site);
        let flows = Vec::from_iter(pairs(headers).filter(|(name, _)| name.starts_with(&lead)));

        // Browsers send the oldest cookie first.
        let mut bytes = new_bytes;
        let surplus = flows.into_iter().rev().filter(|(name, value)| {
            bytes += name.len() + value.len();
            bytes > MAX_FLOWS_BYTES
        });
        surplus
            .map(|(name, _)| Self(format!("{OIDC_FLOW}{}", &name[lead.len()..]).into()))
            .collect()
    }

    pub fn read<'a>(&self, site: &Site, headers: &'a HeaderMap) -> Option<&'a str> {
        let wanted = self.name(site);
        pairs(headers).find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }

    /// `Lax`, so that a link in an alert opens signed in.
    pub fn set(&self, site: &Site, value: &str, seconds: u64) -> (HeaderName, String) {
        let (name, secure) = (self.name(site), if site.is_https() { "; Secure" } else { "" });
        let line =
            format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
        (header::SET_COOKIE, line)
    }

    pub fn clear(&self, site: &Site) -> (HeaderName, String) {
        self.set(site, "", 0)
    }

    fn name(&self, site: &Site) -> String {
        format!("{}{}", if site.is_https() { "__Host-" } else { "" }, self.0)
    }
}

/// Split as bytes, since another program's cookie on this host need not be text.
fn pairs(headers: &HeaderMap) -> impl Iterator<Item = (&str, &str)> {
    let lines = headers.get_all(header::COOKIE).into_iter();
    let pairs = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    pairs.filter_map(|pair| str::from_utf8(pair.trim_ascii()).ok()?.split_once('='))
}
