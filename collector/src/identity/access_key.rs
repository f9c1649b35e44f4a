//! A key that all collectors share and that, unlike the fingerprint key, no shim is given.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::store::{Db, Store, settings};

const SETTING: &str = "access_key";

pub struct AccessKey(String);

impl AccessKey {
    pub async fn load_or_create(store: &Store) -> sqlx::Result<Self> {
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
}
