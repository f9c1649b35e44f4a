//! Exceptions that analysts make: for a time, what they cover is listed, is not open, and raises no
//! alert. Those in the config are another thing: what they cover is not found at all.

mod api;
mod list;
mod pages;
pub mod tables;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

pub(super) use list::ExceptionItem;

use super::problems::{Event, ProblemItem, Triaging, checked_text, find_analyst};
use crate::base::clock::{self, DAY_US};
use crate::base::values::Span;
use crate::base::{Error, text};
use crate::identity::{Caller, Scope};
use crate::log::AuditAction;
use crate::query::filter::{Filter, FilterError, Target};
use crate::sql;
use crate::store::{Db, Sql, Store};
use crate::triage::context::Context;
use crate::triage::{Severity, State};
use crate::web::{Routes, audit};

const USUAL_LENGTH: Span = Span::seconds(30 * 86_400);
const LONGEST_US: i64 = 366 * DAY_US;
const MAX_IN_FORCE: usize = 1_000;

/// Makes an exception from a problem.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ExceptionOrder")]
struct Order {
    problem_id: i64,
    /// It covers the rule's other problems too, unless they are graver.
    #[serde(default)]
    whole_rule: bool,
    /// Narrows it to the findings whose record matches.
    #[serde(default)]
    filter: String,
    reason: String,
    /// An analyst or admin. Whoever asks, by default.
    owner: Option<String>,
    /// Up to a year, and 30 days by default.
    #[serde(rename = "for")]
    #[schemars(with = "Option<String>")]
    length: Option<Span>,
}

/// What an exception covers.
#[derive(sqlx::FromRow)]
struct Reach {
    id: i64,
    rule: String,
    #[sqlx(try_from = "String")]
    severity: Severity,
    fingerprint: Option<String>,
    filter: String,
}

/// Those in force.
pub(super) struct Exceptions(Vec<Reach>);

pub(super) fn routes() -> Routes {
    pages::routes().merge(api::routes(), |site| site)
}

/// Also closes what it covers of the findings that are there already. Returns its id.
async fn add(store: &Store, caller: &Caller, order: Order) -> Result<i64, Error> {
    let reason = checked_text("reason", &order.reason)?;
    let length_us = order.length.unwrap_or(USUAL_LENGTH).as_us();
    if !(1..=LONGEST_US).contains(&length_us) {
        return Err(Error::refused("for: an exception lasts for some time, and at most a year"));
    }
    let refused = |mistake: FilterError| Error::Refused(format!("filter: {mistake}"));
    let filter: Filter = order.filter.parse().map_err(refused)?;
    let matching = matching(&filter).map_err(refused)?;
    let masked_filter = audit::mask_filter(store, &filter).await?;
    let problem =
        ProblemItem::find(&mut store.read().await?, Scope::Everyone, order.problem_id).await?;

    let mut triaging = Triaging::begin(store, caller).await?;
    if Exceptions::in_force(&mut triaging.db).await?.0.len() >= MAX_IN_FORCE {
        return Err(Error::Conflict(format!("{MAX_IN_FORCE} exceptions are in force; end some")));
    }
    let owner = text::filled(order.owner.as_deref()).unwrap_or(&caller.name);
    let exception = tables::NewException {
        problem: &problem,
        whole_rule: order.whole_rule,
        filter: &filter,
        reason: &reason,
        owner_id: find_analyst(&mut triaging.db, caller, owner).await?,
        expires_us: clock::now_us() + length_us,
    };
    let id = tables::add(&mut triaging.db, &exception).await?;

    let details = json!({
        "id": id, "problem_id": problem.id, "rule": problem.rule, "whole_rule": order.whole_rule,
        "filter": masked_filter, "reason": reason, "owner_token_id": exception.owner_id,
        "until": clock::rfc3339(exception.expires_us),
    });
    triaging.audit(AuditAction::ExceptionAdded, details).await?;
    close_covered(&mut triaging, id, matching).await?;
    triaging.db.commit().await?;
    Ok(id)
}

async fn close_covered(triaging: &mut Triaging<'_>, id: i64, matching: Sql) -> sqlx::Result<()> {
    let reach: Reach = triaging.db.one(sql!("SELECT * FROM exceptions WHERE id = ?", id)).await?;
    let problems = "SELECT id, fingerprint, severity FROM problems WHERE rule = ? ORDER BY id";
    let problems: Vec<Candidate> = triaging.db.all(sql!(problems, &reach.rule)).await?;

    for problem in problems {
        if !reach.takes_in(&problem.fingerprint, &reach.rule, problem.severity) {
            continue;
        }
        let (open, acknowledged) = (State::Open.as_str(), State::Acknowledged.as_str());
        let covered = sql!("x.state IN (?, ?) AND ?", open, acknowledged, matching.clone());
        let covered = triaging.findings(problem.id, covered).await?;
        triaging.change(problem.id, Event::Excepted, &covered).await?;
        tables::count_covered(&mut triaging.db, id, covered.len()).await?;
    }
    Ok(())
}

#[derive(sqlx::FromRow)]
struct Candidate {
    id: i64,
    fingerprint: String,
    #[sqlx(try_from = "String")]
    severity: Severity,
}

/// What it has covered keeps its state.
async fn end(store: &Store, caller: &Caller, id: i64) -> Result<(), Error> {
    let mut triaging = Triaging::begin(store, caller).await?;
    let known = sql!("SELECT EXISTS (SELECT 1 FROM exceptions WHERE id = ?)", id);
    if !triaging.db.value::<bool>(known).await? {
        return Err(Error::not_found());
    }

    if tables::end(&mut triaging.db, id).await? {
        triaging.audit(AuditAction::ExceptionEnded, json!({"id": id})).await?;
    }
    Ok(triaging.db.commit().await?)
}

/// The condition on a finding `x`.
fn matching(filter: &Filter) -> Result<Sql, FilterError> {
    if filter.is_empty() {
        return Ok(sql!("TRUE"));
    }
    Ok(Context::record_meets(filter.condition(Target::Records, clock::now_us())?))
}

impl Reach {
    fn takes_in(&self, fingerprint: &str, rule: &str, severity: Severity) -> bool {
        self.rule == rule
            && severity <= self.severity
            && self.fingerprint.as_ref().is_none_or(|own| own == fingerprint)
    }
}

impl Exceptions {
    pub async fn in_force(db: &mut Db) -> sqlx::Result<Self> {
        let query = "SELECT id, rule, severity, fingerprint, filter FROM exceptions
                     WHERE expires_us > ? ORDER BY id";
        db.all(sql!(query, clock::now_us())).await.map(Self)
    }

    /// Which of these new findings of one problem are covered. Each counts for one exception.
    pub async fn cover(
        &self,
        db: &mut Db,
        fingerprint: &str,
        rule: &str,
        severity: Severity,
        mut ids: Vec<i64>,
    ) -> sqlx::Result<Vec<i64>> {
        let mut covered = Vec::new();
        for reach in self.0.iter().filter(|reach| reach.takes_in(fingerprint, rule, severity)) {
            // A filter that can no longer be read hides nothing.
            let Ok(matching) = reach.filter.parse().and_then(|filter| matching(&filter)) else {
                continue;
            };
            let candidates = Sql::in_ints(ids.clone());
            let query =
                sql!("SELECT x.id FROM findings x WHERE x.id ? AND ?", candidates, matching);
            let matched: Vec<i64> = db.column(query).await?;

            tables::count_covered(db, reach.id, matched.len()).await?;
            ids.retain(|id| !matched.contains(id));
            covered.extend(matched);
        }
        Ok(covered)
    }
}
