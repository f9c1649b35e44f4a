//! The protocol between shim and collector.
//!
//! Every message carries `v`. Readers ignore fields that they do not know and default those that
//! are missing, so either side can be upgraded first. Times are microseconds since the Unix epoch.

mod batch;
mod coverage;
mod device;
mod inventory;
mod record;
mod repository;
mod usage;

use std::net::IpAddr;

pub use batch::{Acknowledgement, BatchHeader, DeviceRefusal, TokenFault};
pub use coverage::{Gap, Gaps, MAX_SECRETS, Secrets, Sighting};
pub use device::{
    AgentStatus, CheckIn, CheckInReply, ClaimReply, ClaimRequest, EnrollRequest, Enrollment,
    MAX_EARLIER_TOKENS,
};
pub use inventory::{
    Flaw, HookFacts, Inventory, InventoryItem, ItemKind, ItemScope, MAX_ITEMS, Occasion,
    SourceState, Trait,
};
pub use record::{Dropped, HookRun, Record, RecordKind};
pub use repository::{Commit, MAX_COMMITS, Repository, remote_name};
pub use usage::{MAX_USAGE_REQUESTS, ModelRequest, Tokens, Usage, UsageBasis, usage_key};

use serde::{Deserialize, Serialize};

/// The value of `v` that this release writes.
pub const VERSION: u32 = 1;

/// Takes an `enroll` token and an [`EnrollRequest`]; answers an [`Enrollment`].
pub const ENROLL_PATH: &str = "/api/v1/enroll";
/// Takes a device token and a gzipped batch; answers an [`Acknowledgement`].
pub const BATCHES_PATH: &str = "/api/v1/batches";
/// Takes a device token and a [`CheckIn`]; answers a [`CheckInReply`].
pub const CHECK_IN_PATH: &str = "/api/v1/check-in";
/// Takes a device token and a [`ClaimRequest`]; answers a [`ClaimReply`].
pub const CLAIM_PATH: &str = "/api/v1/claim";

/// The sender's clock as a request leaves. It is a header because a batch never changes.
pub const SENT_AT_HEADER: &str = "hooktrail-sent-at";

/// Every token is this, followed by [`TOKEN_HEX_DIGITS`] lower-case hex digits.
pub const TOKEN_PREFIX: &str = "hooktrail_";
pub const TOKEN_HEX_DIGITS: usize = 48;

/// The most records in one batch.
pub const MAX_BATCH_RECORDS: usize = 2_000;
/// The most bytes in one batch, before compression.
pub const MAX_BATCH_BYTES: usize = 8 << 20;
/// The most bytes in one record's line.
pub const MAX_RECORD_BYTES: usize = 1 << 20;

/// Whether plain HTTP to this host of a URL stays on the machine, and so needs no `--allow-http`.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

/// The body of every refusal by the API.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Error"))]
pub struct Refusal {
    pub error: String,
}
