//! One agent session, as far as the shipper must know it: whether it lives, and its transcripts.

mod calls;
mod rows;
mod transcripts;

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hooktrail_core::capture::{Capture, Origin};
use hooktrail_core::dialects::{
    self, Installable, Key, Meter, Phase, RowMemory, Status, StatusReport, Term,
};
use hooktrail_core::wire::{Record, RecordKind};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::draft::Draft;
use super::presence::{News, Presence};
use super::watched::Watched;
use crate::machine::ThisMachine;
use crate::spool::{Leads, Recorded};
use crate::transcript::Transcript;
use crate::usage::HeldUsage;
use crate::{clock, platform};

/// Agents write their last rows after the event that ends the session.
const LAST_ROWS: Duration = Duration::from_secs(3);
/// A session that is silent for this long was probably killed.
const SILENCE: Duration = Duration::from_secs(30 * 60);
/// The same, where its process is known to run: a question can wait overnight.
const SILENCE_OF_RUNNING_AGENT: Duration = Duration::from_secs(24 * 60 * 60);

/// A turn's last answer may be written just after its stop.
const USAGE_AFTER_TURN: Duration = Duration::from_secs(1);
const USAGE_IN_LONG_TURN: Duration = Duration::from_secs(5 * 60);

const UNTIED_SUBAGENTS_REMEMBERED: usize = 32;

/// The key of a session's own transcript. Subagents' go by their id.
const MAIN: &str = "";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    pub agent: String,
    pub agent_version: Option<String>,
    /// Its last event or row.
    pub active_us: i64,
    project: Option<String>,
    /// Where it last worked. The policy judges a call in a row by that.
    cwd: Option<PathBuf>,
    pid: Option<u32>,
    ended: bool,
    watched: Watched,
    presence: Presence,
    /// The latest subagents of which no report has said which call started them.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    untied_subagents: VecDeque<String>,
    /// Rows from before this time are another session's, or were sent long ago.
    history_until_us: Option<i64>,
    /// Calls whose result has been sent and whose batch has not.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    reported_calls: VecDeque<String>,
    /// Calls whose input the policy withheld. A row about one may quote it, as a refusal does.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    withheld_calls: VecDeque<String>,
    #[serde(alias = "goals", skip_serializing_if = "RowMemory::is_empty")]
    row_memory: RowMemory,
    transcripts: BTreeMap<String, Transcript>,
    /// One for each transcript.
    meters: BTreeMap<String, Meter>,
    #[serde(skip_serializing_if = "HeldUsage::is_empty")]
    usage: HeldUsage,
    is_in_turn: bool,
}

impl Session {
    /// When hooks have reported it. While they may go on doing so, that has no end.
    pub fn recorded(&self, id: &str) -> Recorded {
        let times_us = self.watched.times_us(!self.ended && self.is_live());
        Recorded::Live { session: id.to_owned(), times_us }
    }

    pub fn is_live(&self) -> bool {
        let allowed = match self.pid.map(platform::is_running) {
            _ if self.ended => LAST_ROWS,
            Some(false) => LAST_ROWS,
            Some(true) => SILENCE_OF_RUNNING_AGENT,
            None => SILENCE,
        };
        clock::age(self.active_us) < allowed
    }

    pub fn transcript_paths(&self) -> impl Iterator<Item = &Path> {
        self.transcripts.values().map(|transcript| transcript.path.as_path())
    }

    pub fn shrink(&mut self) {
        self.reported_calls.clear();
        self.withheld_calls.clear();
        self.untied_subagents.clear();
        self.transcripts.values_mut().for_each(Transcript::forget_rows);
        self.meters.retain(|key, meter| key == MAIN || meter.has_running_totals());
    }

    pub fn has_usage_due(&self) -> bool {
        self.usage.earliest_us().is_some_and(|earliest_us| {
            (!self.is_in_turn && clock::age(self.active_us) > USAGE_AFTER_TURN)
                || clock::age(earliest_us) > USAGE_IN_LONG_TURN
                || !self.is_live()
        })
    }

    pub fn send_usage(&mut self, id: &str, capture: &Capture, draft: &mut Draft) {
        for record in self.usage.take_records(&self.agent, capture) {
            draft.add(&Record {
                agent_version: self.agent_version.clone(),
                session_id: Some(id.to_owned()),
                project: self.project.clone(),
                ..record
            });
        }
    }

    /// Learns from one of the session's records, and adds to it what is known already.
    pub fn observe(&mut self, record: &mut Record, leads: &Leads) {
        if self.agent.is_empty() || record.kind == RecordKind::Event.as_str() {
            self.agent.clone_from(&record.agent);
        }
        self.project = record.project.clone().or(self.project.take());
        self.agent_version = record.agent_version.clone().or(self.agent_version.take());
        record.project.clone_from(&self.project);
        record.agent_version.clone_from(&self.agent_version);
        self.active_us = clock::now_us();
        self.pid = leads.agent_pid.or(self.pid);
        self.cwd = leads.cwd.clone().or(self.cwd.take());
        if record.kind != RecordKind::Event.as_str() {
            return;
        }
        let phase = Phase::of(Key::EventName.of(&record.body).as_str().unwrap_or_default());
        self.watched.add(record, phase);
        self.is_in_turn = match phase {
            Phase::Prompt | Phase::BeforeTool => true,
            Phase::TurnEnd | Phase::TurnFailure | Phase::Interrupt | Phase::SessionEnd => false,
            _ => self.is_in_turn,
        };
        match phase {
            Phase::SessionStart => self.start(record, leads),
            Phase::SubagentStart => self.remember_subagent(&record.body),
            Phase::SessionEnd => self.ended = true,
            Phase::Prompt | Phase::BeforeTool => self.ended = false,
            Phase::AfterTool | Phase::ToolFailure => self.remember_call(&record.body),
            Phase::BatchEnd => self.cut_reported_calls(record),
            _ => {}
        }
        if let Some(dialect) = dialects::installable(&self.agent) {
            self.follow_transcripts(dialect, Key::Subagent.of(&record.body).as_str(), leads);
            self.presence.observe(dialect, record, leads.agent_pid);
        }
    }

    fn remember_subagent(&mut self, event: &Value) {
        let untied = &mut self.untied_subagents;
        untied.extend(dialects::identifier(Key::Subagent.of(event)).map(str::to_owned));
        untied.drain(..untied.len().saturating_sub(UNTIED_SUBAGENTS_REMEMBERED));
    }

    fn presence_news(&self, dialect: &dyn Installable) -> Vec<News> {
        let transcript = self.transcripts.get(MAIN).map(|main| main.path.as_path());
        self.presence.news(dialect, transcript, self.is_live())
    }

    /// Whether there is something to report though no file has changed.
    pub fn has_news(&self) -> bool {
        dialects::installable(&self.agent)
            .is_some_and(|dialect| !self.presence_news(dialect).is_empty())
    }

    fn report_status(
        &mut self,
        dialect: &dyn Installable,
        id: &str,
        capture: &Capture,
        draft: &mut Draft,
    ) {
        let delegated = |subagent: &String| {
            let call =
                dialect.delegating_call(&ThisMachine, &self.transcripts.get(subagent)?.path)?;
            let (tool_use_id, delegate_id) = (Some(call), Some(subagent.clone()));
            Some((
                self.active_us,
                StatusReport { tool_use_id, delegate_id, ..Status::Delegated.into() },
            ))
        };
        let mut news: Vec<News> = self.untied_subagents.iter().filter_map(delegated).collect();
        news.extend(self.presence_news(dialect));

        for (time_us, report) in news {
            if !draft.has_room() {
                break;
            }
            let body = capture.evidence(json!(report), Origin::default());
            draft.add(&Record {
                session_id: Some(id.to_owned()),
                project: self.project.clone(),
                ..Record::new(RecordKind::Status, time_us, &self.agent, body)
            });

            self.untied_subagents.retain(|subagent| Some(subagent) != report.delegate_id.as_ref());
            self.presence.note_sent(&report);
        }
    }

    fn start(&mut self, record: &Record, leads: &Leads) {
        (self.ended, self.pid) = (false, leads.agent_pid);
        let continues = Term::Resumed.is(record.body["source"].as_str());
        if continues && self.transcripts.is_empty() {
            self.history_until_us = Some(record.time_us);
        }
    }
}
