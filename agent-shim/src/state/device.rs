//! What `install` settled: how to reach the collector, and as whom.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Recorded once, so that no later environment can change where records go or who can read them.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Connection {
    /// Without a slash at the end.
    pub url: String,
    /// PEM certificates that stand in for the system's roots.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca: Option<String>,
    /// Failing that, a file of them. It is read each time, since a system's bundle changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_bundle: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proxy: Option<String>,
}

/// The choices that a user's install and a managed one have in common.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub connection: Connection,
    pub spool_limit_bytes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_in_seconds: Option<u64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_ci: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub v: u32,
    pub id: i64,
    pub token: String,
    pub enrolled_us: i64,
    /// The spool's number for this device's first record. Those before went to an earlier device.
    #[serde(default)]
    pub first_seq: u64,
    /// Names the collector's database, whatever its URL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub collector: Option<String>,
    /// Whose it was when it enrolled, for a collector that has since forgotten it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// By collector, the digest of the last token that this machine had at each other one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub earlier_tokens: BTreeMap<String, String>,
    /// The collector has said so. It is remembered, since a restore may make the collector forget.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub revoked: bool,
    /// When this machine last enrolled again because its token was not known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub returned_us: Vec<i64>,
    pub setup: Setup,
}

impl Device {
    /// Whether this enrolment still serves for `setup`.
    pub fn fits(&self, setup: &Setup) -> bool {
        let own = &self.setup;
        let age = crate::clock::age(self.enrolled_us).as_secs();
        own.connection.url == setup.connection.url
            && (&own.user, &own.host) == (&setup.user, &setup.host)
            && own.expires_in_seconds == setup.expires_in_seconds
            && own.expires_in_seconds.is_none_or(|lifetime| age < lifetime)
    }
}
