//! All that happened in a session, as times and ids without any text: small enough to be put in
//! order and added up whole, however many pages its story has.

use std::collections::HashMap;

use hooktrail_core::dialects::{MAX_RUNS, Phase, Term, ToolKind};

use crate::base::clock::SECOND_US;
use crate::base::ids::SessionId;
use crate::log::{Entry, in_phases};
use crate::sql;
use crate::store::{Db, Sql};
use crate::views;

/// Of calls, of runs and of events, each.
pub const MAX_ROWS: usize = 50_000;
/// The hooks of one event start this close together.
pub const SAME_FIRING_US: i64 = 2 * SECOND_US;
/// An agent that announces a request for permission does so within this time.
const ANNOUNCED_WITHIN_US: i64 = 15 * SECOND_US;

#[derive(sqlx::FromRow)]
pub struct CallTimes {
    pub id: i64,
    pub subject: i64,
    pub time_us: i64,
    pub ended_us: Option<i64>,
    pub duration_us: Option<i64>,
    pub asked_us: Option<i64>,
    pub wait_us: Option<i64>,
    pub subagent: Option<String>,
    pub delegate: Option<String>,
    /// Its time is a subagent's, whose own calls are counted.
    pub delegates: bool,
    pub blocked: bool,
}

#[derive(sqlx::FromRow)]
pub struct RunTimes {
    pub id: i64,
    pub subject: i64,
    pub time_us: i64,
    pub duration_us: Option<i64>,
    /// Only if it blocked or failed, which is when the story tells of it.
    pub notable_event: Option<String>,
    pub blocks: bool,
    /// These two are known only for a notable one.
    #[sqlx(skip)]
    pub call: Option<i64>,
    #[sqlx(skip)]
    pub subagent: Option<String>,
}

/// Each list is in order of time.
pub struct Outline {
    pub calls: Vec<CallTimes>,
    pub runs: Vec<RunTimes>,
    /// Those that no call's row tells of.
    pub events: Vec<Entry>,
    pub is_cut: bool,
}

impl RunTimes {
    /// It is notable, and no call's row would tell of it.
    pub fn stands_alone(&self) -> bool {
        self.notable_event.is_some() && self.call.is_none()
    }

    pub fn blocks_at(&self, phases: &[Phase]) -> bool {
        let phase = self.notable_event.as_deref().map(Phase::of);
        self.blocks && phase.is_some_and(|phase| phases.contains(&phase))
    }

    fn record(&self) -> i64 {
        self.id / MAX_RUNS as i64
    }
}

impl Outline {
    pub async fn load(db: &mut Db, session_id: SessionId) -> sqlx::Result<Self> {
        // The sum keeps the planner on the session's index, and off the one by time.
        let in_order = || sql!("ORDER BY time_us + 0, id LIMIT ?", MAX_ROWS as i64);
        let calls = sql!(
            "SELECT id, subject, time_us, ended_us, duration_us, asked_us, wait_us, subagent,
                    delegate, outcome = 'blocked' AS blocked,
                    delegate IS NOT NULL OR COALESCE(tool, '') ? AS delegates
             FROM tool_calls WHERE session_id = ? ?",
            Sql::in_texts(ToolKind::Delegate.names()),
            session_id,
            in_order(),
        );
        let runs = sql!(
            "SELECT id, subject, time_us, duration_us, verdict = 'block' AS blocks,
                    CASE WHEN verdict IN ('block', 'error', 'timeout') THEN event END AS notable_event
             FROM hook_runs WHERE session_id = ? ?",
            session_id,
            in_order(),
        );
        // A link has a distance once a request for permission has found its call.
        let events = sql!(
            "records r WHERE session_id = ? AND subject IS NULL AND kind = 'event'
               AND NOT (COALESCE(event, '') ?)
               AND NOT EXISTS (SELECT 1 FROM links WHERE record_id = r.id AND distance IS NOT NULL) ?",
            session_id,
            in_phases(&[Phase::BatchEnd]),
            in_order(),
        );

        let (calls, runs) = (db.all(calls).await?, db.all(runs).await?);
        let events = Entry::select(db, events).await?;
        let is_cut = [calls.len(), runs.len(), events.len()].contains(&MAX_ROWS);

        let mut outline = Self { calls, runs, events, is_cut };
        outline.drop_repeats();
        outline.place_runs(db).await?;
        Ok(outline)
    }

    /// Leaves out what a call's row says already, and the reminder that the agent is idle.
    fn drop_repeats(&mut self) {
        let mut asked_us: Vec<i64> = self.calls.iter().filter_map(|call| call.asked_us).collect();
        asked_us.sort_unstable();
        let follows_request = |time_us: i64| {
            let next =
                asked_us.partition_point(|asked_us| *asked_us < time_us - ANNOUNCED_WITHIN_US);
            asked_us.get(next).is_some_and(|asked_us| *asked_us < time_us + SECOND_US)
        };

        self.events.retain(|event| {
            let code = event.facts.code.as_deref();
            !(views::is_paired(event)
                || Term::IdleNotice.is(code)
                || (Term::PermissionNotice.is(code) && follows_request(event.time_us)))
        });
    }

    /// Gives each notable run its call, or else its subagent.
    async fn place_runs(&mut self, db: &mut Db) -> sqlx::Result<()> {
        let calls: HashMap<i64, i64> =
            self.calls.iter().map(|call| (call.subject, call.id)).collect();
        for run in self.runs.iter_mut().filter(|run| run.notable_event.is_some()) {
            run.call = calls.get(&run.subject).copied();
        }

        let records = self.runs.iter().filter(|run| run.stands_alone()).map(RunTimes::record);
        let records =
            Entry::select(db, sql!("records r WHERE r.id ?", Sql::in_ints(records))).await?;
        let subagents: HashMap<i64, String> = records
            .into_iter()
            .filter_map(|entry| Some((entry.id, entry.facts.subagent?)))
            .collect();
        for run in self.runs.iter_mut().filter(|run| run.stands_alone()) {
            run.subagent = subagents.get(&run.record()).cloned();
        }
        Ok(())
    }
}
