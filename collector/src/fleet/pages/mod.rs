//! The pages about devices and their owners.

mod coverage;
mod devices;
mod owners;
mod questions;
pub(super) mod upload;

use std::time::Duration;

pub use devices::problem_link;

use crate::store::Db;
use crate::web::{Access, Routes, Site};

pub(super) fn routes() -> Routes {
    Routes::default()
        .get("/coverage", Access::AUDIT, coverage::list)
        .get("/coverage/roster", Access::ADMIN, coverage::roster)
        .post("/coverage/roster", Access::ADMIN, coverage::import)
        .post("/coverage/roster/preview", Access::ADMIN, coverage::preview)
        .post("/coverage/roster/clear", Access::ADMIN, coverage::clear)
        .get("/devices", Access::READ, devices::list)
        .get("/devices/{id}", Access::READ, devices::one)
        .post("/devices/acknowledge", Access::TRIAGE, devices::acknowledge_all)
        .post("/devices/{id}/acknowledge", Access::TRIAGE, devices::acknowledge)
        .post("/devices/{id}/revoke", Access::ADMIN, devices::revoke)
        .post("/devices/{id}/assign", Access::ADMIN, owners::assign)
        .post("/devices/{id}/disown", Access::ADMIN, owners::disown)
        .get("/people", Access::ADMIN, owners::show)
        .post("/people/accept", Access::ADMIN, owners::accept)
        .post("/people/merge", Access::ADMIN, owners::merge)
        .post("/people/unmerge", Access::ADMIN, owners::unmerge)
}

/// Totals and batches must be of one moment to be compared.
async fn snapshot(site: &Site) -> sqlx::Result<Db> {
    site.store.snapshot(Some(Duration::from_secs(20))).await
}
