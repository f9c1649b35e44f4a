//! The `[auth.oidc]` section.

use openidconnect::IssuerUrl;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use url::Host;

use crate::auth::Role;
use crate::config::Secret;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    #[serde(deserialize_with = "issuer")]
    pub issuer: IssuerUrl,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    /// Asked for beside `openid`.
    #[serde(default = "default_scopes")]
    pub scopes: Vec<String>,
    #[serde(default = "default_name_claim")]
    pub name_claim: String,
    #[serde(default = "default_groups_claim")]
    pub groups_claim: String,
    /// In these domains, `ana@example.com` is the person whose machines enrol as `ana`.
    #[serde(default)]
    pub account_domains: Vec<String>,
    pub roles: Roles,
}

/// The groups that give each role. `*` is everybody whom the provider signs in.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Roles {
    admin: Vec<String>,
    auditor: Vec<String>,
    member: Vec<String>,
}

impl Roles {
    /// Groups are compared exactly: at some providers anybody can make one in another letter case.
    pub fn highest(&self, groups: &[&str]) -> Option<Role> {
        let all = [
            (Role::Admin, &self.admin),
            (Role::Auditor, &self.auditor),
            (Role::Member, &self.member),
        ];
        let fits = |group: &String| group == "*" || groups.contains(&group.as_str());
        all.into_iter().find(|(_, giving)| giving.iter().any(fits)).map(|(role, _)| role)
    }
}

fn default_scopes() -> Vec<String> {
    vec!["email".to_owned(), "profile".to_owned()]
}

fn default_name_claim() -> String {
    "email".to_owned()
}

fn default_groups_claim() -> String {
    "groups".to_owned()
}

fn issuer<'de, D: Deserializer<'de>>(deserializer: D) -> Result<IssuerUrl, D::Error> {
    let is_safe = |issuer: &IssuerUrl| match (issuer.url().scheme(), issuer.url().host()) {
        ("https", _) | ("http", Some(Host::Domain("localhost"))) => true,
        ("http", Some(Host::Ipv4(address))) => address.is_loopback(),
        ("http", Some(Host::Ipv6(address))) => address.is_loopback(),
        _ => false,
    };
    let issuer = IssuerUrl::new(String::deserialize(deserializer)?).ok().filter(is_safe);
    issuer.ok_or_else(|| D::Error::custom("expected an https:// URL, or http:// on loopback"))
}
