//! Which turn of a session a moment belongs to.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use hooktrail_core::dialects::Phase;

use super::entry::{Body, Entry};
use crate::base::clock::{self, SECOND_US};
use crate::base::ids::SessionId;
use crate::log;
use crate::query::filter::Target;
use crate::query::{Item, SessionItem};
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::turns::{self, AfterStop};
use crate::views::{Centre, Reach, Window};

/// The runs of other hooks on a stop are among so many records before it.
const AROUND_STOP: Reach = Reach { behind: 100, ends_at_prompt: true };

/// Hooks on one event start together, so another may start this much before ours.
const HEAD_START_US: i64 = SECOND_US;

#[derive(Default)]
pub(super) struct Turns {
    /// The times of each session's prompts around the window, in order.
    prompts: HashMap<SessionId, Vec<i64>>,
    /// The turns that end in the window.
    pub finished: Vec<Turn>,
}

pub(super) struct Turn {
    pub session: SessionItem,
    pub started_us: i64,
    pub ended_us: i64,
    /// The event that ended it.
    pub ending: Option<String>,
}

impl Turns {
    /// Turns finish only in the sessions that meet `wanted`.
    pub async fn read(
        db: &mut Db,
        window: RangeInclusive<i64>,
        entries: &[Entry],
        wanted: Sql,
    ) -> sqlx::Result<Self> {
        let ending_here = sql!(
            "SELECT s.id FROM ? WHERE ss.session_id IN
               (SELECT r.session_id FROM records r WHERE r.id BETWEEN ? AND ? AND ?) AND ?",
            Target::Sessions.tables(),
            *window.start(),
            *window.end(),
            turns::may_be_boundary(),
            wanted,
        );
        let ids: Vec<i64> = db.all(ending_here).await?.into_iter().map(|(id,)| id).collect();
        let sessions = SessionItem::load(db, &ids).await?;
        let sessions: HashMap<SessionId, _> =
            sessions.into_iter().map(|session| (session.id, session)).collect();
        let events = boundaries_around(db, &window, entries).await?;

        let mut found = Self::default();
        for of_session in events.chunk_by(|a, b| a.session_id == b.session_id) {
            for turn in turns::split(of_session) {
                let Some(id) = turn.prompt.session_id else { continue };
                let started_us = turn.prompt.time_us;
                found.prompts.entry(id).or_default().push(started_us);

                let Some((session, first_end)) = sessions.get(&id).zip(turn.end) else { continue };
                let is_here = |end: &log::Entry| window.contains(&end.id.max(turn.prompt.id));
                let end = true_end(db, of_session, first_end, is_here).await?;
                if let Some(end) = end.filter(|end| is_here(end)) {
                    found.finished.push(Turn {
                        session: session.clone(),
                        started_us,
                        ended_us: turns::ended_us(db, end).await?.max(started_us),
                        ending: end.facts.event.clone(),
                    });
                }
            }
        }
        Ok(found)
    }

    /// When the turn of one of the window's items began.
    pub fn start_of(&self, body: &Body) -> Option<i64> {
        let (session_key, time_us) = moment(body)?;
        let prompts = self.prompts.get(&session_key)?;
        prompts[..prompts.partition_point(|prompt_us| *prompt_us <= time_us)].last().copied()
    }
}

/// An item belongs to the latest turn that had begun in this session by this time.
fn moment(body: &Body) -> Option<(SessionId, i64)> {
    let time_us = match body {
        // A later change of state belongs to the turn of its finding.
        Body::Finding(entry) => entry.change.finding.time_us,
        Body::Run(run) if Phase::of(&run.event) == Phase::Prompt => body.time_us() + HEAD_START_US,
        _ => body.time_us(),
    };
    Some((body.origin()?.session_key?, time_us))
}

/// Each session's boundaries in order, from the prompt before the first thing that the window has of
/// it to the prompt after the last. So a turn costs no more in a long session than in a short one.
async fn boundaries_around(
    db: &mut Db,
    window: &RangeInclusive<i64>,
    entries: &[Entry],
) -> sqlx::Result<Vec<log::Entry>> {
    let moments = sql!(
        "SELECT a, b FROM ? UNION ALL
         SELECT r.session_id, r.time_us FROM records r WHERE r.id BETWEEN ? AND ? AND ?",
        Sql::pairs(entries.iter().filter_map(|entry| moment(&entry.body))),
        *window.start(),
        *window.end(),
        turns::may_be_boundary(),
    );
    let prompts = sql!(
        "SELECT p.time_us FROM records p WHERE p.session_id = a AND p.kind = 'event' AND p.event ?",
        log::in_phases(&[Phase::Prompt]),
    );
    let spans = sql!(
        "SELECT a,
           COALESCE((? AND p.time_us < first_us ORDER BY p.time_us DESC LIMIT 1), first_us) AS from_us,
           COALESCE((? AND p.time_us > last_us ORDER BY p.time_us LIMIT 1), ?) AS to_us
         FROM (SELECT a, MIN(b) AS first_us, MAX(b) AS last_us FROM (?) AS moments GROUP BY a) AS ends",
        prompts.clone(),
        prompts,
        i64::MAX,
        moments,
    );

    // `IS TRUE` keeps the planner from the index of subjects, which has all of a session's turns.
    let from = sql!(
        "(WITH spans AS MATERIALIZED (?) SELECT * FROM spans) AS spans CROSS JOIN records r
         WHERE r.session_id = a AND r.time_us BETWEEN from_us AND to_us AND (?) IS TRUE
         ORDER BY r.session_id, r.time_us, r.id",
        spans,
        turns::may_be_boundary(),
    );
    log::Entry::select(db, from).await
}

/// Passes over the stops from which a hook has sent the agent back. `events` are the session's
/// boundaries, in order. The answer is right only for an end that `is_here`, which saves queries.
async fn true_end<'a>(
    db: &mut Db,
    events: &'a [log::Entry],
    mut end: &'a log::Entry,
    is_here: impl Fn(&log::Entry) -> bool,
) -> sqlx::Result<Option<&'a log::Entry>> {
    while turns::is_stop(end) {
        let later = &events
            [events.partition_point(|event| (event.time_us, event.id) <= (end.time_us, end.id))..];
        let next = later
            .iter()
            .find(|event| event.facts.signal.is_some() && event.verified() == end.verified());

        let endings = [Phase::TurnEnd, Phase::TurnFailure, Phase::Interrupt];
        let ends_again = next.is_some_and(|next| endings.contains(&next.facts.phase()));
        let matters = is_here(end) || next.is_some_and(&is_here);
        if !(ends_again || matters && was_sent_back(db, end, next).await?) {
            break;
        }

        let Some(next) = next else { return Ok(None) };
        end = next;
    }
    Ok(Some(end))
}

/// It looks no further than the next boundary, so that a later window comes to the same answer.
async fn was_sent_back(
    db: &mut Db,
    stop: &log::Entry,
    next: Option<&log::Entry>,
) -> sqlx::Result<bool> {
    let Some(session_id) = stop.session_id else { return Ok(false) };
    let until_us = next.map_or(i64::MAX, |next| next.time_us - 1);
    let centre = Centre { session_id, record_id: stop.id, time_us: stop.time_us };
    let around = Window::around(db, centre, AROUND_STOP, until_us).await?;

    let is_trusted = around.events().any(|event| event.id == stop.id);
    Ok(is_trusted && turns::after_stop(&around, stop.id, clock::now_us()) == AfterStop::GoesOn)
}
