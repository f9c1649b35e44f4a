//! What alerts and findings share: severities, their lists, and acknowledging and muting, both of
//! which are audited.

mod api;
pub mod context;
mod mutes;
mod pages;
pub mod tables;

use hooktrail_core::words;
use serde_json::json;

pub use hooktrail_detection::Severity;
pub(crate) use mutes::{Mutes, person};

use crate::base::Error;
use crate::identity::Caller;
use crate::log::Audit;
use crate::query::filter::{Field, ListField, Values};
use crate::sql;
use crate::store::Sql;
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

    fn pick(self, alerts: &'static str, findings: &'static str) -> &'static str {
        if self == Self::Alerts { alerts } else { findings }
    }
}

/// What the routes of one list need.
#[derive(Clone)]
pub struct Triage {
    pub site: Site,
    /// What can be muted: the rules of alerts, or the kinds of finding.
    pub names: Vec<String>,
    /// The statement that sets an item's state, from the module that owns its table.
    pub set_state: fn(i64, State) -> Sql,
}

pub(crate) fn routes(list: Queue) -> Routes<Triage> {
    pages::routes(list).merge(api::routes(list), |triage| triage)
}

async fn acknowledge(triage: &Triage, caller: &Caller, list: Queue, id: &str) -> Result<(), Error> {
    let id: i64 = id.parse().map_err(|_| Error::not_found())?;
    let table = sql!(list.as_str());
    let mut db = triage.site.store.write().await?;
    let query = sql!("SELECT state FROM ? WHERE id = ?", table, id);
    let (state,): (String,) = db.optional(query).await?.ok_or_else(Error::not_found)?;
    if state != State::Acknowledged.as_str() {
        db.run((triage.set_state)(id, State::Acknowledged)).await?;
        let action = list.pick("alert.acknowledged", "finding.acknowledged");
        Audit { action, actor: &caller.name, details: json!({"id": id}) }.append(&mut db).await?;
    }
    Ok(db.commit().await?)
}
