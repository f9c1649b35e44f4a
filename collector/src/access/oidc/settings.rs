//! The `[auth.oidc]` section.

use std::collections::BTreeMap;

use hooktrail_core::wire::is_loopback;
use openidconnect::IssuerUrl;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::base::values::Secret;
use crate::identity::Role;
use crate::outbound::{Authorities, Headers, Options};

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
    /// Takes every address as verified, for a provider at which people cannot choose their own.
    #[serde(default)]
    pub trust_email: bool,
    /// Nobody signs in without one of the values of each.
    #[serde(default)]
    pub required_claims: BTreeMap<String, Admitted>,
    /// Those that an ID token may have beside `client_id`.
    #[serde(default)]
    pub trusted_audiences: Vec<String>,
    ca_file: Option<Authorities>,
    #[serde(default)]
    headers: Headers,
    pub roles: Roles,
}

impl Settings {
    pub(super) fn is_account_domain(&self, domain: &str) -> bool {
        self.account_domains.iter().any(|ours| ours.eq_ignore_ascii_case(domain))
    }

    pub(super) fn outbound(&self) -> Options {
        Options { authorities: self.ca_file.clone(), headers: self.headers.clone() }
    }
}

/// The values of a required claim, as text.
#[derive(Clone, Deserialize)]
#[serde(from = "WrittenValues")]
pub struct Admitted(pub Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, a list of strings, true or false")]
enum WrittenValues {
    One(String),
    Several(Vec<String>),
    Flag(bool),
}

impl From<WrittenValues> for Admitted {
    fn from(written: WrittenValues) -> Self {
        Self(match written {
            WrittenValues::One(value) => vec![value],
            WrittenValues::Several(values) => values,
            WrittenValues::Flag(flag) => vec![flag.to_string()],
        })
    }
}

/// The groups that give each role. `*` is everybody whom the provider signs in.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Roles {
    admin: Vec<String>,
    analyst: Vec<String>,
    auditor: Vec<String>,
    member: Vec<String>,
}

impl Roles {
    /// Groups are compared exactly: at some providers anybody can make one in another letter case.
    pub fn highest(&self, groups: &[String]) -> Option<Role> {
        let fits = |group: &String| group == "*" || groups.contains(group);
        let mut ranked = self.ranked().into_iter();
        ranked.find(|(_, giving)| giving.iter().any(fits)).map(|(role, _)| role)
    }

    /// Whether some group gives a higher role than everybody has.
    pub fn depend_on_groups(&self) -> bool {
        let top = self.ranked().into_iter().find(|(_, giving)| !giving.is_empty());
        top.map(|(role, _)| role) != self.highest(&[])
    }

    fn ranked(&self) -> [(Role, &[String]); 4] {
        [
            (Role::Admin, &self.admin),
            (Role::Analyst, &self.analyst),
            (Role::Auditor, &self.auditor),
            (Role::Member, &self.member),
        ]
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
    let is_safe = |issuer: &IssuerUrl| match issuer.url().scheme() {
        "https" => true,
        "http" => issuer.url().host_str().is_some_and(is_loopback),
        _ => false,
    };
    let issuer = IssuerUrl::new(String::deserialize(deserializer)?).ok().filter(is_safe);
    issuer.ok_or_else(|| D::Error::custom("expected an https:// URL, or http:// on loopback"))
}
