//! Our cookies. Scripts cannot read them, and over TLS no other host can set them.

use axum::http::{HeaderMap, HeaderName, header};

use super::Site;

pub struct Cookie(&'static str);

pub const SIGN_IN: Cookie = Cookie("hooktrail_sign_in");
pub const OIDC_FLOW: Cookie = Cookie("hooktrail_oidc");

impl Cookie {
    pub fn read<'a>(&self, site: &Site, headers: &'a HeaderMap) -> Option<&'a str> {
        let lead = format!("{}=", self.name(site));
        // As bytes, since another program's cookie on this host need not be ASCII.
        let lines = headers.get_all(header::COOKIE).iter();
        let mut pairs = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        str::from_utf8(pairs.find_map(|pair| pair.trim_ascii().strip_prefix(lead.as_bytes()))?).ok()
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
