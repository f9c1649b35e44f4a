//! The pages of rules. Members do not see them, since they tell what is looked for.

mod detail;
mod list;
mod trial;

use std::sync::Arc;

use crate::findings::Findings;
use crate::web::{Access, Link, Routes, Site};

const PATH: &str = "/rules";
/// The pages count hits over this long.
const RECENT_DAYS: i64 = 30;

/// The state of the routes.
pub struct Rules {
    pub site: Site,
    pub findings: Findings,
}

pub fn routes() -> Routes<Arc<Rules>> {
    Routes::default()
        .get(PATH, Access::AUDIT, list::show)
        .get("/rules/detail", Access::AUDIT, detail::show)
        .get(trial::PATH, Access::AUDIT, trial::form)
        .post(trial::PATH, Access::AUDIT, trial::run)
}

/// An id may be any text, so it is no part of the path.
pub fn page_of(rule_id: &str) -> Link {
    Link::to("/rules/detail").with("id", rule_id)
}
