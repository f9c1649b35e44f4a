//! Proof that the log is as it was received, for anyone who has the public key.
//!
//! The adversary can read and write the database, but not the collector's data folder or config.
//! docs/proof.md says exactly what is and is not proved.

mod api;
mod as_hex;
pub mod bundle;
mod chain_check;
mod files;
pub mod holds;
mod keys;
pub mod links;
mod pages;
mod removals;
mod runs;
mod seal;
mod settings;
mod signer;
mod stored;
pub mod tables;
mod upkeep;
pub mod verify;
mod witness;

use std::sync::Arc;

use prometheus::{IntGauge, Registry};

pub use chain_check::ChainCheck;
pub use keys::{PrivateKey, PublicKey, Trusted};
pub use removals::{Ranges, Removal, Removed};
pub use runs::{Extent, Run};
pub use seal::{Action, InForce, Seal};
pub use settings::Settings;
pub use signer::{Signer, Signing, Tip};
pub use stored::Stored;
pub use witness::Witness;

use crate::base::{self, metrics};
use crate::store::{Places, Store};
use crate::web::Routes;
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

impl From<Error> for base::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::OtherKey(_) | Error::Departed(_) => Self::Conflict(error.to_string()),
            Error::Refused(reason) => Self::Refused(reason),
            Error::Database(error) => error.into(),
            Error::Files(error) => Self::Internal(error),
        }
    }
}

pub fn routes() -> Routes<Proof> {
    api::routes().merge(pages::routes(), |proof| proof)
}

pub fn start(proof: &Proof, workers: &Workers, registry: &Registry) -> anyhow::Result<()> {
    let gauge = |name, help| metrics::register(registry, IntGauge::new(name, help)?);
    let signing = gauge("hooktrail_log_signing", "1 while this collector can sign the log.")?;
    let problems = gauge("hooktrail_log_problems", "Problems that the last verification found.")?;
    upkeep::start(proof, workers, signing, problems);
    Ok(())
}
