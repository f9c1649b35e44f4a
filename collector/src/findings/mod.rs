//! Findings: what a security team would want to look at, picked out of the log as it grows.
//!
//! A finding is a rule and a place in the log. It holds no text, and says whether its call ran by
//! asking the views. Rules read what the agent said it would do: they catch accidents and plain
//! attempts, and a determined one can get round them.

mod follow;
mod list;
mod pages;
mod raise;
pub mod rules;
mod settings;
pub mod tables;

pub use follow::{Findings, start};
pub use hooktrail_detection::Kind as FindingKind;
pub use list::count_open;
pub use rules::Brief;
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
