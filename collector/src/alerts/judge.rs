//! From due timers to alerts: thresholds, cool-downs and mutes.

use sha2::{Digest, Sha256};

use super::follow::CURSOR;
use super::muting::Muting;
use super::rule::{Effect, GRACE_US, Grouping};
use super::tables::hits;
use super::triggers::{Confirmation, Hit, Occurrence, confirm};
use super::{On, Rule, tables};
use crate::base::clock;
use crate::sql;
use crate::store::{Db, Sql, Store};
use crate::triage::context::Context;
use crate::triage::{Severity, State};
use crate::worker::{Attempt, Follower, LogRange};

/// So many are judged in one transaction.
const AT_ONCE: usize = 100;
/// When the timers of a record that is set aside are due.
const NEVER_US: i64 = i64::MAX;
/// A timer about a device has no record, and counts as one before the first.
const RECORD: &str = "COALESCE(record_id, 0)";

#[derive(sqlx::FromRow)]
struct Due {
    id: i64,
    due_us: i64,
    #[sqlx(flatten)]
    hit: Hit,
}

/// Judges the due timers. Its ranges are those of the records that the timers are about.
pub struct Judge {
    store: Store,
    rules: Vec<Rule>,
}

#[derive(Default)]
pub struct Judged {
    /// More timers may be due.
    pub more: bool,
    /// How many alerts were raised, by the name of their rule.
    pub raised: Vec<(String, u64)>,
}

impl Judge {
    pub fn new(store: &Store, rules: &[Rule]) -> Self {
        let rules = rules.iter().filter(|rule| rule.enabled).cloned().collect();
        Self { store: store.clone(), rules }
    }

    pub(super) async fn due(&self) -> sqlx::Result<Option<LogRange>> {
        let query = sql!(
            "SELECT MIN(?), MAX(?) FROM alert_hits WHERE rule ? AND due_us <= ?",
            sql!(RECORD),
            sql!(RECORD),
            Sql::in_texts(self.rules.iter().map(|rule| &rule.name.0)),
            clock::now_us(),
        );
        let (first, last): (Option<i64>, Option<i64>) = self.store.read().await?.one(query).await?;
        Ok(first.zip(last).map(|(first, end)| LogRange { start: first - 1, end }))
    }
}

impl Follower for Judge {
    type Output = Judged;

    fn name(&self) -> String {
        "alert timers".to_owned()
    }

    async fn take_in(&self, attempt: &Attempt) -> anyhow::Result<Judged> {
        let mut judged = Judged::default();
        for rule in &self.rules {
            due_hits(&self.store, rule, attempt, &mut judged).await?;
        }

        if attempt.retry
            && let Some(db) = attempt.claim(&self.store, &CURSOR).await?
        {
            attempt.commit(db).await?;
        }
        Ok(judged)
    }

    async fn pass_over(&self, db: &mut Db, record_id: i64) -> sqlx::Result<bool> {
        CURSOR.lock(db).await?;
        let due = sql!("? = ? AND due_us <= ?", sql!(RECORD), record_id, clock::now_us());
        Ok(!hits::set_due(db, Some(NEVER_US), due).await?.is_empty())
    }
}

async fn due_hits(
    store: &Store,
    rule: &Rule,
    attempt: &Attempt,
    outcome: &mut Judged,
) -> anyhow::Result<()> {
    let now_us = clock::now_us();
    let mut db = store.read().await?;
    let is_due =
        if attempt.retry { sql!("due_us = ?", NEVER_US) } else { sql!("due_us <= ?", now_us) };
    let query = sql!(
        "SELECT * FROM alert_hits WHERE rule = ? AND ? AND ? ORDER BY due_us, id LIMIT ?",
        &rule.name.0,
        is_due,
        attempt.range.holds(RECORD),
        AT_ONCE as i64,
    );
    let due: Vec<Due> = db.all(query).await?;
    if due.is_empty() {
        return Ok(());
    }

    outcome.more |= due.len() == AT_ONCE;

    let all = Vec::from_iter(due.iter().map(|due| &due.hit));
    let confirmations = confirm(&mut db, rule, &all, now_us).await?;
    let mut muting = Muting::of(&mut db, rule).await?;
    let (mut holding, mut settled, mut undecided, mut gone) = (vec![], vec![], vec![], vec![]);
    for (due, confirmation) in due.iter().zip(confirmations) {
        let timer = (due.id, due.due_us);
        match confirmation {
            Confirmation::Holds(held) => {
                let muted = muting.covers(&mut db, &held.0, held.1.person_id).await?;
                holding.push((due.id, held, muted));
                settled.push(timer);
            }
            Confirmation::Undecided => undecided.push(timer),
            // The next sweep would only notice it again.
            Confirmation::Gone if due.hit.occurrence.record_id.is_none() => settled.push(timer),
            // Later evidence may make it true.
            Confirmation::Gone => gone.push(timer),
        }
    }
    drop(db);

    let mut db = store.write().await?;
    CURSOR.lock(&mut db).await?;
    hits::remove(&mut db, unchanged(gone)).await?;
    hits::set_due(&mut db, Some(now_us + GRACE_US / 2), unchanged(undecided)).await?;
    let settled = hits::set_due(&mut db, None, unchanged(settled)).await?;

    let mut count = 0;
    for (id, held, muted) in holding.iter().filter(|(id, ..)| settled.contains(id)) {
        count += u64::from(count_hit(&mut db, rule, *id, held, *muted).await?);
    }
    attempt.commit(db).await?;
    outcome.raised.push((rule.name.0.clone(), count));
    Ok(())
}

/// Those of these timers, each an id and when it was due, that no other collector has judged since.
fn unchanged(timers: Vec<(i64, i64)>) -> Sql {
    sql!(
        "id IN (SELECT h.id FROM ? CROSS JOIN alert_hits h WHERE h.id = wanted.a AND h.due_us = wanted.b)",
        Sql::pairs(timers),
    )
}

/// Tells whether it raised an alert.
async fn count_hit(
    db: &mut Db,
    rule: &Rule,
    hit_id: i64,
    (occurrence, context): &(Occurrence, Context),
    muted: bool,
) -> sqlx::Result<bool> {
    let (group, now_us) = (group_digest(rule, occurrence, context, muted), clock::now_us());
    // By the hits' own times, so that a week's backlog is not taken for a burst.
    let counting = sql!(
        "tally = ? AND time_us >= ? AND time_us <= ?",
        &group,
        occurrence.time_us - rule.window_us(),
        occurrence.time_us + rule.window_us(),
    );
    let times = match rule.threshold() {
        1 => Vec::new(),
        _ => db.all(sql!("SELECT time_us FROM alert_hits WHERE ?", counting.clone())).await?,
    };
    let hits = rule.densest(times.into_iter().map(|(time_us,)| time_us), occurrence.time_us);
    // An alert that a wrong clock dated in the future would keep its cool-down going until then.
    let latest = sql!(
        "SELECT id, raised_us FROM alerts WHERE tally = ? AND raised_us <= ?
         ORDER BY raised_us DESC LIMIT 1",
        &group,
        now_us + clock::MINUTE_US,
    );
    let latest: Option<(i64, i64)> =
        if rule.cooldown.is_some() { db.optional(latest).await? } else { None };
    let effect = rule.effect(hits, latest.map(|(_, raised_us)| now_us - raised_us));
    match effect {
        Effect::Counts => {
            hits::count_towards(db, Some(&group), sql!("id = ?", hit_id)).await?;
        }
        Effect::Repeats => hits::count_repeat(db, latest.map(|(id, _)| id)).await?,
        Effect::Raises => {
            if hits > 1 {
                hits::count_towards(db, None, counting).await?;
            }
            let state = if muted { State::Muted } else { State::Open };
            let alert_id = hits::raise(db, rule, occurrence, state, &group, hits).await?;
            if !muted {
                tables::enqueue(db, alert_id, &rule.channels).await?;
            }
        }
    }
    Ok(effect == Effect::Raises)
}

pub(super) fn severity(rule: &Rule, occurrence: &Occurrence) -> Severity {
    rule.severity.unwrap_or(match rule.on {
        On::Waiting | On::Finished => Severity::Low,
        On::HookFailure => Severity::High,
        On::Finding => {
            occurrence.finding.as_ref().map_or(Severity::Medium, |finding| finding.severity)
        }
        On::Failed | On::Blocked | On::Silent | On::Match => Severity::Medium,
    })
}

/// The same for all hits of one group, and of no use for telling whose they are. Muted hits are
/// counted apart, or their cool-down would outlast the mute. So is each severity, or a trifle's
/// cool-down would swallow what is grave.
pub(super) fn group_digest(
    rule: &Rule,
    occurrence: &Occurrence,
    context: &Context,
    muted: bool,
) -> String {
    let values = rule.group_by.iter().map(|grouping| match grouping {
        Grouping::User => context.person_id.map(|id| id.to_string()),
        Grouping::Session => context.session_key.map(|id| id.to_string()),
        Grouping::Host => context.host.clone(),
        Grouping::Project => context.project.clone(),
        Grouping::Agent => context.agent.clone(),
        Grouping::Tool => context.tool.clone(),
        Grouping::Hook => occurrence.name.clone().or(context.hook.clone()),
        Grouping::Cause => Some(occurrence.cause.clone()),
    });
    let group =
        serde_json::json!([rule.name.0, muted, severity(rule, occurrence), Vec::from_iter(values)]);
    hex::encode(&Sha256::digest(group.to_string())[..16])
}
