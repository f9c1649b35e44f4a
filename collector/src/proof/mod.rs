//! Proof that the log is as it was received, for anyone who has the public key.
//!
//! The adversary can read and write the database, but not the collector's data folder or config.
//! docs/proof.md says exactly what is and is not proved.

mod api;
mod as_hex;
pub mod bundle;
mod files;
pub mod holds;
mod keys;
pub mod links;
mod removals;
mod seal;
mod signer;
mod stored;
mod upkeep;
pub mod verify;
mod voucher;
mod witness;

use std::sync::Arc;

use prometheus::{IntGauge, Registry};
use serde::Deserialize;

pub use api::routes;
pub use keys::{PrivateKey, PublicKey, Trusted};
pub use removals::{Ranges, Removal, Removed};
pub use seal::{Action, InForce, Seal};
pub use signer::{Signer, Signing, Tip};
pub use stored::Stored;
pub use voucher::Voucher;
pub use witness::Witness;

use crate::base::metrics;
use crate::base::values::Span;
use crate::base::values::interval;
use crate::store::{Places, Store};
use crate::worker::Workers;

/// The state of the routes and of the background work.
#[derive(Clone)]
pub struct Proof {
    pub store: Store,
    pub setup: Arc<Setup>,
}

/// What signing and verifying take from the config.
#[derive(Clone, Default)]
pub struct Setup {
    pub settings: Settings,
    pub places: Places,
}

/// The section `[proof]`.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// In place of the file `signing.key` in the data folder.
    signing_key: Option<PrivateKey>,
    /// Earlier keys of this installation, and those of other collectors on its database.
    trusted_keys: Vec<PublicKey>,
    #[serde(deserialize_with = "interval")]
    checkpoint_every: Span,
    #[serde(deserialize_with = "interval")]
    verify_every: Span,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            signing_key: None,
            trusted_keys: Vec::new(),
            checkpoint_every: Span::seconds(300),
            verify_every: Span::seconds(86_400),
        }
    }
}

/// Why nothing was signed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the log is signed with the key {0}, which this collector neither has nor trusts, so it \
         signs and removes nothing. Give it that key's signing.key; or, if the key was yours and \
         is lost, add it to proof.trusted_keys"
    )]
    OtherKey(String),
    #[error(
        "the database is not as it was last signed, so nothing is signed or removed: {0}. Run \
         `hooktrail verify`. If you restored a backup, run `hooktrail checkpoint accept`"
    )]
    Departed(String),
    /// What was asked for makes no sense.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Database(#[from] sqlx::Error),
    #[error("{0:#}")]
    Files(anyhow::Error),
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::Files(error)
    }
}

pub fn start(proof: &Proof, workers: &Workers, registry: &Registry) -> anyhow::Result<()> {
    let gauge = |name, help| metrics::register(registry, IntGauge::new(name, help)?);
    let signing = gauge("hooktrail_log_signing", "1 while this collector can sign the log.")?;
    let problems = gauge("hooktrail_log_problems", "Problems that the last verification found.")?;
    upkeep::start(proof, workers, signing, problems);
    Ok(())
}
