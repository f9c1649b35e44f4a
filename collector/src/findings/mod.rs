//! Findings: what a security team would want to look at, picked out of the log as it grows.
//!
//! A finding is a rule and a place in the log. It holds no text, and says whether its call ran by
//! asking the views. Rules read what the agent said it would do: they catch accidents and plain
//! attempts, and a determined one can get round them.

mod changes;
pub mod exceptions;
mod follow;
mod list;
mod pages;
pub mod problems;
mod raise;
pub mod rules;
mod settings;
pub mod tables;

pub use changes::FindingChange;
pub use follow::{Findings, start};
pub use hooktrail_detection::Kind as FindingKind;
pub use list::{FindingItem, count_open};
pub use problems::Resolution;
pub use rules::Brief;
pub use settings::Settings;

use crate::triage::{self, Acknowledge, Triage};
use crate::web::{Access, Routes, Site};

pub fn routes() -> Routes<Triage> {
    let acknowledge: Acknowledge =
        |store, caller, id| Box::pin(problems::acknowledge_finding(store, caller, id));

    triage::routes(triage::Queue::Findings, acknowledge)
        .merge(problems::routes(), |triage| &triage.site)
        .merge(exceptions::routes(), |triage| &triage.site)
        .get("/findings", Access::READ, pages::list)
        .merge(Routes::default().list::<list::FindingItem>(Access::READ), |triage| &triage.site)
}

/// The state of the routes.
pub fn triage(site: &Site) -> Triage {
    Triage {
        site: site.clone(),
        names: FindingKind::ALL.iter().map(FindingKind::to_string).collect(),
    }
}
