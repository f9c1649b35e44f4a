//! One sign-in under way.
//!
//! Its state, nonce and PKCE verifier all follow from a seed in the browser's cookie, so any
//! collector can finish what another began, and nothing is stored.

use crate::base::random;
use crate::identity::{AccessKey, tokens};

const SEAL: &str = "sign-in";

pub(in crate::access) struct Flow {
    seed: String,
    /// The page to come back to.
    pub next: String,
}

impl Flow {
    pub fn new(next: &str) -> Self {
        Self { seed: hex::encode(random::bytes::<32>()), next: next.to_owned() }
    }

    /// The page is encrypted: it may be a search for a secret, and browsers keep cookies on disk.
    pub fn to_cookie(&self, key: &AccessKey) -> String {
        let next = key.seal(SEAL, &self.seed, self.next.as_bytes());
        format!("{}.{}", self.seed, hex::encode(next))
    }

    pub fn from_cookie(value: &str, key: &AccessKey) -> Option<Self> {
        let (seed, sealed) = value.split_once('.')?;
        let next = key.open(SEAL, seed, &hex::decode(sealed).ok()?)?;
        Some(Self { seed: seed.to_owned(), next: String::from_utf8(next).ok()? })
    }

    pub fn state(&self) -> String {
        self.derive("state")
    }

    pub(super) fn nonce(&self) -> String {
        self.derive("nonce")
    }

    pub(super) fn verifier(&self) -> String {
        self.derive("verifier")
    }

    fn derive(&self, purpose: &str) -> String {
        hex::encode(tokens::digest(&format!("{purpose} {}", self.seed)))
    }
}
