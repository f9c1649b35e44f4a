//! The enrolled devices: how each is doing, and whose it is.

mod api;
mod devices;
mod fields;
mod pages;

pub use devices::Problem;
pub use pages::problem_link;

use crate::web::Routes;

pub fn routes() -> Routes {
    pages::routes().merge(api::routes(), |site| site)
}
