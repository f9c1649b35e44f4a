//! Lists, as pages, as JSON and as downloads.

mod api;
mod breakdown;
mod page;
mod parameters;
mod values;

pub use api::download_if_asked;
pub use breakdown::{Breakdown, Facet};
pub use page::{ListPage, Listing};
