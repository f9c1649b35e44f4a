//! The enrolled devices: how each is doing, whose it is, and who has none that reports.

mod api;
pub mod coverage;
mod devices;
mod fields;
pub mod gaps;
mod pages;
pub mod roster;
pub mod tables;

pub use devices::Problem;
pub use pages::problem_link;

use crate::web::Routes;

pub fn routes() -> Routes {
    pages::routes().merge(api::routes(), |site| site)
}
