//! All that happened in a session, as times and ids without any text: small enough to be put in
//! order and added up whole, however many pages its story has.

use std::collections::HashMap;
use std::ops::Range;

use crate::log::{Entry, Signal};
use crate::sql;
use crate::store::Db;

/// Of calls, of runs and of events, each.
pub const MAX_ROWS: usize = 50_000;

#[derive(sqlx::FromRow)]
pub struct CallTimes {
    pub id: i64,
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
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Call(i64),
    Run(i64),
    Event(&'a Entry),
}

pub struct Beat<'a> {
    pub part: Part<'a>,
    pub subagent: Option<&'a str>,
    time_us: i64,
}

impl Outline {
    pub async fn load(db: &mut Db, session_id: i64) -> sqlx::Result<Self> {
        // The sum keeps the planner on the session's index, and off the one by time.
        let in_order = || sql!("ORDER BY time_us + 0, id LIMIT ?", MAX_ROWS as i64);
        let calls = sql!(
            "SELECT id, time_us, ended_us, duration_us, subagent, outcome = 'blocked' AS blocked,
                    COALESCE(tool, '') IN ('Agent', 'Task') AS delegates
             FROM tool_calls WHERE session_id = ? ?",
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
               AND COALESCE(event, '') <> 'PostToolBatch' ?",
            session_id,
            in_order(),
        );
        let mut outline = Self {
            calls: db.all(calls).await?,
            runs: db.all(runs).await?,
            events: Entry::select(db, events).await?,
            waits: HashMap::new(),
        };
        outline.find_waits();
        Ok(outline)
    }

    pub fn is_cut(&self) -> bool {
        [self.calls.len(), self.runs.len(), self.events.len()].contains(&MAX_ROWS)
    }

    /// A wait ends when the call that was asked about starts to run or is refused, and at the
    /// latest when the session moves on.
    fn find_waits(&mut self) {
        let asks = |event: &&Entry| event.facts.signal == Some(Signal::Asks);
        let moves = self.events.iter().filter(|it| it.facts.signal.is_some() && !asks(it));
        let moves: Vec<i64> = moves.map(|event| event.time_us).collect();
        let mut answered_us = 0;
        for event in self.events.iter().filter(asks) {
            let asked_us = event.time_us;
            // A notification repeats a question that is already open.
            if asked_us < answered_us {
                continue;
            }
            let started = &self.calls[..self.calls.partition_point(|it| it.time_us <= asked_us)];
            let ran_us =
                started.last().and_then(|it| Some(it.ended_us? - it.duration_us.unwrap_or(0)));
            let moved_us = moves.get(moves.partition_point(|time_us| *time_us <= asked_us));
            let ends = ran_us.filter(|it| *it >= asked_us).into_iter().chain(moved_us.copied());
            if let Some(end_us) = ends.min() {
                answered_us = end_us;
                self.waits.insert(event.id, asked_us..end_us);
            }
        }
    }

    /// In order of time, but with all of a subagent's work together where it starts.
    pub fn story(&self) -> Vec<Beat<'_>> {
        let beat = |part, subagent, time_us| Beat { part, subagent, time_us };
        let events = self.events.iter();
        let events =
            events.map(|it| beat(Part::Event(it), it.facts.subagent.as_deref(), it.time_us));
        let calls = self.calls.iter();
        let calls = calls.map(|it| beat(Part::Call(it.id), it.subagent.as_deref(), it.time_us));
        let runs = self.runs.iter().filter(|run| run.notable);
        let runs = runs.map(|it| beat(Part::Run(it.id), None, it.time_us));
        let mut beats: Vec<Beat> = events.chain(calls).chain(runs).collect();
        beats.sort_by_key(|beat| beat.time_us);
        let mut starts = HashMap::new();
        for beat in &beats {
            starts.entry(beat.subagent).or_insert(beat.time_us);
        }
        beats.sort_by_key(|beat| {
            (beat.subagent.map_or(beat.time_us, |_| starts[&beat.subagent]), beat.subagent)
        });
        beats
    }
}
