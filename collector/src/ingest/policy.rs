//! The capture policy that this collector applies and hands out.
//!
//! A collector with the default policy may be running when another brings a `[capture]` to their
//! database. So each leaves its policy there as it starts, and one with the default follows that.

use std::sync::{Arc, Mutex, PoisonError};

use hooktrail_core::capture::{Capture, Policy};
use serde_json::json;

use crate::store::{Store, settings};

const SETTING: &str = "capture_policy";

pub(super) struct InForce {
    pub policy: Policy,
    /// Redacts what arrives without a shim.
    pub capture: Capture,
}

pub(super) struct Policies {
    store: Store,
    own: Arc<InForce>,
    is_default: bool,
    /// Kept, so that its patterns are compiled once.
    followed: Mutex<Arc<InForce>>,
}

impl InForce {
    fn new(policy: Policy) -> Arc<Self> {
        Arc::new(Self { capture: Capture::new(&policy), policy })
    }
}

impl Policies {
    /// Only for a config that has been admitted, since the default takes back the stored policy.
    pub async fn start(store: &Store, own: Policy) -> sqlx::Result<Self> {
        let keyless = Policy { fingerprint_key: String::new(), ..own.clone() };
        let is_default = keyless == Policy::default();

        let mut db = store.write_each().await?;
        if is_default {
            settings::remove(&mut db, SETTING).await?;
        } else {
            settings::set(&mut db, SETTING, &json!(keyless).to_string()).await?;
        }

        let own = InForce::new(own);
        Ok(Self { store: store.clone(), followed: Mutex::new(own.clone()), own, is_default })
    }

    pub async fn in_force(&self) -> sqlx::Result<Arc<InForce>> {
        if !self.is_default {
            return Ok(self.own.clone());
        }
        let stored = settings::get(&mut self.store.read().await?, SETTING).await?;
        let Some(stored) = stored else { return Ok(self.own.clone()) };

        let stored: Policy =
            serde_json::from_str(&stored).map_err(|error| sqlx::Error::Decode(error.into()))?;
        let policy = Policy { fingerprint_key: self.own.policy.fingerprint_key.clone(), ..stored };
        let mut followed = self.followed.lock().unwrap_or_else(PoisonError::into_inner);
        if followed.policy != policy {
            *followed = InForce::new(policy);
        }
        Ok(followed.clone())
    }
}
