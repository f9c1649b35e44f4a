//! The Inventory and Guards pages, and the lists behind them.

mod guards;
mod inventory;

use crate::query::filter::quote;
use crate::web::{Access, Link, Routes};

pub(super) fn routes() -> Routes {
    Routes::default()
        .get("/inventory", Access::READ, inventory::items)
        .get("/inventory/changes", Access::READ, inventory::changes)
        .get("/inventory/files", Access::READ, inventory::files)
        .get("/guards", Access::READ, guards::versions)
        .get("/guards/required", Access::READ, guards::checks)
        .post("/guards/required", Access::ADMIN, guards::require)
        .post("/guards/required/{id}/remove", Access::ADMIN, guards::remove)
}

/// The items that meet `terms`, and have exactly this value in a field.
fn items_with(terms: impl std::fmt::Display, field: &str, value: &str) -> Link {
    Link::to("/inventory").with("q", format_args!("{terms} {field}:{}", quote(value)))
}
