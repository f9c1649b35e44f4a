//! What agents have contacted, installed and run, and where a secret has been seen.

mod api;
mod pages;
mod secrets;
mod usage;

use std::sync::Arc;

use hooktrail_core::capture::Capture;

use crate::store::Store;
use crate::web::{Access, Routes};

#[derive(Clone)]
pub struct Explore {
    pub store: Store,
    /// It has the key of the fleet's fingerprints.
    pub capture: Arc<Capture>,
}

/// A member may ask for a fingerprint too. Only a value that cannot be guessed has one, their own
/// machine holds the key already, and the sightings that they are shown are their own.
pub fn routes() -> Routes<Explore> {
    api::routes()
        .get("/explore", Access::READ, pages::explore)
        .post("/explore/secrets", Access::READ, pages::follow_secret)
        .get("/explore/secrets/{fingerprint}", Access::READ, pages::secret)
}
