//! Problems: the findings of one rule, name and severity in one project, worked on as one.
//!
//! A problem's state and counts are read from its findings, so they cannot disagree with them, and
//! a member gets those of their own findings. Whoever changes findings holds their cursor's lock.

mod actions;
mod api;
mod group;
mod history;
mod list;
mod pages;
pub mod tables;

use hooktrail_core::words;

pub use actions::{Action, Order, triage};
pub(super) use actions::{Triaging, acknowledge_finding, checked_text, find_analyst};
pub(super) use group::group_new;
pub use group::group_stored;
pub(super) use history::Event;
pub(super) use list::ProblemItem;

use crate::sql;
use crate::store::Db;
use crate::web::Routes;

words! {
    /// What a person judged a problem to be.
    pub enum Resolution {
        TruePositive = "true-positive",
        FalsePositive = "false-positive",
    }
}

/// How many of a rule's problems were last resolved as true, and as false.
#[derive(Clone, Copy, Debug, Default, sqlx::FromRow)]
pub struct Verdicts {
    pub true_positives: i64,
    pub false_positives: i64,
}

/// A problem that a later occurrence has reopened keeps its verdict. One that was undone has none.
pub async fn count_verdicts(db: &mut Db, rule: &str) -> sqlx::Result<Verdicts> {
    db.one(sql!(
        "SELECT COUNT(*) FILTER (WHERE e.event = ?) AS true_positives,
                COUNT(*) FILTER (WHERE e.event = ?) AS false_positives
         FROM problems pr JOIN problem_history e ON e.id = pr.resolution_id WHERE pr.rule = ?",
        Resolution::TruePositive.as_str(),
        Resolution::FalsePositive.as_str(),
        rule,
    ))
    .await
}

pub(super) fn routes() -> Routes {
    pages::routes().merge(api::routes(), |site| site)
}
