//! Which permission prompts only waste time, and which rule would save each.
//!
//! Nothing here is stored. Each answer is worked out from the calls that the caller may see, so
//! scope, retention and erasure hold for it as they do for those.

mod api;
mod ask_rules;
mod check;
mod history;
mod pages;
mod ranking;
mod report;

use crate::web::{Access, Routes};

pub fn routes() -> Routes {
    api::routes().get(pages::PATH, Access::READ, pages::ranking)
}
