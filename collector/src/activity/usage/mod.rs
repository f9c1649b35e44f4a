//! Who used how many tokens, where, on which model, and what did that cost?

mod api;
mod page;
mod prices;
mod report;
mod rows;
mod sums;

use std::sync::Arc;

use axum::extract::FromRef;

pub(super) use page::SessionUsage;
pub use prices::Prices;

use super::Sources;
use crate::web::{Access, Routes, Site};

const PATH: &str = "/usage";

pub(super) fn routes() -> Routes<Sources> {
    Routes::default()
        .get(PATH, Access::READ, page::show)
        .get("/api/v1/usage", Access::READ, api::list)
        .described(api::description())
}

impl FromRef<Sources> for Site {
    fn from_ref(sources: &Sources) -> Self {
        sources.site.clone()
    }
}

impl FromRef<Sources> for Arc<Prices> {
    fn from_ref(sources: &Sources) -> Self {
        sources.prices.clone()
    }
}
