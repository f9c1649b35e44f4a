//! Evidence bundles: some records, with what proves them, in a file that verifies offline.
//!
//! This is a stored format, in JSON Lines: a header, each batch followed by its chosen records,
//! and a signature over the SHA-256 of all the lines before it.

mod check;
mod selection;
mod write;

use serde::{Deserialize, Serialize};

use super::links::Batch;
use super::{Seal, Stored};
pub use check::{Checked, check};
pub use selection::Selection;
pub use write::Bundle;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Bundle(Header),
    Batch(Batch),
    Record(Evidence),
    End(End),
}

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub v: u32,
    /// The session or search that it is of.
    pub of: String,
    pub made: String,
    /// The collector followed the chain from each batch to a signed entry no later than this.
    pub checkpoint: Seal,
}

#[derive(Serialize, Deserialize)]
struct Evidence {
    facts: Stored,
    /// As the collector knew them when it made the bundle. The chain does not cover these.
    user: Option<String>,
    host: Option<String>,
    /// Missing if retention has removed it.
    content: Option<Content>,
}

#[derive(Serialize, Deserialize)]
struct Content {
    #[serde(with = "super::as_hex")]
    salt: Vec<u8>,
    /// The exact bytes that were received.
    json: String,
}

#[derive(Serialize, Deserialize)]
struct End {
    records: u64,
    /// Chosen records that were left out because they do not match the chain.
    unproven: Vec<i64>,
    public_key: String,
    signature: String,
}

fn message(digest: &[u8], records: u64, unproven: &[i64]) -> String {
    let unproven = serde_json::Value::from(unproven);
    format!("hooktrail bundle {VERSION}\n{}\n{records}\n{unproven}", hex::encode(digest))
}
