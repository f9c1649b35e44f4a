//! Which of a rule's hits its mutes cover, and which of the alerts that wait to be sent.
//!
//! A rule on findings tells of many kinds. Whoever mutes it means those that it has been raising,
//! so another kind or a graver finding still comes through.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::history::Alert;
use super::triggers::Occurrence;
use super::{Rule, judge};
use crate::base::clock::{self, DAY_US};
use crate::base::ids::PersonId;
use crate::findings::FindingKind;
use crate::sql;
use crate::store::Db;
use crate::triage::{Mutes, Queue, Severity};

pub(super) struct Muting<'a> {
    rule: &'a Rule,
    mutes: Mutes,
    /// What the rule raised in the day before a mute, by when that was set.
    raised: HashMap<i64, Vec<Raised>>,
}

#[derive(sqlx::FromRow)]
struct Raised {
    #[sqlx(try_from = "String")]
    kind: FindingKind,
    #[sqlx(try_from = "String")]
    severity: Severity,
}

impl<'a> Muting<'a> {
    pub async fn of(db: &mut Db, rule: &'a Rule) -> sqlx::Result<Self> {
        Ok(Self { rule, mutes: Mutes::load(db, Queue::Alerts).await?, raised: HashMap::new() })
    }

    pub async fn covers(
        &mut self,
        db: &mut Db,
        occurrence: &Occurrence,
        person_id: Option<PersonId>,
    ) -> sqlx::Result<bool> {
        let name = &self.rule.name.0;
        let Some(finding) = &occurrence.finding else {
            let severity = judge::severity(self.rule, occurrence);
            return Ok(self.mutes.covering(name, person_id, severity).is_some());
        };
        let Some(mute) = self.mutes.covering(name, person_id, finding.severity) else {
            return Ok(false);
        };

        let raised = match self.raised.entry(mute.since_us) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(raised_before(db, name, mute.since_us).await?),
        };
        let has_ceiling = mute.severity.is_some();
        if raised.is_empty() {
            return Ok(has_ceiling || finding.severity < Severity::Critical);
        }
        Ok(raised.iter().any(|known| {
            known.kind == finding.kind && (has_ceiling || finding.severity <= known.severity)
        }))
    }
}

/// The ids of those that a mute now covers: one of their rule, or of their kind of finding.
pub(super) async fn muted_among(
    db: &mut Db,
    rules: &[Rule],
    alerts: &[Alert],
) -> sqlx::Result<Vec<i64>> {
    let of_findings = Mutes::load(db, Queue::Findings).await?;
    let mut muted = Vec::new();

    for rule in rules.iter().filter(|rule| alerts.iter().any(|alert| alert.rule == rule.name.0)) {
        let mut muting = Muting::of(db, rule).await?;
        for alert in alerts.iter().filter(|alert| alert.rule == rule.name.0) {
            let person_id = alert.context.person_id;
            let kind_is_muted = alert.occurrence.finding.as_ref().is_some_and(|finding| {
                of_findings.covering(finding.kind.as_str(), person_id, finding.severity).is_some()
            });
            if kind_is_muted || muting.covers(db, &alert.occurrence, person_id).await? {
                muted.push(alert.id);
            }
        }
    }
    Ok(muted)
}

/// When each mute in force was set. It changes whenever one is set.
pub(super) async fn times_set(db: &mut Db) -> sqlx::Result<Vec<i64>> {
    let query = "SELECT since_us FROM mutes WHERE until_us > ? ORDER BY since_us";
    db.column(sql!(query, clock::now_us())).await
}

async fn raised_before(db: &mut Db, rule: &str, time_us: i64) -> sqlx::Result<Vec<Raised>> {
    db.all(sql!(
        "SELECT DISTINCT x.kind, x.severity FROM alerts a CROSS JOIN findings x
         WHERE a.rule = ? AND a.raised_us BETWEEN ? AND ?
           AND x.record_id = a.record_id AND x.sign = a.cause",
        rule,
        time_us - DAY_US,
        time_us,
    ))
    .await
}
