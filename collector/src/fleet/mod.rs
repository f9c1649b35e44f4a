//! The enrolled devices: how each is doing, and whose it is.

mod api;
mod devices;
mod gaps;
mod losses;
mod owners;
mod pages;
mod query;

use std::time::Duration;

pub use devices::{Problem, count_with_hooks_off};
pub use losses::Losses;
pub use pages::problem_link;

use crate::store::Db;
use crate::web::Site;
use crate::web::{Access, Routes};

pub fn routes() -> Routes {
    Routes::default()
        .get("/devices", Access::READ, pages::list)
        .get("/devices/{id}", Access::READ, pages::one)
        .post("/devices/{id}/revoke", Access::ADMIN, pages::revoke)
        .post("/devices/{id}/assign", Access::ADMIN, owners::assign)
        .post("/devices/{id}/disown", Access::ADMIN, owners::disown)
        .get("/people", Access::ADMIN, owners::show)
        .post("/people/accept", Access::ADMIN, owners::accept)
        .post("/people/merge", Access::ADMIN, owners::merge)
        .post("/people/unmerge", Access::ADMIN, owners::unmerge)
        .get("/api/v1/devices", Access::READ, api::list)
        .get("/api/v1/devices/{id}", Access::READ, api::one)
}

/// Totals and batches must be of one moment to be compared.
async fn snapshot(site: &Site) -> sqlx::Result<Db> {
    site.store.snapshot(Some(Duration::from_secs(20))).await
}
