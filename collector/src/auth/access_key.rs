//! A key that all collectors share and that, unlike the fingerprint key, no shim is given.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::random;
use crate::store::{Db, Store, settings};

const SETTING: &str = "access_key";

pub struct AccessKey(String);

impl AccessKey {
    pub async fn load_or_create(store: &Store) -> sqlx::Result<Self> {
        let mut db = store.write_each().await?;
        settings::set_once(&mut db, SETTING, &hex::encode(random::bytes::<32>())).await?;
        Self::load(&mut db).await
    }

    pub(super) async fn load(db: &mut Db) -> sqlx::Result<Self> {
        settings::get(db, SETTING).await?.map(Self).ok_or(sqlx::Error::RowNotFound)
    }

    pub(super) fn digest(&self, purpose: &str, text: &str) -> [u8; 32] {
        let mac = Hmac::<Sha256>::new_from_slice(self.0.as_bytes());
        let mac = mac.expect("HMAC takes a key of any length");
        mac.chain_update(format!("{purpose} {text}")).finalize().into_bytes().into()
    }
}
