//! A key that all collectors share and that, unlike the fingerprint key, no shim is given.

use aws_lc_rs::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::base::random;
use crate::store::{Db, Store, settings};

const SETTING: &str = "access_key";

pub struct AccessKey(String);

impl AccessKey {
    pub async fn load_or_create(store: &Store) -> sqlx::Result<Self> {
        if let Some(key) = settings::get(&mut store.read().await?, SETTING).await? {
            return Ok(Self(key));
        }
        settings::shared_key(&mut store.write_each().await?, SETTING).await.map(Self)
    }

    pub async fn load(db: &mut Db) -> sqlx::Result<Self> {
        settings::get(db, SETTING).await?.map(Self).ok_or(sqlx::Error::RowNotFound)
    }

    pub fn digest(&self, purpose: &str, text: &str) -> [u8; 32] {
        let mac = Hmac::<Sha256>::new_from_slice(self.0.as_bytes());
        let mac = mac.expect("HMAC takes a key of any length");
        mac.chain_update(format!("{purpose} {text}")).finalize().into_bytes().into()
    }

    /// Encrypts it, so that it opens only with this key and the same purpose and seed.
    pub fn seal(&self, purpose: &str, seed: &str, plain: &[u8]) -> Vec<u8> {
        let (nonce, mut sealed) = (random::bytes::<NONCE_LEN>(), plain.to_vec());
        self.cipher(purpose, seed)
            .seal_in_place_append_tag(
                Nonce::assume_unique_for_key(nonce),
                Aad::empty(),
                &mut sealed,
            )
            .expect("what fits into memory is shorter than the cipher's limit");
        [&nonce[..], &sealed].concat()
    }

    pub fn open(&self, purpose: &str, seed: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, sealed) = sealed.split_first_chunk::<NONCE_LEN>()?;
        let (nonce, mut sealed) = (Nonce::assume_unique_for_key(*nonce), sealed.to_vec());
        let plain = self.cipher(purpose, seed).open_in_place(nonce, Aad::empty(), &mut sealed);
        Some(plain.ok()?.to_vec())
    }

    fn cipher(&self, purpose: &str, seed: &str) -> LessSafeKey {
        let key = UnboundKey::new(&CHACHA20_POLY1305, &self.digest(purpose, seed));
        LessSafeKey::new(key.expect("a digest is as long as the cipher's key"))
    }
}
