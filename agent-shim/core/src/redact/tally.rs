//! What has been taken out of some texts.

use std::collections::BTreeMap;

use super::Secret;
use super::marker::{self, Marker};
use crate::wire::{Gap, Secrets};

#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// How many secrets of each kind were replaced.
    pub counts: BTreeMap<String, u32>,
    pub secrets: Secrets,
    pub gap: Gap,
}

impl Tally {
    /// Notes a secret, whether or not its marker is kept.
    pub(crate) fn see(&mut self, secret: &Secret) {
        if let Some((Marker::Redacted { kind, fingerprint: Some(fingerprint) }, _)) =
            marker::read(&secret.marker)
        {
            self.secrets.add(kind, fingerprint);
        }
    }

    pub(super) fn count(&mut self, secret: &Secret) {
        self.see(secret);
        match marker::read(&secret.marker) {
            Some((Marker::Redacted { kind, .. }, _)) => {
                *self.counts.entry(kind.to_owned()).or_default() += 1;
            }
            _ => self.gap.withheld = true,
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        for (kind, count) in other.counts {
            *self.counts.entry(kind).or_default() += count;
        }
        self.secrets.merge(&other.secrets);
        self.gap.merge(other.gap);
    }
}
