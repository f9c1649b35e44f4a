//! What the fleet's agents can reach and what has changed; and whether its guards are in place.
//!
//! `views::inventory` keeps the tables. This module reads them, and owns the required hooks.

mod api;
mod changes;
mod checks;
mod fields;
mod files;
mod guards;
mod items;
mod pages;
mod required;
mod summary;
pub mod tables;

pub use checks::{Standing, Standings};
pub use guards::count_devices_with_broken_guard;
pub use required::{Requirement, require};

use crate::web::Routes;

pub fn routes() -> Routes {
    pages::routes().merge(api::routes(), |site| site)
}
