//! Findings: what a security team would want to look at, picked out of the log as it grows.
//!
//! A finding is a sign and a place in the log. It holds no text, and says whether its call ran by
//! asking the views. These are heuristics over what the agent said it would do: they catch
//! accidents and plain attempts, and a determined one can get round them.

mod catalogue;
mod follow;
mod list;
mod settings;
mod signs;
pub mod tables;

pub use catalogue::{FindingKind, Sign};
pub use follow::{Findings, start};
pub use list::count_open;
pub use settings::Settings;

use crate::store::Store;
use crate::triage::{self, Triage};
use crate::web::{Access, Routes};

pub fn routes() -> Routes<Triage> {
    triage::routes(triage::List::Findings).get("/api/v1/findings", Access::READ, list::api).get(
        "/findings",
        Access::READ,
        list::page,
    )
}

/// The state of the routes.
pub fn triage(store: &Store) -> Triage {
    Triage {
        store: store.clone(),
        set_state: tables::set_state,
        names: FindingKind::ALL.iter().map(FindingKind::to_string).collect(),
    }
}
