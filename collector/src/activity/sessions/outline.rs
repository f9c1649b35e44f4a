//! All that happened in a session, as times and ids without any text: small enough to be put in
//! order and added up whole, however many pages its story has.

use std::collections::HashMap;
use std::ops::Range;

use hooktrail_core::dialects::{Phase, ToolKind};

use crate::base::ids::SessionId;
use crate::log::{Entry, Signal, in_phases};
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::{self, Window, waits};

/// Of calls, of runs and of events, each.
pub const MAX_ROWS: usize = 50_000;

#[derive(sqlx::FromRow)]
pub struct CallTimes {
    pub id: i64,
    subject: i64,
    pub time_us: i64,
    pub ended_us: Option<i64>,
    pub duration_us: Option<i64>,
    pub subagent: Option<String>,
    /// Its time is a subagent's, whose own calls are counted.
    pub delegates: bool,
    pub blocked: bool,
}

#[derive(sqlx::FromRow)]
pub struct RunTimes {
    pub id: i64,
    pub time_us: i64,
    pub duration_us: Option<i64>,
    /// It blocked or failed, and no call's row would tell of that.
    pub notable: bool,
    pub blocks: bool,
}

/// Each list is in order of time.
pub struct Outline {
    pub calls: Vec<CallTimes>,
    pub runs: Vec<RunTimes>,
    /// Those about no tool call.
    pub events: Vec<Entry>,
    /// By the id of the event that asked. One that has no answer yet is left out.
    pub waits: HashMap<i64, Range<i64>>,
    pub is_cut: bool,
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Call(i64),
    Run(i64),
    Event(&'a Entry),
}

pub struct StoryRow<'a> {
    pub part: Part<'a>,
    pub subagent: Option<&'a str>,
    time_us: i64,
}

impl Outline {
    pub async fn load(db: &mut Db, session_id: SessionId) -> sqlx::Result<Self> {
        // The sum keeps the planner on the session's index, and off the one by time.
        let in_order = || sql!("ORDER BY time_us + 0, id LIMIT ?", MAX_ROWS as i64);
        let calls = sql!(
            "SELECT id, subject, time_us, ended_us, duration_us, subagent,
                    outcome = 'blocked' AS blocked, COALESCE(tool, '') ? AS delegates
             FROM tool_calls WHERE session_id = ? ?",
            Sql::in_texts(ToolKind::Delegate.names()),
            session_id,
            in_order(),
        );
        let runs = sql!(
            "SELECT id, time_us, duration_us, verdict = 'block' AS blocks,
               verdict IN ('block', 'error', 'timeout') AND NOT EXISTS (SELECT 1 FROM tool_calls c
                 WHERE c.session_id = h.session_id AND c.subject = h.subject) AS notable
             FROM hook_runs h WHERE session_id = ? ?",
            session_id,
            in_order(),
        );
        let events = sql!(
            "records r WHERE session_id = ? AND subject IS NULL AND kind = 'event'
               AND NOT (COALESCE(event, '') ?) ?",
            session_id,
            in_phases(&[Phase::BatchEnd]),
            in_order(),
        );

        let (calls, runs) = (db.all(calls).await?, db.all(runs).await?);
        let mut events = Entry::select(db, events).await?;
        let is_cut = [calls.len(), runs.len(), events.len()].contains(&MAX_ROWS);
        events.retain(|event| !views::is_paired(event));

        let mut outline = Self { calls, runs, events, waits: HashMap::new(), is_cut };
        if outline.events.iter().any(|event| event.facts.signal == Some(Signal::Asks)) {
            outline.waits = outline.answered_waits(&Window::of_session(db, session_id).await?);
        }
        Ok(outline)
    }

    /// A wait ends when the call that was asked about starts to run or is refused, and at the
    /// latest when the session moves on.
    fn answered_waits(&self, window: &Window) -> HashMap<i64, Range<i64>> {
        let ran_us =
            |call: &CallTimes| Some((call.subject, call.ended_us? - call.duration_us.unwrap_or(0)));
        let ran_us: HashMap<i64, i64> = self.calls.iter().filter_map(ran_us).collect();

        let answered = |wait: &waits::Wait| {
            let asked_us = wait.opener.time_us;
            let call_ran_us = wait.call.and_then(|call| ran_us.get(&call.subject?).copied());
            let moved_on_us = wait.left_behind_by.map(|event| event.time_us);
            let end_us = call_ran_us
                .filter(|ran_us| *ran_us >= asked_us)
                .into_iter()
                .chain(moved_on_us)
                .min()?;

            // An event that is a call's own has no row in the story.
            let shown = wait.announcements().find(|event| event.subject.is_none())?;
            Some((shown.id, asked_us..end_us))
        };
        waits::all(window).iter().filter_map(answered).collect()
    }

    /// In order of time, but with all of a subagent's work together where it starts.
    pub fn story(&self) -> Vec<StoryRow<'_>> {
        let row = |part, subagent, time_us| StoryRow { part, subagent, time_us };
        let events = self.events.iter();
        let events = events
            .map(|event| row(Part::Event(event), event.facts.subagent.as_deref(), event.time_us));
        let calls = self.calls.iter();
        let calls =
            calls.map(|call| row(Part::Call(call.id), call.subagent.as_deref(), call.time_us));
        let runs = self.runs.iter().filter(|run| run.notable);
        let runs = runs.map(|run| row(Part::Run(run.id), None, run.time_us));

        let mut rows: Vec<StoryRow> = events.chain(calls).chain(runs).collect();
        rows.sort_by_key(|row| row.time_us);

        let mut starts = HashMap::new();
        for row in &rows {
            starts.entry(row.subagent).or_insert(row.time_us);
        }
        rows.sort_by_key(|row| {
            (row.subagent.map_or(row.time_us, |_| starts[&row.subagent]), row.subagent)
        });
        rows
    }
}
