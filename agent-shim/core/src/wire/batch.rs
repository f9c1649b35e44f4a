//! A batch is JSON Lines: one [`BatchHeader`], then one [`Record`](super::Record) a line.
//! Lines keep a bad record from spoiling its neighbours.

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
