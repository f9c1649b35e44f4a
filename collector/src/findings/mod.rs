//! Findings: what a security team would want to look at, picked out of the log as it grows.
//!
//! A finding is a sign and a place in the log. It holds no text, and says whether its call ran by
//! asking the views. These are heuristics over what the agent said it would do: they catch
//! accidents and plain attempts, and a determined one can get round them.

mod catalogue;
mod follow;
mod list;
mod pages;
mod settings;
mod signs;
pub mod tables;

pub use catalogue::{FindingKind, Sign};
pub use follow::{Findings, start};
pub use list::count_open;
pub use settings::Settings;

use crate::triage::{self, Triage};
use crate::web::{Access, Routes, Site};

pub fn routes() -> Routes<Triage> {
    triage::routes(triage::Queue::Findings)
        .get("/findings", Access::READ, pages::list)
        .merge(Routes::default().list::<list::FindingItem>(Access::READ), |triage| &triage.site)
}

/// The state of the routes.
pub fn triage(site: &Site) -> Triage {
    Triage {
        site: site.clone(),
        set_state: tables::set_state,
        names: FindingKind::ALL.iter().map(FindingKind::to_string).collect(),
    }
}
