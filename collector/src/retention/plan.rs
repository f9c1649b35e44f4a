//! Decides what goes from some records. It only reads.
//!
//! The facts of one call or firing go together, once all of them are due, so that no half of a
//! call is left to tell a different story. Content goes record by record.

use std::collections::BTreeMap;
use std::slice::from_ref;

use hooktrail_core::words;

use super::Policy;
use super::holds::{self, Hold};
use crate::base::Error;
use crate::base::clock::DAY_US;
use crate::base::ids::SessionId;
use crate::identity::{ASSIGNED, ENROLLED, MERGED};
use crate::log::Kind;
use crate::proof::Action;
use crate::proof::links::Batch;
use crate::query::filter::Target;
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::{GroupKey, SUBJECT_OF_RECORD};
use crate::worker::{Reading, set_aside};

/// The most records that one plan starts from.
pub(super) const WINDOW_RECORDS: usize = 2_000;
/// No real calls have this many records between them. Past it, each record is judged alone.
const MAX_MEMBERS: usize = 20 * WINDOW_RECORDS;
/// Rather more than a record's facts and its share of the views and indexes take up.
const FACTS_BYTES: i64 = 800;
/// A record that a follower has passed over outlives its rule by this, so that it can still be read.
const SET_ASIDE_GRACE_US: i64 = 30 * DAY_US;

words! {
    pub enum Cause {
        Rules = "rules",
        Size = "size",
        Erasure = "erasure",
    }
}

pub(super) struct Planner<'a> {
    pub cause: Cause,
    pub policy: &'a Policy,
    pub holds: &'a [Hold],
    pub time: Reading,
    /// Nothing after it may go, or totals, findings or alerts would miss it.
    pub horizon: i64,
}

#[derive(Default)]
pub(super) struct Plan {
    pub units: Vec<Unit>,
    /// Records that would have lost something but for a hold.
    pub held: u64,
    /// The last record looked at, if there may be more that meet the condition.
    pub stopped_at: Option<i64>,
}

/// What goes from one call or firing, or from one record that belongs to none.
#[derive(Debug, Default)]
pub(super) struct Unit {
    /// The record that it was found by.
    pub first: i64,
    pub rule: Option<usize>,
    pub contents: Vec<i64>,
    pub records: Vec<i64>,
    /// The records that the decision rests on.
    pub members: Vec<i64>,
    pub bytes: i64,
}

#[derive(Clone, Copy, PartialEq)]
enum Due {
    Nothing,
    Content,
    Record,
}

#[derive(Clone, sqlx::FromRow)]
struct Candidate {
    id: i64,
    session_id: Option<SessionId>,
    subject: Option<i64>,
    kind: String,
    event: Option<String>,
    received_us: i64,
    rule: i64,
    held: bool,
    set_aside: bool,
    content_bytes: Option<i64>,
}

impl Candidate {
    fn key(&self) -> Option<GroupKey> {
        self.session_id.zip(self.subject)
    }

    fn is_audit(&self) -> bool {
        self.kind == Kind::Audit.as_str()
    }

    fn bytes(&self) -> i64 {
        self.content_bytes.unwrap_or(0) + FACTS_BYTES
    }
}

impl Planner<'_> {
    /// For the first records `r` that meet `condition`, until about `budget` bytes would go.
    pub async fn plan(&self, db: &mut Db, condition: Sql, budget: i64) -> Result<Plan, Error> {
        let candidates = self.look(db, condition, WINDOW_RECORDS).await?;
        let stopped_at = candidates.get(WINDOW_RECORDS - 1).map(|last| last.id);
        let mut plan = Plan { stopped_at, ..Plan::default() };
        let (mut due, mut bytes) = (Vec::new(), 0);
        for record in candidates.into_iter().filter(|record| self.due(record) != Due::Nothing) {
            if bytes >= budget {
                plan.stopped_at = Some(record.id - 1);
                break;
            } else if record.held {
                plan.held += 1;
            } else {
                bytes += record.bytes();
                due.push(record);
            }
        }
        let groups = self.groups(db, &due).await?;
        let mut found: BTreeMap<GroupKey, Vec<Candidate>> = BTreeMap::new();
        for record in due {
            match record.key().filter(|key| groups.contains_key(key)) {
                Some(key) => found.entry(key).or_default().push(record),
                None => plan.units.push(self.unit(from_ref(&record), from_ref(&record))),
            }
        }
        plan.units.extend(found.iter().map(|(key, found)| self.unit(found, &groups[key])));
        plan.units.retain(|unit| unit.bytes > 0);
        plan.units.sort_by_key(|unit| unit.first);
        Ok(plan)
    }

    fn unit(&self, found: &[Candidate], group: &[Candidate]) -> Unit {
        let mut unit = Unit {
            first: found[0].id,
            rule: (!found[0].is_audit()).then_some(found[0].rule as usize),
            members: group.iter().map(|record| record.id).collect(),
            ..Unit::default()
        };
        if group.iter().all(|record| self.due(record) == Due::Record && !record.held) {
            unit.records = unit.members.clone();
            unit.bytes = group.iter().map(Candidate::bytes).sum();
        } else {
            for record in found.iter().filter(|record| record.content_bytes.is_some()) {
                unit.contents.push(record.id);
                unit.bytes += record.content_bytes.unwrap_or(0).max(1);
            }
        }
        unit
    }

    fn due(&self, record: &Candidate) -> Due {
        let event = record.event.as_deref().filter(|_| record.is_audit()).unwrap_or_default();
        if record.id > self.horizon || event.parse::<Action>().is_ok() {
            return Due::Nothing;
        }
        let grace_us = if record.set_aside { SET_ASIDE_GRACE_US } else { 0 };
        let age_us = self.time.now_us().saturating_sub(record.received_us).saturating_sub(grace_us);
        let rule = &self.policy.rules[record.rule as usize];
        match (self.cause, record.is_audit()) {
            (Cause::Erasure, _) => Due::Content,
            // `verify` needs these for as long as their devices and people exist.
            (_, true) if [ENROLLED, ASSIGNED, MERGED].contains(&event) => Due::Nothing,
            (Cause::Rules, true) if self.policy.audit.is_over(age_us) => Due::Record,
            (_, true) => Due::Nothing,
            (Cause::Size, _) => Due::Record,
            _ if rule.facts.is_over(age_us) => Due::Record,
            _ if rule.content.is_over(age_us) && record.content_bytes.is_some() => Due::Content,
            _ => Due::Nothing,
        }
    }

    /// All the records of these records' calls and firings.
    async fn groups(
        &self,
        db: &mut Db,
        of: &[Candidate],
    ) -> Result<BTreeMap<GroupKey, Vec<Candidate>>, Error> {
        let mut groups: BTreeMap<_, _> =
            of.iter().filter_map(|record| Some((record.key()?, Vec::new()))).collect();
        let in_groups = |table: &'static str, id: &'static str| {
            sql!(
                "SELECT ? FROM ? CROSS JOIN ? WHERE session_id = wanted.a AND subject = wanted.b",
                sql!(id),
                Sql::pairs(groups.keys().copied()),
                sql!(table),
            )
        };
        let (named, linked) = (in_groups("records", "id"), in_groups("links", "record_id"));
        let query = sql!("? UNION ALL ? LIMIT ?", named, linked, MAX_MEMBERS as i64);
        let ids: Vec<(i64,)> = db.all(query).await?;
        if ids.len() == MAX_MEMBERS {
            return Ok(BTreeMap::new());
        }
        let condition = sql!("r.id ?", Sql::in_ints(ids.into_iter().map(|(id,)| id)));
        for member in self.look(db, condition, MAX_MEMBERS).await? {
            let group = member.key().and_then(|key| groups.get_mut(&key));
            group.into_iter().for_each(|group| group.push(member.clone()));
        }
        Ok(groups)
    }

    async fn look(
        &self,
        db: &mut Db,
        condition: Sql,
        limit: usize,
    ) -> Result<Vec<Candidate>, Error> {
        let mut cases = Vec::new();
        for (rule, index) in self.policy.rules.iter().zip(0_i64..) {
            let matches = rule.filter.condition(Target::Records, self.time.now_us());
            let matches = matches.map_err(|error| Error::Refused(error.to_string()))?;
            cases.push(sql!("WHEN ? THEN ?", matches, index));
        }

        // A time of receipt in the future is a wrong clock's. The next mark tells the real age.
        let marked_us = sql!(
            "CASE WHEN b.received_us > ? THEN (SELECT time_us FROM receipt_marks
                                               WHERE position >= r.id ORDER BY position LIMIT 1) END",
            self.time.clock_us,
        );
        let query = sql!(
            "SELECT r.id, r.session_id, r.kind, r.event, CASE ? END AS rule,
                    ? AS held, ? IS NOT NULL AS set_aside,
                    COALESCE(?, b.received_us, 0) AS received_us,
                    ? AS subject,
                    (SELECT CAST(LENGTH(body) AS BIGINT) FROM contents WHERE record_id = r.id)
                      AS content_bytes
             FROM (SELECT * FROM records r WHERE ? ORDER BY r.id LIMIT ?) r
               LEFT JOIN sessions s ON s.id = r.session_id
               LEFT JOIN batches b ON b.first_record = ?
             ORDER BY r.id",
            Sql::join(cases, " "),
            holds::condition(self.holds),
            set_aside::followers_of_record(),
            marked_us,
            sql!(SUBJECT_OF_RECORD),
            condition,
            limit as i64,
            Batch::of_record(),
        );
        Ok(db.all(query).await?)
    }
}
