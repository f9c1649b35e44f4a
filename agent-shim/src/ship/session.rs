//! One agent session, as far as the shipper must know it: whether it lives, and its transcripts.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hooktrail_core::capture::{Capture, Level, Origin, Redacted};
use hooktrail_core::dialects::{
    self, Installable, Key, Meter, Phase, RowMemory, Status, StatusReport, Term,
};
use hooktrail_core::wire::{Gaps, Record, RecordKind, Secrets};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::draft::Draft;
use super::presence::{News, Presence};
use super::watched::Watched;
use crate::machine::ThisMachine;
use crate::repository::is_input_withheld;
use crate::spool::{DropReason, Leads, Recorded};
use crate::transcript::{Sink, Transcript};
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

const CALLS_REMEMBERED: usize = 256;
/// Rows are read only after a backlog of events, so this is more than a batch of them.
const WITHHELD_CALLS_REMEMBERED: usize = 2_048;
/// The transcripts of further subagents are not read.
const MAX_TRANSCRIPTS: usize = 2_000;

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

    /// The time of a row, unless that is of the session's past.
    fn time_if_new(&self, timestamp: Option<&str>) -> Option<i64> {
        let time_us = timestamp.and_then(clock::parse_us).unwrap_or_else(clock::now_us);
        self.history_until_us.is_none_or(|until_us| time_us >= until_us).then_some(time_us)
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

    fn remember_call(&mut self, event: &Value) {
        self.reported_calls.extend(dialects::identifier(Key::CallId.of(event)).map(str::to_owned));
        self.reported_calls.drain(..self.reported_calls.len().saturating_sub(CALLS_REMEMBERED));
    }

    pub fn remember_if_withheld(&mut self, event: &Value) {
        let Some(id) = dialects::identifier(Key::CallId.of(event)) else { return };
        if is_input_withheld(event) && !self.withheld_calls.iter().any(|known| known == id) {
            self.withheld_calls.push_back(id.to_owned());
            let excess = self.withheld_calls.len().saturating_sub(WITHHELD_CALLS_REMEMBERED);
            self.withheld_calls.drain(..excess);
        }
    }

    fn is_withheld(&self, call: &Value) -> bool {
        self.withheld_calls.iter().any(|withheld| call == withheld)
    }

    /// A batch repeats every input and response. Only calls that had no other event need it.
    fn cut_reported_calls(&mut self, record: &mut Record) {
        let mut fields = record.body.as_object_mut().into_iter().flatten();
        let Some((_, Value::Array(calls))) = fields.find(|(key, _)| Key::Calls.is(key)) else {
            return;
        };

        let mut all_cut = true;
        for call in calls {
            let known = self.reported_calls.iter().position(|id| Key::CallId.of(call) == id);
            match (known, call) {
                (Some(index), Value::Object(fields)) => {
                    fields.retain(|key, _| Key::ToolName.is(key) || Key::CallId.is(key));
                    self.reported_calls.remove(index);
                }
                _ => all_cut = false,
            }
        }
        if all_cut {
            record.redactions.clear();
            (record.secrets, record.gaps) = (Secrets::default(), Some(Gaps::default()));
        } else if !record.gaps.unwrap_or_default().output.cut && !record.secrets.is_empty() {
            // What the other calls saw must not be put down to those that remain.
            let remaining = record.body.to_string();
            record.secrets.seen.retain(|secret| remaining.contains(&secret.fingerprint));
        }
    }

    fn follow_transcripts(
        &mut self,
        dialect: &dyn Installable,
        subagent: Option<&str>,
        leads: &Leads,
    ) {
        let Some(subagent) = subagent.filter(|id| dialects::is_plain_name(id)) else {
            return self.follow(MAIN, leads.transcript.clone());
        };
        let beside = leads.transcript.as_deref();
        self.follow(
            subagent,
            beside.map(|path| dialect.subagent_transcript(&ThisMachine, path, subagent)),
        );
        self.follow(subagent, leads.subagent_transcript.clone());
    }

    /// A transcript that moves keeps its offset, which holds if the content is the same.
    fn follow(&mut self, key: &str, path: Option<PathBuf>) {
        let Some(path) = path else { return };
        let is_full = self.transcripts.len() >= MAX_TRANSCRIPTS;
        if is_full || self.transcript_paths().any(|followed| followed == path) {
            return;
        }
        let transcript = self.transcripts.entry(key.to_owned()).or_default();
        if path.is_file() || !transcript.path.is_file() {
            transcript.path = path;
        }
    }

    /// The parts of a row that may be sent.
    pub fn select(&mut self, dialect: &dyn Installable, row: &Value) -> Vec<Value> {
        if let Some(version) = dialect.version_in_row(row) {
            let plain = dialects::is_plain_name(version).then(|| version.to_owned());
            self.agent_version = plain.or(self.agent_version.take());
        }
        dialect.select_row(row, &mut self.row_memory)
    }

    pub fn capture_part(
        &mut self,
        dialect: &dyn Installable,
        mut part: Value,
        cwd: Option<&str>,
        subagent: Option<&str>,
        capture: &Capture,
    ) -> Redacted {
        dialects::situate(&mut part, cwd, subagent);
        let calls = dialect.calls_in_row(&part);
        let level = calls.iter().any(|call| self.is_withheld(call)).then_some(Level::Facts);

        let body = capture.evidence(part, Origin { level, ..Origin::default() });
        self.remember_if_withheld(body.value());
        body
    }

    /// A subagent's file may come after its last event, and elsewhere than was expected.
    fn find_missing_transcripts(&mut self, dialect: &dyn Installable) {
        let Some(main) = self.transcripts.get(MAIN).map(|main| main.path.clone()) else { return };
        for (subagent, transcript) in &mut self.transcripts {
            if subagent != MAIN && transcript.is_unread() && !transcript.path.is_file() {
                let found = dialect.subagent_transcript(&ThisMachine, &main, subagent);
                if found != main && found.is_file() {
                    transcript.path = found;
                }
            }
        }
    }

    /// Adds what is new in the transcripts, and of the agent itself, to `draft`. Says whether there is more.
    pub fn read_transcripts(&mut self, id: &str, capture: &Capture, draft: &mut Draft) -> bool {
        let Some(dialect) = dialects::installable(&self.agent) else { return false };
        if clock::age(self.active_us) < SILENCE {
            self.find_missing_transcripts(dialect);
        }

        let mut transcripts = std::mem::take(&mut self.transcripts);
        let (mut more, mut subagents) = (false, Vec::new());
        for (key, transcript) in &mut transcripts {
            let (subagent, subagents) =
                (Some(key.as_str()).filter(|key| *key != MAIN), &mut subagents);
            let mut rows = Rows { session: self, id, subagent, subagents, dialect, capture, draft };
            // A file that cannot be read now is tried again when anything else happens.
            more |= transcript.read(&mut rows).unwrap_or(false);
        }
        self.transcripts = transcripts;

        let main = self.transcripts.get(MAIN).map(|transcript| transcript.path.clone());
        let leads = Leads { transcript: main, ..Leads::default() };
        for subagent in &subagents {
            self.follow_transcripts(dialect, Some(subagent), &leads);
        }
        self.report_status(dialect, id, capture, draft);
        more || !subagents.is_empty()
    }
}

/// Turns a session's rows into records.
struct Rows<'a> {
    session: &'a mut Session,
    id: &'a str,
    /// Whose transcript it is.
    subagent: Option<&'a str>,
    /// Those that its rows have told of.
    subagents: &'a mut Vec<String>,
    dialect: &'a dyn Installable,
    capture: &'a Capture,
    draft: &'a mut Draft,
}

impl Rows<'_> {
    fn hold_usage(&mut self, row: &Value) {
        let session = &mut *self.session;
        let meter = session.meters.entry(self.subagent.unwrap_or(MAIN).to_owned()).or_default();

        for spent in meter.read(self.dialect, row, self.capture) {
            if let Some(time_us) = session.time_if_new(spent.timestamp.as_deref()) {
                session.usage.add(spent, time_us, self.subagent);
            }
        }
        if session.usage.is_full() {
            session.send_usage(self.id, self.capture, self.draft);
        }
    }
}

impl Sink for Rows<'_> {
    fn has_room(&self) -> bool {
        self.draft.has_room()
    }

    fn take(&mut self, row: &Value) -> bool {
        self.hold_usage(row);
        let session = &mut *self.session;
        session.active_us = clock::now_us();
        let selected = session.select(self.dialect, row);

        if session.time_if_new(row["timestamp"].as_str()).is_none() {
            return false;
        }

        let is_of_use = !selected.is_empty();
        self.subagents.extend(self.dialect.subagents_in_row(row).into_iter().map(str::to_owned));
        let cwd = session.cwd.clone();
        for part in selected {
            let cwd = cwd.as_deref().and_then(Path::to_str);
            let body = session.capture_part(self.dialect, part, cwd, self.subagent, self.capture);
            self.draft.add(&Record {
                agent_version: session.agent_version.clone(),
                session_id: Some(self.id.to_owned()),
                project: session.project.clone(),
                ..Record::new(RecordKind::Transcript, session.active_us, &session.agent, body)
            });
        }
        is_of_use
    }

    fn unreadable(&mut self) {
        self.draft.count_drops(DropReason::UnreadableRow, 1);
    }
}
