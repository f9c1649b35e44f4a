//! One sign-in under way.
//!
//! Its state, nonce and PKCE verifier all follow from a seed in the browser's cookie, so any
//! collector can finish what another began, and nothing is stored.

use aws_lc_rs::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};

use crate::base::random;
use crate::identity::{AccessKey, tokens};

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
        let (cipher, nonce) = cipher(key, &self.seed);
        let mut next = self.next.clone().into_bytes();
        let sealed = cipher.seal_in_place_append_tag(nonce, Aad::empty(), &mut next);
        sealed.expect("a path is far shorter than the cipher's limit");
        format!("{}.{}", self.seed, hex::encode(next))
    }

    pub fn from_cookie(value: &str, key: &AccessKey) -> Option<Self> {
        let (seed, sealed) = value.split_once('.')?;
        let (cipher, nonce) = cipher(key, seed);
        let mut sealed = hex::decode(sealed).ok()?;
        let next = cipher.open_in_place(nonce, Aad::empty(), &mut sealed).ok()?;
        Some(Self { seed: seed.to_owned(), next: str::from_utf8(next).ok()?.to_owned() })
    }

    pub(super) fn state(&self) -> String {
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

/// Each seed has a key of its own that seals one message, so the nonce can be fixed.
fn cipher(key: &AccessKey, seed: &str) -> (LessSafeKey, Nonce) {
    let key = UnboundKey::new(&CHACHA20_POLY1305, &key.digest("sign-in", seed));
    let key = key.expect("a digest is as long as the cipher's key");
    (LessSafeKey::new(key), Nonce::assume_unique_for_key([0; 12]))
}
