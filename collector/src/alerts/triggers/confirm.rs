//! The second look, when a hit falls due.

use super::notice::{BLOCKED_CALL, blocked_prompt};
use super::{Hit, Occurrence, silent};
use crate::alerts::{On, Rule};
use crate::base::clock::MINUTE_US;
use crate::log::Entry;
use crate::query::filter::Target;
use crate::sql;
use crate::store::{Db, Sql};
use crate::triage::context::Context;
use crate::views::turns::{self, AfterStop, Course};
use crate::views::{Window, waits};

/// A perishable hit that is judged this much later than it should be came out of a backlog.
const STALE_US: i64 = 10 * MINUTE_US;
/// How many earlier records are read. A wait needs its earlier announcements, and whether the
/// session makes any; a Stop, which is far more common, only the end of its turn.
const BEFORE_WAIT: i64 = 300;
const BEFORE_STOP: i64 = 30;
const LONGEST_CALL_US: i64 = 60 * MINUTE_US;
const PENDING: &str = "c.outcome || '' = 'pending'";

pub(in crate::alerts) enum Confirmation {
    Holds(Box<(Occurrence, Context)>),
    Undecided,
    Gone,
}

/// Events later than `now_us` are ignored, so that stored history can be judged as it stood.
pub(in crate::alerts) async fn confirm(
    db: &mut Db,
    rule: &Rule,
    hit: &Hit,
    now_us: i64,
) -> anyhow::Result<Confirmation> {
    let mut occurrence = hit.occurrence.clone();
    if rule.on.is_perishable() && now_us - occurrence.time_us > rule.after_us() + STALE_US {
        return Ok(Confirmation::Gone);
    }
    if is_imported(db, occurrence.record_id).await? {
        return Ok(Confirmation::Gone);
    }
    let place = occurrence.session_id.zip(occurrence.record_id);
    let still = |target, condition: Sql| -> anyhow::Result<Sql> {
        let matching = rule.filter.condition(target, now_us)?;
        Ok(row_of(hit, target, sql!("? AND ?", condition, matching)))
    };
    let condition = match rule.on {
        On::Waiting => {
            let Some((session_id, record_id)) = place else { return Ok(Confirmation::Gone) };
            let window = Window::around(db, session_id, record_id, BEFORE_WAIT, now_us).await?;
            let Some(wait) = waits::still_open(&window, record_id, now_us) else {
                return Ok(Confirmation::Gone);
            };
            occurrence.cause = wait.cause().to_owned();
            if let Some(call) = wait.call {
                (occurrence.record_id, occurrence.subject) = (Some(call.id), call.subject);
            }
            Context::matches(&rule.filter, now_us)?
        }
        On::Finished => {
            let Some((session_id, record_id)) = place else { return Ok(Confirmation::Gone) };
            let window = Window::around(db, session_id, record_id, BEFORE_STOP, now_us).await?;
            match turns::after_stop(&window, record_id, now_us) {
                AfterStop::GoesOn => return Ok(Confirmation::Gone),
                AfterStop::Undecided => return Ok(Confirmation::Undecided),
                AfterStop::Ended => {}
            }

            let stop = window.events().find(|event| event.id == record_id);
            let Some(stop) = stop else { return Ok(Confirmation::Gone) };
            let course = Course::up_to(db, stop).await?;
            if course.awaits_tasks(&window) {
                return Ok(Confirmation::Gone);
            }

            let length_us = course.length_us();
            let short = length_us
                .zip(rule.min_turn)
                .is_some_and(|(length_us, min)| length_us < min.as_us());
            if short || turns::is_prompted_after(&window, record_id) && rule.after.is_some() {
                return Ok(Confirmation::Gone);
            }
            (occurrence.cause, occurrence.amount) = ("stop".to_owned(), length_us);
            Context::matches(&rule.filter, now_us)?
        }
        On::Failed => {
            let Some((session_id, record_id)) = place else { return Ok(Confirmation::Gone) };
            let window = Window::around(db, session_id, record_id, BEFORE_STOP, now_us).await?;
            let is_copy = window.events().all(|event| event.id != record_id);
            if is_copy || turns::is_prompted_after(&window, record_id) && rule.after.is_some() {
                return Ok(Confirmation::Gone);
            }
            Context::matches(&rule.filter, now_us)?
        }
        On::Blocked if hit.item.is_some() => still(Target::Runs, blocked_prompt())?,
        On::Blocked => still(Target::Calls, sql!(BLOCKED_CALL))?,
        On::HookFailure => still(Target::Runs, sql!("h.failed_open"))?,
        On::Match => still(rule.target(), sql!("TRUE"))?,
        On::Silent if occurrence.session_id.is_some() => {
            sql!("? AND ?", silent::hooks_have_stopped(), Context::matches(&rule.filter, now_us)?)
        }
        On::Finding | On::Silent => Context::matches(&rule.filter, now_us)?,
    };
    if rule.on == On::Finding {
        Occurrence::recall_findings(db, vec![&mut occurrence]).await?;
    }
    let context = occurrence.context(db, condition).await?;
    // A finding is noticed once, as its call starts, and the filter may ask how that ended.
    if context.is_none()
        && rule.on == On::Finding
        && rule.filter.check_unchanging().is_err()
        && now_us - occurrence.time_us < LONGEST_CALL_US
        && occurrence.context(db, row_of(hit, Target::Calls, sql!(PENDING))).await?.is_some()
    {
        return Ok(Confirmation::Undecided);
    }
    Ok(context
        .map_or(Confirmation::Gone, |context| Confirmation::Holds(Box::new((occurrence, context)))))
}

/// History is news to nobody.
async fn is_imported(db: &mut Db, record_id: Option<i64>) -> sqlx::Result<bool> {
    let Some(record_id) = record_id else { return Ok(false) };
    let records = Entry::select(db, sql!("records r WHERE r.id = ?", record_id)).await?;
    Ok(records.iter().any(|record| record.facts.imported))
}

/// Whether the hit's row, as it now stands, meets the condition.
fn row_of(hit: &Hit, target: Target, condition: Sql) -> Sql {
    let identity = match target {
        Target::Calls => sql!("c.session_id = x.session_id AND c.subject = x.subject"),
        Target::Runs => sql!(
            "h.id IN (SELECT ? UNION SELECT id FROM hook_runs WHERE session_id = x.session_id
                        AND subject = x.subject AND (x.name IS NULL OR hook = x.name))",
            hit.item,
        ),
        _ => sql!("r.id = x.record_id"),
    };
    sql!("EXISTS (SELECT 1 FROM ? WHERE ? AND ?)", target.tables(), identity, condition)
}
