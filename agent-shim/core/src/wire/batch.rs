//! A batch is JSON Lines: one [`BatchHeader`], then one [`Record`](super::Record) a line.
//! Lines keep a bad record from spoiling its neighbours.
//!
//! A batch with no records stores nothing. Its acknowledgement shows that the way to the collector
//! is open, and says whether a batch of that id is stored.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BatchHeader {
    pub v: u32,
    /// 32 random hex digits. The collector stores a device's batch of one id only once.
    pub id: String,
    /// The number of the first record; a device counts from 0. It only serves to show gaps.
    pub first_seq: u64,
}

/// Sent after the batch is durably committed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Acknowledgement {
    pub v: u32,
    /// The id of the batch. A reply without it, such as a captive portal's, acknowledges nothing.
    pub batch: String,
    pub stored: u64,
    /// Of those stored, the lines that were no record and were kept as text.
    pub set_aside: u64,
    /// The collector had this batch already.
    pub duplicate: bool,
}

/// A [`Refusal`](super::Refusal) of a device's request. A proxy can send any status and any
/// `error`, so a shim acts only on the other fields.
#[derive(Debug, Serialize, Deserialize)]
pub struct DeviceRefusal {
    pub error: String,
    /// The id of a batch that arrived whole and will never be stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<String>,
    /// Why the device's token does not count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<TokenFault>,
}

crate::words! {
    pub enum TokenFault {
        /// The database has no such token, as after the restore of an older backup.
        Unknown = "unknown",
        Expired = "expired",
        Revoked = "revoked",
    }
}
