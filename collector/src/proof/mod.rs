//! Proof that the log is as it was received, for anyone who has the public key.
//!
//! The adversary can read and write the database, but not the collector's data folder or config.
//! docs/proof.md says exactly what is and is not proved.

mod as_hex;
pub mod bundle;
mod files;
mod keys;
pub mod links;
mod removals;
mod routes;
mod seal;
mod signer;
mod stored;
mod upkeep;
pub mod verify;
mod voucher;
mod witness;

use axum::http::StatusCode;
use prometheus::IntGauge;
use serde::{Deserialize, Deserializer};

pub use keys::{PrivateKey, PublicKey, Trusted};
pub use removals::{Ranges, Removal, Removed};
pub use routes::routes;
pub use seal::{Action, InForce, Seal};
pub use signer::{Signer, Signing, Tip};
pub use stored::Stored;
pub use voucher::Voucher;
pub use witness::Witness;

use crate::app::App;
use crate::config::Span;
use crate::metrics;
use crate::server::WebError;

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

/// The time between two rounds of background work.
pub fn interval<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Span, D::Error> {
    let span = Some(Span::deserialize(deserializer)?).filter(|span| *span >= Span::seconds(1));
    span.ok_or_else(|| serde::de::Error::custom("must be at least 1s"))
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

impl From<Error> for WebError {
    fn from(error: Error) -> Self {
        match error {
            Error::Database(error) => error.into(),
            Error::Files(_) => Self::internal(error),
            Error::Refused(message) => Self::bad_request(message),
            _ => Self::new(StatusCode::CONFLICT, error.to_string()),
        }
    }
}

pub fn start(app: &App) -> anyhow::Result<()> {
    let gauge = |name, help| metrics::register(&app.metrics.registry, IntGauge::new(name, help)?);
    let signing = gauge("hooktrail_log_signing", "1 while this collector can sign the log.")?;
    let problems = gauge("hooktrail_log_problems", "Problems that the last verification found.")?;
    upkeep::start(app, signing, problems);
    Ok(())
}
