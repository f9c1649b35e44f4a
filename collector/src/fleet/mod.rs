//! The enrolled devices: how each is doing, how much it may send, and whose it is.

mod allowance;
mod api;
mod devices;
mod gaps;
mod losses;
mod owners;
mod pages;
mod people;
mod query;

use std::time::Duration;

pub use allowance::{Allowances, Meter};
pub use devices::{Problem, count_with_hooks_off};
pub use losses::Losses;
pub use pages::problem_link;
pub use people::{join, merge, unmerge};

use crate::app::App;
use crate::auth::Access;
use crate::server::Routes;
use crate::store::Db;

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
async fn snapshot(app: &App) -> sqlx::Result<Db> {
    app.store.snapshot(Some(Duration::from_secs(20))).await
}
