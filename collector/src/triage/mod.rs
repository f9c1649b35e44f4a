//! What alerts and findings share: severities, their lists, and acknowledging and muting, both of
//! which are audited.

mod api;
pub mod context;
mod mutes;
mod pages;
pub mod tables;

use futures_util::future::BoxFuture;
use hooktrail_core::words;

pub(crate) use api::read_json;
pub use hooktrail_detection::Severity;
pub(crate) use mutes::{Mutes, person};

use crate::base::Error;
use crate::identity::Caller;
use crate::query::filter::{Field, ListField, Values};
use crate::store::Store;
use crate::web::list::Facet;
use crate::web::{Routes, Site};

/// The fields and facets of both lists, whose rows are `x`.
pub const STATE: ListField = ListField::new("state", Values::Words(State::WORDS, "x.state"))
    .also_parameter("Only items in this state.");
pub const SEVERITY: ListField =
    ListField::new("severity", Values::Scale(Severity::WORDS, "x.severity"))
        .also_parameter("The least severity.");
pub const BY_STATE: Facet = Facet::new("State", Field::Own(&STATE));
pub const BY_SEVERITY: Facet = Facet::new("Severity", Field::Own(&SEVERITY));

words! {
    pub enum State {
        Open = "open",
        Acknowledged = "acknowledged",
        Muted = "muted",
        /// Only a finding has this state, or the next.
        Resolved = "resolved",
        Excepted = "excepted",
    }
}

words! {
    /// The two lists that people work through. The words are also the tables' names.
    pub enum Queue {
        Alerts = "alerts",
        Findings = "findings",
    }
}

impl Queue {
    pub fn path(self) -> &'static str {
        self.pick("/alerts", "/findings")
    }

    fn pick<T>(self, alerts: T, findings: T) -> T {
        if self == Self::Alerts { alerts } else { findings }
    }
}

/// What the routes of one list need.
#[derive(Clone)]
pub struct Triage {
    pub site: Site,
    /// What can be muted: the rules of alerts, or the kinds of finding.
    pub names: Vec<String>,
}

/// Acknowledges the item with this id. It comes from the module that owns the list's table.
pub type Acknowledge = for<'a> fn(&'a Store, &'a Caller, i64) -> BoxFuture<'a, Result<(), Error>>;

pub(crate) fn routes(list: Queue, acknowledge: Acknowledge) -> Routes<Triage> {
    pages::routes(list, acknowledge).merge(api::routes(list, acknowledge), |triage| triage)
}
