//! The second look, when hits fall due. The database is asked about many of them at once.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::notice::{BLOCKED_CALL, blocked_prompt};
use super::{Hit, Occurrence, silent, work};
use crate::alerts::{On, Rule};
use crate::base::clock::MINUTE_US;
use crate::log::Entry;
use crate::query::filter::Target;
use crate::sql;
use crate::store::{Db, Sql};
use crate::triage::context::Context;
use crate::views::turns::{self, AfterStop, Course};
use crate::views::{Centre, Reach, Window, waits};

/// A wait needs its earlier announcements, and whether the session makes any.
const AROUND_WAIT: Reach = Reach { behind: 300, ends_at_prompt: false };
/// A Stop, which is far more common, needs only the end of its turn.
const AROUND_STOP: Reach = Reach { behind: 30, ends_at_prompt: true };
const LONGEST_CALL_US: i64 = 60 * MINUTE_US;
const PENDING: &str = "c.outcome || '' = 'pending'";

pub(in crate::alerts) enum Confirmation {
    Holds(Box<(Occurrence, Context)>),
    Undecided,
    Gone,
}

/// A hit that its session's course bears out, and that has yet to meet the rule's condition.
struct Candidate {
    /// Among the hits.
    place: usize,
    item: Option<i64>,
    occurrence: Occurrence,
}

enum Look {
    Stands(Box<Occurrence>),
    Undecided,
    Gone,
}

/// One answer for each hit. Events later than `now_us` are ignored, so that stored history can be
/// judged as it stood.
pub(in crate::alerts) async fn confirm(
    db: &mut Db,
    rule: &Rule,
    hits: &[&Hit],
    now_us: i64,
) -> anyhow::Result<Vec<Confirmation>> {
    let mut answers = Vec::from_iter(hits.iter().map(|_| Confirmation::Gone));
    let imported = imported_records(db, hits).await?;

    // Those that are about a run, and those that have a session, have conditions of their own.
    let mut groups: BTreeMap<(bool, bool), Vec<Candidate>> = BTreeMap::new();
    for (place, Hit { item, occurrence, .. }) in hits.iter().enumerate() {
        // History is news to nobody.
        let is_imported = occurrence.record_id.is_some_and(|id| imported.contains(&id));
        if is_imported || rule.is_stale(occurrence.time_us, now_us) {
            continue;
        }
        match look_at_session(db, rule, occurrence.clone(), now_us).await? {
            Look::Stands(occurrence) => {
                let group = groups.entry((item.is_some(), occurrence.session_id.is_some()));
                group.or_default().push(Candidate { place, item: *item, occurrence: *occurrence });
            }
            Look::Undecided => answers[place] = Confirmation::Undecided,
            Look::Gone => {}
        }
    }

    for ((is_run, has_session), mut candidates) in groups {
        if rule.on == On::Finding {
            let all = candidates.iter_mut().map(|candidate| &mut candidate.occurrence);
            Occurrence::recall_findings(db, all.collect()).await?;
        }

        // A finding is noticed once, as its call starts, and the filter may ask how that ended.
        // This is asked first, or a call that ends between the two looks would fail both.
        let mut pending = HashMap::new();
        if rule.on == On::Finding && rule.filter.check_unchanging().is_err() {
            pending = contexts(db, &candidates, row_of(Target::Calls, sql!(PENDING))).await?;
        }
        let condition = condition(rule, is_run, has_session, now_us)?;
        let mut met = contexts(db, &candidates, condition).await?;

        for Candidate { place, occurrence, .. } in candidates {
            if let Some(context) = met.remove(&place) {
                answers[place] = Confirmation::Holds(Box::new((occurrence, context)));
            } else if pending.contains_key(&place) && now_us - occurrence.time_us < LONGEST_CALL_US
            {
                answers[place] = Confirmation::Undecided;
            }
        }
    }
    Ok(answers)
}

async fn imported_records(db: &mut Db, hits: &[&Hit]) -> sqlx::Result<HashSet<i64>> {
    let ids = Sql::in_ints(hits.iter().filter_map(|hit| hit.occurrence.record_id));
    let records = Entry::select(db, sql!("records r WHERE r.id ?", ids)).await?;
    Ok(records.iter().filter(|record| record.facts.imported).map(|record| record.id).collect())
}

/// Whether a wait or a turn's end is still that, by the records around it.
async fn look_at_session(
    db: &mut Db,
    rule: &Rule,
    mut occurrence: Occurrence,
    now_us: i64,
) -> sqlx::Result<Look> {
    let reach = match rule.on {
        On::Waiting => AROUND_WAIT,
        On::Finished | On::Failed => AROUND_STOP,
        _ => return Ok(Look::Stands(occurrence.into())),
    };
    let Some((session_id, record_id)) = occurrence.session_id.zip(occurrence.record_id) else {
        return Ok(Look::Gone);
    };
    let centre = Centre { session_id, record_id, time_us: occurrence.time_us };
    let window = Window::around(db, centre, reach, now_us).await?;

    if rule.on == On::Waiting {
        let Some(wait) = waits::still_open(&window, record_id, now_us) else {
            return Ok(Look::Gone);
        };
        occurrence.cause = wait.cause().to_owned();
        if let Some(call) = wait.call {
            (occurrence.record_id, occurrence.subject) = (Some(call.id), call.subject);
        }
        return Ok(Look::Stands(occurrence.into()));
    }

    // An HTTP hook's copy of an event is not among them.
    let Some(end) = window.events().find(|event| event.id == record_id) else {
        return Ok(Look::Gone);
    };
    if rule.after.is_some() && turns::is_prompted_after(&window, record_id) {
        return Ok(Look::Gone);
    }
    if rule.on == On::Failed {
        return Ok(Look::Stands(occurrence.into()));
    }

    match turns::after_stop(&window, record_id, now_us) {
        AfterStop::GoesOn => return Ok(Look::Gone),
        AfterStop::Undecided => return Ok(Look::Undecided),
        AfterStop::Ended => {}
    }
    let course = Course::up_to(db, end).await?;
    let turn_us = course.length_us();
    let length_us = if rule.is_default {
        Some(work::without_rest_us(db, end, turn_us).await?)
    } else {
        turn_us
    };
    let is_short =
        length_us.zip(rule.min_turn).is_some_and(|(length_us, min)| length_us < min.as_us());
    if is_short || course.awaits_tasks(&window) {
        return Ok(Look::Gone);
    }

    // Without a prompt the length is only a lower bound, which a message does not give.
    let amount = turn_us.and(length_us);
    Ok(Look::Stands(Occurrence { cause: "stop".to_owned(), amount, ..occurrence }.into()))
}

/// What a candidate `x` must still meet.
fn condition(rule: &Rule, is_run: bool, has_session: bool, now_us: i64) -> anyhow::Result<Sql> {
    let still = |target, condition: Sql| -> anyhow::Result<Sql> {
        let matching = rule.filter.condition(target, now_us)?;
        Ok(row_of(target, sql!("? AND ?", condition, matching)))
    };
    Ok(match rule.on {
        On::Blocked if is_run => still(Target::Runs, blocked_prompt())?,
        On::Blocked => still(Target::Calls, sql!(BLOCKED_CALL))?,
        On::HookFailure => still(Target::Runs, sql!("h.failed_open"))?,
        On::Match => still(rule.target(), sql!("TRUE"))?,
        On::Silent if has_session => {
            sql!("? AND ?", silent::hooks_have_stopped(), Context::matches(&rule.filter, now_us)?)
        }
        On::Waiting | On::Finished | On::Failed | On::Finding | On::Silent => {
            Context::matches(&rule.filter, now_us)?
        }
    })
}

/// Whether the candidate's row, as it now stands, meets the condition.
fn row_of(target: Target, condition: Sql) -> Sql {
    let identity = match target {
        Target::Calls => "c.session_id = x.session_id AND c.subject = x.subject",
        Target::Runs => {
            "h.session_id = x.session_id
             AND h.subject IN (x.subject, (SELECT subject FROM hook_runs WHERE id = x.item))
             AND (h.id = x.item OR h.subject = x.subject AND (x.name IS NULL OR h.hook = x.name))"
        }
        _ => "r.id = x.record_id",
    };
    sql!("EXISTS (SELECT 1 FROM ? WHERE ? AND ?)", target.tables(), sql!(identity), condition)
}

#[derive(sqlx::FromRow)]
struct PlacedContext {
    place: i64,
    #[sqlx(flatten)]
    context: Context,
}

/// Of the candidates that meet a condition on `x`, by their places.
async fn contexts(
    db: &mut Db,
    candidates: &[Candidate],
    condition: Sql,
) -> sqlx::Result<HashMap<usize, Context>> {
    let row = |Candidate { place, item, occurrence }: &Candidate| {
        let Occurrence { record_id, session_id, subject, device_id, name, .. } = occurrence.clone();
        let place = *place as i64;
        sql!("(?, ?, ?, ?, ?, ?, ?)", place, *item, record_id, session_id, subject, device_id, name)
    };
    let table = sql!(
        "(SELECT column1 AS place, column2 AS item, column3 AS record_id, column4 AS session_id,
                 column5 AS subject, column6 AS device_id, column7 AS name
          FROM (VALUES ?) AS candidates)",
        Sql::join(candidates.iter().map(row), ", "),
    );

    let query = sql!("? WHERE ?", Context::select("x.place", table), condition);
    let rows: Vec<PlacedContext> = db.all(query).await?;
    Ok(rows.into_iter().map(|row| (row.place as usize, row.context)).collect())
}
