//! What agents did: the Overview, calls, blocks, sessions and hooks, as pages and as JSON.

mod api;
mod blocks;
mod calls;
mod findings;
mod hooks;
mod not_analysed;
mod overview;
mod period;
mod sessions;
mod usage;
pub(crate) mod wording;

pub use overview::Sources;
pub use period::Period;
pub use usage::Prices;

use crate::web::{Access, Routes};

pub fn routes() -> Routes<Sources> {
    let overview = Routes::default()
        .get("/", Access::READ, overview::page)
        .get("/sessions/{id}", Access::READ, sessions::detail)
        .merge(usage::routes(), |sources| sources);
    overview.merge(pages(), |sources| &sources.site).merge(api::routes(), |sources| &sources.site)
}

fn pages() -> Routes {
    Routes::default()
        .get("/calls", Access::READ, calls::list)
        .get("/calls/{id}", Access::READ, calls::detail)
        .get("/blocks", Access::READ, blocks::of_calls)
        .get("/blocks/turns", Access::READ, blocks::of_turns)
        .get("/sessions", Access::READ, sessions::list)
        .get("/hooks", Access::READ, hooks::list)
        .get("/hooks/detail", Access::READ, hooks::detail)
        .get("/hooks/runs", Access::READ, hooks::runs)
}
