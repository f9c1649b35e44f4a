//! What capture saw in a record's text, and what it left out.
//!
//! Anyone can type a marker into a text, so a reader goes by these fields and not by markers.

use serde::{Deserialize, Serialize};

/// The most secrets that one record lists.
pub const MAX_SECRETS: usize = 256;

/// The secrets in a record's text before it was cut, and in credential files before they were
/// outlined or withheld. Text that the capture level withholds is not searched: see [`Gaps`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Secrets {
    /// Each fingerprint once. A secret that could be guessed has none, and is not listed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<Sighting>,
    /// There were more than [`MAX_SECRETS`].
    #[serde(skip_serializing_if = "is_false")]
    pub overflowed: bool,
    /// Some of the text was too large to search.
    #[serde(skip_serializing_if = "is_false")]
    pub unscanned: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    /// As in a marker, such as `github-token`. One value can have several, by its context.
    pub kind: String,
    /// As in a marker: 8 lower-case hex digits.
    pub fingerprint: String,
}

impl Secrets {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn add(&mut self, kind: &str, fingerprint: &str) {
        if self.seen.iter().any(|known| known.fingerprint == fingerprint) {
            return;
        }
        if self.seen.len() < MAX_SECRETS {
            self.seen.push(Sighting { kind: kind.to_owned(), fingerprint: fingerprint.to_owned() });
        } else {
            self.overflowed = true;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for sighting in &other.seen {
            self.add(&sighting.kind, &sighting.fingerprint);
        }
        self.overflowed |= other.overflowed;
        self.unscanned |= other.unscanned;
    }
}

/// Where a record's text is not whole. Replacing a secret by its marker makes no gap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gaps {
    /// In what a tool was asked to do.
    #[serde(skip_serializing_if = "Gap::is_none")]
    pub input: Gap,
    /// In what a tool or the model answered.
    #[serde(skip_serializing_if = "Gap::is_none")]
    pub output: Gap,
    /// In a prompt, a reason or any other field.
    #[serde(skip_serializing_if = "Gap::is_none")]
    pub other: Gap,
}

impl Gaps {
    pub fn merge(&mut self, other: Self) {
        self.input.merge(other.input);
        self.output.merge(other.output);
        self.other.merge(other.other);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gap {
    /// For its size.
    #[serde(skip_serializing_if = "is_false")]
    pub cut: bool,
    /// By the capture level, as part of a credential file, or as media.
    #[serde(skip_serializing_if = "is_false")]
    pub withheld: bool,
}

impl Gap {
    pub fn is_none(&self) -> bool {
        !self.cut && !self.withheld
    }

    pub fn merge(&mut self, other: Self) {
        self.cut |= other.cut;
        self.withheld |= other.withheld;
    }
}

pub(super) fn is_false(flag: &bool) -> bool {
    !flag
}
