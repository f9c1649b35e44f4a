//! One row for each session: its state and totals.
//!
//! Every field is a minimum, a maximum or a sum, so the order of arrival does not matter.

use std::collections::{BTreeSet, HashMap};

use hooktrail_core::dialects::Phase;
use hooktrail_core::words;
use hooktrail_core::words::Verdict;
use serde::{Deserialize, Serialize};

use super::threads::Threads;
use super::{Changes, Outcome, Run, turns};
use crate::base::clock::{DAY_US, MINUTE_US};
use crate::base::ids::SessionId;
use crate::log::{Ending, Entry, Kind, Signal};
use crate::store::{Db, Insert, Sql};
use crate::{row, sql};

words! {
    pub enum SessionState {
        Working = "working",
        /// For a permission or an answer.
        Waiting = "waiting",
        /// Between turns.
        Idle = "idle",
        /// Its agent is gone without ending it, or has not been heard from for too long to tell.
        Silent = "silent",
        Ended = "ended",
    }
}

/// In the middle of a turn, a shim gives a sign of life three times as often as this.
const SILENT_IN_TURN_US: i64 = 30 * MINUTE_US;
const SILENT_BETWEEN_TURNS_US: i64 = DAY_US;

impl SessionState {
    /// The state of the session `ss`. Silence comes with time alone, so it is never stored.
    pub fn column(now_us: i64) -> Sql {
        sql!("CASE WHEN ss.silent_from_us <= ? THEN 'silent' ELSE ss.state END", now_us)
    }

    /// Whether `ss` is in this state. It is spelled out, so that a partial index can serve it.
    pub fn condition(self, now_us: i64) -> Sql {
        match self {
            Self::Silent => sql!("(ss.silent_from_us <= ?)", now_us),
            _ => sql!("(ss.state = '?' AND ss.silent_from_us > ?)", sql!(self.as_str()), now_us),
        }
    }
}

words! {
    /// What the session's transcript has given us.
    pub enum TranscriptState {
        Read = "read",
        /// No result of a call has come from it.
        Unseen = "unseen",
        /// Its rows lack the fields that say who decided: an agent version that we do not know.
        Unrecognised = "unrecognised",
    }
}

/// Whether an import gave any of the session `ss`. A quote within a text of the marks is escaped.
pub const IS_IMPORTED: &str = r#"ss.marks LIKE '%"imported":true%'"#;

/// The latest time of each kind of thing.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Marks {
    asked: i64,
    moved: i64,
    worked: i64,
    prompted: i64,
    rested: i64,
    ended: i64,
    lived: i64,
    threads: Threads,
    vanished: i64,
    transcript_read: bool,
    transcript_unrecognised: bool,
    model: Option<(i64, String)>,
    version: Option<(i64, String)>,
    /// The earliest prompt: its time and record.
    title: Option<(i64, i64)>,
    /// All this came under a shared token, before any device had reported the session.
    is_provisional: bool,
    /// See [`IS_IMPORTED`].
    imported: bool,
}

#[derive(sqlx::FromRow)]
struct Stored {
    id: SessionId,
    agent: String,
    has_device: bool,
    started_us: Option<i64>,
    last_us: Option<i64>,
    prompts: Option<i64>,
    marks: Option<String>,
}

struct Summary {
    agent: String,
    has_device: bool,
    started_us: i64,
    last_us: i64,
    marks: Marks,
    /// These are what this round adds.
    prompts: i64,
    calls: i64,
    blocks: i64,
    hook_runs: i64,
    hook_us: i64,
}

/// The sessions that one round of the views touches.
pub(super) struct Summaries(HashMap<SessionId, Summary>);

impl Summaries {
    pub async fn load(db: &mut Db, ids: BTreeSet<SessionId>) -> sqlx::Result<Self> {
        let query = sql!(
            "SELECT s.id, s.agent, s.device_id IS NOT NULL AS has_device, started_us, last_us,
                    prompts, marks
             FROM sessions s LEFT JOIN session_summaries ON session_id = s.id WHERE s.id ?",
            Sql::in_ints(ids),
        );
        let rows: Vec<Stored> = db.all(query).await?;
        Ok(Self(rows.into_iter().map(|stored| (stored.id, Summary::from(stored))).collect()))
    }

    pub fn agent(&self, session_id: SessionId) -> &str {
        self.0.get(&session_id).map_or("unknown", |summary| &summary.agent)
    }

    /// When the session's latest turn began or ended. Calls from before that are over.
    pub fn settled_us(&self, session_id: SessionId) -> i64 {
        self.0.get(&session_id).map_or(0, |Summary { marks, .. }| {
            marks.prompted.max(marks.rested).max(marks.ended).max(marks.vanished)
        })
    }

    pub fn take_in(&mut self, entries: &[Entry]) {
        for entry in entries {
            if let Some(summary) = entry.session_id.and_then(|id| self.0.get_mut(&id)) {
                summary.take_in(entry);
            }
        }
    }

    pub fn count(&mut self, changes: &Changes) {
        for (calls, sign) in [(&changes.old_calls, -1), (&changes.new_calls, 1)] {
            for call in calls {
                self.0.entry(call.session_id).and_modify(|summary| {
                    summary.calls += sign;
                    summary.blocks += sign * i64::from(call.outcome == Outcome::Blocked);
                });
            }
        }
        for (runs, sign) in [(&changes.old_runs, -1), (&changes.new_runs, 1)] {
            for run in runs {
                self.0.entry(run.session_id).and_modify(|summary| {
                    summary.hook_runs += sign;
                    summary.hook_us += sign * run.duration_us.unwrap_or(0);
                    summary.blocks += sign * i64::from(blocks_prompt(run));
                });
            }
        }
    }

    pub async fn save(&self, db: &mut Db) -> sqlx::Result<()> {
        let mut upsert = Insert::into(
            "session_summaries (session_id, started_us, last_us, waiting_since_us, prompts, calls,
                blocks, hook_runs, hook_us, title_record, state, transcript, model, agent_version,
                silent_from_us, marks)",
        )
        .on_conflict(
            "ON CONFLICT (session_id) DO UPDATE SET
               started_us = excluded.started_us, last_us = excluded.last_us,
               waiting_since_us = excluded.waiting_since_us,
               prompts = session_summaries.prompts + excluded.prompts,
               calls = session_summaries.calls + excluded.calls,
               blocks = session_summaries.blocks + excluded.blocks,
               hook_runs = session_summaries.hook_runs + excluded.hook_runs,
               hook_us = session_summaries.hook_us + excluded.hook_us,
               title_record = excluded.title_record, state = excluded.state,
               silent_from_us = excluded.silent_from_us,
               transcript = excluded.transcript, model = excluded.model,
               agent_version = excluded.agent_version, marks = excluded.marks",
        );
        for (id, summary) in &self.0 {
            let marks = &summary.marks;
            let state = marks.state();
            upsert.push(row![
                *id,
                summary.started_us.min(summary.last_us),
                summary.last_us,
                (state == SessionState::Waiting).then_some(marks.asked),
                summary.prompts,
                summary.calls,
                summary.blocks,
                summary.hook_runs,
                summary.hook_us,
                marks.title.map(|(_, record)| record),
                state.as_str(),
                marks.transcript().as_str(),
                marks.model.as_ref().map(|(_, model)| model),
                marks.version.as_ref().map(|(_, version)| version),
                marks.silent_from_us(summary.last_us),
                serde_json::to_string(marks).expect("marks serialise"),
            ]);
        }
        upsert.run(db).await
    }
}

fn blocks_prompt(run: &Run) -> bool {
    run.verdict == Verdict::Block && Phase::of(&run.event) == Phase::Prompt
}

impl From<Stored> for Summary {
    fn from(stored: Stored) -> Self {
        let marks = stored.marks.and_then(|marks| serde_json::from_str(&marks).ok());
        let mut marks: Marks = marks.unwrap_or_default();

        // Had the device come first, none of that would have counted.
        let mut prompts = 0;
        if stored.has_device && marks.is_provisional {
            (marks, prompts) = (Marks::default(), -stored.prompts.unwrap_or(0));
        }

        Self {
            agent: stored.agent,
            has_device: stored.has_device,
            started_us: stored.started_us.unwrap_or(i64::MAX),
            last_us: stored.last_us.unwrap_or(0),
            marks,
            prompts,
            calls: 0,
            blocks: 0,
            hook_runs: 0,
            hook_us: 0,
        }
    }
}

impl Summary {
    fn take_in(&mut self, entry: &Entry) {
        self.started_us = self.started_us.min(entry.time_us);
        // A look at the agent's process is nothing that the session did.
        let is_look = matches!(entry.facts.signal, Some(Signal::Lives | Signal::Vanishes));
        if !is_look || self.last_us == 0 {
            self.last_us = self.last_us.max(entry.time_us);
        }
        if entry.verified() || !self.has_device {
            self.prompts += i64::from(turns::is_prompt(entry));
            self.marks.is_provisional = !self.has_device;
            self.marks.take_in(entry);
        }
    }
}

impl Marks {
    fn take_in(&mut self, entry: &Entry) {
        let (facts, time_us) = (&entry.facts, entry.time_us);
        self.imported |= facts.imported;
        self.threads.take_in(entry);
        let answered = facts.settles_call();
        let mark = match facts.signal {
            // A transcript also has the requests that nobody was there to see.
            Some(Signal::Asks) => (entry.kind == Kind::Event).then_some(&mut self.asked),
            Some(Signal::Woken) => Some(&mut self.worked),
            Some(Signal::Lives) => Some(&mut self.lived),
            Some(Signal::Vanishes) => Some(&mut self.vanished),
            Some(Signal::Answered) => Some(&mut self.moved),
            Some(Signal::Prompted) => Some(&mut self.prompted),
            Some(Signal::Rests) => Some(&mut self.rested),
            Some(Signal::Ends) => Some(&mut self.ended),
            None if answered => Some(&mut self.moved),
            None if entry.is_event(Phase::BeforeTool) => Some(&mut self.worked),
            None => None,
        };
        if let Some(mark) = mark {
            *mark = time_us.max(*mark);
        }
        if entry.kind == Kind::Transcript {
            self.transcript_unrecognised |= facts.unrecognised;
            self.transcript_read |=
                answered && !facts.unrecognised && facts.ending != Some(Ending::Invalid);
        }
        self.model = self.model.take().max(facts.model.clone().map(|model| (time_us, model)));
        self.version =
            self.version.take().max(facts.version.clone().map(|version| (time_us, version)));
        if turns::is_prompt(entry) && facts.has_message {
            let this = (time_us, entry.id);
            self.title = Some(self.title.map_or(this, |title| title.min(this)));
        }
    }

    fn state(&self) -> SessionState {
        let busy = self.worked.max(self.prompted);
        if self.ended > 0 && self.ended >= busy.max(self.rested) {
            SessionState::Ended
        } else if self.asked > self.moved.max(self.prompted).max(self.rested)
            || self.threads.is_asking_since(self.prompted.max(self.ended))
        {
            SessionState::Waiting
        } else if self.rested >= busy {
            SessionState::Idle
        } else {
            SessionState::Working
        }
    }

    fn silent_from_us(&self, last_us: i64) -> i64 {
        let heard_us = last_us.max(self.lived);
        match self.state() {
            SessionState::Ended => i64::MAX,
            _ if self.vanished >= heard_us => heard_us,
            SessionState::Idle => heard_us + SILENT_BETWEEN_TURNS_US,
            _ => heard_us + SILENT_IN_TURN_US,
        }
    }

    fn transcript(&self) -> TranscriptState {
        match (self.transcript_read, self.transcript_unrecognised) {
            (true, _) => TranscriptState::Read,
            (false, true) => TranscriptState::Unrecognised,
            (false, false) => TranscriptState::Unseen,
        }
    }
}
