//! The hashes that make the log tamper-evident. This is a stored format.
//!
//! A record's leaf covers its facts and the salted digest of its content. A batch keeps its
//! records' leaves, so the chain still verifies after either has been removed.
//!
//! Each hash is SHA-256 over a label and fields. An absent field is the byte 0. A present one is
//! the byte 1, then 8 big-endian bytes for an integer, or the length in that form and the bytes.

use crate::base::ids::{DeviceId, TokenId};
use sha2::{Digest, Sha256};

pub type Hash = [u8; 32];

/// What comes before the first batch.
pub const GENESIS: Hash = [0; 32];

/// A row of `records`, with the agent's own name for its session.
pub struct Leaf<'a> {
    pub time_us: i64,
    pub agent: Option<&'a str>,
    pub session: Option<&'a str>,
    pub device_id: Option<DeviceId>,
    pub subject: Option<i64>,
    pub kind: &'a str,
    pub event: Option<&'a str>,
    pub tool: Option<&'a str>,
    pub mode: Option<&'a str>,
    pub facts: &'a str,
    pub content_digest: &'a [u8],
}

/// A row of `batches`. `root` is the plain SHA-256 of its leaves, one after the other.
pub struct Link<'a> {
    pub previous: &'a [u8],
    pub first_record: i64,
    pub record_count: i64,
    pub received_us: i64,
    pub token_id: TokenId,
    pub device_id: Option<DeviceId>,
    pub first_seq: Option<i64>,
    pub seq_count: Option<i64>,
    pub batch_key: &'a [u8],
    pub root: &'a [u8],
}

impl Leaf<'_> {
    pub fn hash(&self) -> Hash {
        Fields::new("hooktrail record 1")
            .int(Some(self.time_us))
            .text(self.agent)
            .text(self.session)
            .int(self.device_id.map(i64::from))
            .int(self.subject)
            .text(Some(self.kind))
            .text(self.event)
            .text(self.tool)
            .text(self.mode)
            .text(Some(self.facts))
            .bytes(self.content_digest)
            .finish()
    }
}

impl Link<'_> {
    pub fn hash(&self) -> Hash {
        Fields::new("hooktrail batch 1")
            .bytes(self.previous)
            .int(Some(self.first_record))
            .int(Some(self.record_count))
            .int(Some(self.received_us))
            .int(Some(self.token_id.0))
            .int(self.device_id.map(i64::from))
            .int(self.first_seq)
            .int(self.seq_count)
            .bytes(self.batch_key)
            .bytes(self.root)
            .finish()
    }
}

pub fn root(leaves: &[u8]) -> Hash {
    Sha256::digest(leaves).into()
}

struct Fields(Sha256);

impl Fields {
    fn new(label: &str) -> Self {
        Self(Sha256::new()).text(Some(label))
    }

    fn int(self, value: Option<i64>) -> Self {
        Self(match value {
            Some(value) => self.0.chain_update([1]).chain_update(value.to_be_bytes()),
            None => self.0.chain_update([0]),
        })
    }

    fn bytes(self, value: &[u8]) -> Self {
        Self(self.int(Some(value.len() as i64)).0.chain_update(value))
    }

    fn text(self, value: Option<&str>) -> Self {
        match value {
            Some(value) => self.bytes(value.as_bytes()),
            None => self.int(None),
        }
    }

    fn finish(self) -> Hash {
        self.0.finalize().into()
    }
}
