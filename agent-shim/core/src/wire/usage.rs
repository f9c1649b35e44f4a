//! The tokens of some requests to a model: numbers, digests of ids, and the model's name.
//!
//! It is the body of a `usage` record and a part of the stored facts, so fields may only be added.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub const MAX_USAGE_REQUESTS: usize = 64;
/// In one class of one request. It keeps sums far from overflowing.
const MAX_TOKENS: i64 = 10_000_000_000;

crate::words! {
    pub enum UsageBasis {
        /// Each request is a step of the conversation, so the calls that follow are the model's.
        Step = "step",
        /// The agent asked on its own account, as for a title or a summary.
        Side = "side",
        /// The agent has told only of several requests together.
        Sum = "sum",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Usage {
    pub model: String,
    pub basis: UsageBasis,
    /// The [`usage_key`] of the id that the agent's telemetry has for this conversation. The
    /// sender leaves it out where that is the session's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    pub requests: Vec<ModelRequest>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelRequest {
    /// The [`usage_key`] of the answer's id, which every copy of it has too.
    pub id: i64,
    /// Tells apart the requests to which a gateway has given one id.
    #[serde(skip_serializing_if = "is_zero")]
    pub attempt: u32,
    /// So long before the record's time, which makes a correction of the clock reach it.
    #[serde(skip_serializing_if = "is_zero")]
    pub ago_ms: u32,
    pub tokens: Tokens,
}

/// No token is in two classes. As JSON it is a list in this order, which takes a third of the room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "[i64; 5]", into = "[i64; 5]")]
pub struct Tokens {
    pub input: i64,
    /// With reasoning.
    pub output: i64,
    pub cache_read: i64,
    pub cache_write: i64,
    /// Written to a cache that lasts an hour, which costs more.
    pub cache_write_1h: i64,
}

impl Tokens {
    pub fn classes(self) -> [i64; 5] {
        [self.input, self.output, self.cache_read, self.cache_write, self.cache_write_1h]
    }

    pub fn total(self) -> i64 {
        self.classes().iter().sum()
    }

    /// All that the model had to read.
    pub fn context(self) -> i64 {
        self.total() - self.output
    }

    /// For an agent whose count of input includes what was cached.
    pub fn with_cache_in_input(self) -> Self {
        let cached = self.cache_read + self.cache_write + self.cache_write_1h;
        Self { input: (self.input - cached).max(0), ..self }
    }

    /// What it has more than `other`, class by class.
    pub fn beyond(self, other: Self) -> Self {
        let (ours, theirs) = (self.classes(), other.classes());
        std::array::from_fn(|class| ours[class] - theirs[class]).into()
    }

    pub fn plus(self, other: Self) -> Self {
        let (ours, theirs) = (self.classes(), other.classes());
        std::array::from_fn(|class| ours[class] + theirs[class]).into()
    }
}

impl From<[i64; 5]> for Tokens {
    fn from(classes: [i64; 5]) -> Self {
        let [input, output, cache_read, cache_write, cache_write_1h] =
            classes.map(|count| count.clamp(0, MAX_TOKENS));
        Self { input, output, cache_read, cache_write, cache_write_1h }
    }
}

impl From<Tokens> for [i64; 5] {
    fn from(tokens: Tokens) -> Self {
        tokens.classes()
    }
}

/// 53 bits of a digest, which is the most that every JSON reader holds exactly.
pub fn usage_key(id: &str) -> i64 {
    let digest = Sha256::digest(id);
    digest[..7].iter().fold(0, |number, byte| number << 8 | i64::from(*byte)) >> 3
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}
