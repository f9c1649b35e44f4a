//! Lists, as pages, as JSON and as downloads.

pub mod api;
mod breakdown;
mod page;
mod parameters;

pub use api::respond;
pub use breakdown::{Breakdown, Facet};
pub use page::{List, Listing, Parameters};
pub use parameters::checked_limit;
