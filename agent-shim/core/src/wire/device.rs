//! Enrolment and check-in.

use serde::{Deserialize, Serialize};

use super::coverage::is_false;
use crate::capture::Policy;

/// A machine remembers its last device at this many collectors.
pub const MAX_EARLIER_TOKENS: usize = 8;

/// A machine that asks to be enrolled.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct EnrollRequest {
    pub v: u32,
    /// The account name, or whatever the installer was told to call the person.
    pub user: String,
    pub host: String,
    #[serde(default)]
    pub os: String,
    #[serde(default)]
    pub shim_version: String,
    /// For CI jobs and containers: the device's token stops working after this long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_in_seconds: Option<u64>,
    /// From a machine that enrols by itself: the SHA-256 of its last token, in hex. The collector
    /// refuses if it has revoked that token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_token_digest: Option<String>,
    /// The same digest of its last token at each collector that it has had. The new device keeps
    /// the owner of the one that is known here, unless the enrolment token is tied to another.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_token_digests: Vec<String>,
    /// The device is to stand for a managed install, and for none of the machine's accounts.
    #[serde(default, skip_serializing_if = "is_false")]
    pub whole_machine: bool,
}

/// The device's own token, and the capture policy.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Enrollment {
    pub v: u32,
    pub device_id: i64,
    /// The device's own token, which can only write.
    pub token: String,
    #[cfg_attr(feature = "schema", schemars(with = "serde_json::Map<String, serde_json::Value>"))]
    pub policy: Policy,
    /// The person whose the device is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// Whether the machine's earlier device was somebody else's, whose records it must not send as
    /// this one. Missing if no earlier device is known here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_hands: Option<bool>,
}

/// A device says whose it is.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ClaimRequest {
    pub v: u32,
    /// A code from the person's account page, a token of theirs, or an enrolment token.
    pub secret: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ClaimReply {
    pub v: u32,
    /// The person whom the secret names, if the device is now theirs.
    pub owner: Option<String>,
    /// The device is somebody else's, and stays so.
    pub taken: bool,
}

/// A device's state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct CheckIn {
    pub v: u32,
    pub shim_version: String,
    pub os: String,
    pub agents: Vec<AgentStatus>,
    /// Records that wait in the spool.
    pub backlog_records: u64,
    pub backlog_bytes: u64,
    /// Every record numbered below this was acknowledged or given up.
    pub settled_seq: u64,
    /// On a managed machine, the enrolment token of its config, which may say whose it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub managed_token: Option<String>,
    /// A random name for the managed install, which all devices on its machine share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub installation: Option<String>,
    /// A CI job has set it up, so it is not missed when it is gone.
    #[serde(skip_serializing_if = "is_false")]
    pub in_ci: bool,
    /// `uninstall` has left no hooks on the machine, whether or not it has any agent.
    #[serde(skip_serializing_if = "is_false")]
    pub uninstalled: bool,
    /// The agent that last finished a turn which no hook reported and no import has read, and when.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unrecorded_agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unrecorded_us: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct AgentStatus {
    pub agent: String,
    pub version: Option<String>,
    /// `installed`, `managed`, `untrusted` (awaiting the user's review), `disabled` or `missing`;
    /// `uninstalled`, if `uninstall` has left no hooks on the machine; or `absent`, for hooks that
    /// await the trust of an agent which the machine does not have.
    pub hooks: String,
    /// How many of the user's own command hooks there are, and how many of them are timed.
    pub user_hooks: u32,
    pub wrapped_hooks: u32,
}

impl AgentStatus {
    pub const ABSENT: &str = "absent";
    pub const UNINSTALLED: &str = "uninstalled";

    pub fn hooks_run(&self) -> bool {
        matches!(self.hooks.as_str(), "installed" | "managed")
    }

    /// Whether the agent is there, and its work would go unrecorded.
    pub fn hooks_are_off(&self) -> bool {
        !self.hooks_run() && self.hooks != Self::ABSENT
    }
}

/// The collector's clock and the capture policy.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CheckInReply {
    pub v: u32,
    /// The collector's clock.
    pub time_us: i64,
    #[cfg_attr(feature = "schema", schemars(with = "serde_json::Map<String, serde_json::Value>"))]
    pub policy: Policy,
}
