//! Watches a session's agent for what no hook tells: that a question was answered, which call
//! started a subagent, and whether the agent still runs.
//!
//! A question counts as answered when the agent says that it has none open, or when it starts the
//! command that it asked about. What cannot be seen is not reported.

use std::collections::VecDeque;
use std::path::Path;
use std::time::Duration;

use hooktrail_core::dialects::{
    Facts, Installable, Key, Phase, Reading, Signal, Status, StatusReport,
};
use hooktrail_core::wire::Record;
use serde::{Deserialize, Serialize};

use super::command_signs::CommandSigns;
use crate::machine::ThisMachine;
use crate::platform::processes;
use crate::{clock, platform};

/// A third of the silence after which the collector no longer takes a session for alive.
const SIGN_OF_LIFE_EVERY: Duration = Duration::from_secs(10 * 60);
/// A hook may quote the command, and an agent may be free for a moment between two questions.
/// Neither lasts this long.
const SETTLED_AFTER: Duration = Duration::from_millis(500);
const MAX_OPEN_CALLS: usize = 32;

/// A report, with the time of what it tells.
pub type News = (i64, StatusReport);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Presence {
    /// Only one that was seen running: an id from another container means nothing here.
    process: Option<Process>,
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    calls: VecDeque<OpenCall>,
    in_turn: bool,
    /// The last event or sign of life.
    heard_us: i64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Process {
    pid: u32,
    birth: Option<u64>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct OpenCall {
    id: Option<String>,
    tool: Option<String>,
    subagent: Option<String>,
    input: Option<u16>,
    likeness: Option<u16>,
    signs: CommandSigns,
    asked_us: Option<i64>,
}

impl Process {
    fn runs(self) -> bool {
        platform::is_running(self.pid) && processes::birth(self.pid) == self.birth
    }

    /// When it started the command, if that was after `asked_us`.
    fn started_us(self, signs: &CommandSigns, asked_us: i64) -> Option<i64> {
        let started_us = |child: u32| {
            let age = processes::age(child).filter(|age| *age >= SETTLED_AFTER)?;
            let started_us = clock::now_us() - age.as_micros() as i64;
            (started_us > asked_us && signs.are_in(&processes::command_line(child)?))
                .then_some(started_us)
        };
        processes::children(self.pid).into_iter().filter_map(started_us).min()
    }
}

impl OpenCall {
    fn is_named_by(&self, id: &Option<String>, likeness: Option<u16>) -> bool {
        self.id == *id && (id.is_some() || self.likeness == likeness)
    }

    fn answered(&self, asked_us: i64, answered_us: i64) -> News {
        let report = StatusReport {
            tool_use_id: self.id.clone(),
            agent_id: self.subagent.clone(),
            tool_name: self.tool.clone().filter(|_| self.id.is_none()),
            likeness: self.likeness,
            duration_us: Some(answered_us - asked_us),
            ..Status::Answered.into()
        };
        (answered_us, report)
    }
}

impl Presence {
    pub fn observe(&mut self, dialect: &dyn Installable, event: &Record, pid: Option<u32>) {
        let is_new = |pid: &u32| self.process.is_none_or(|known| known.pid != *pid);
        if let Some(pid) = pid.filter(is_new) {
            let process = Process { pid, birth: processes::birth(pid) };
            self.process = process.runs().then_some(process);
        }
        self.heard_us = clock::now_us();
        if self.process.is_none() {
            return;
        }

        let Reading { facts, summary, .. } = Reading::of_event(dialect, &event.body);
        let command = summary.filter(|_| facts.tool_kind().shell().is_some());
        let signs = command.map(|command| CommandSigns::of(&command.text)).unwrap_or_default();

        match (facts.phase(), facts.signal) {
            (Phase::SessionEnd, _) => *self = Self::default(),
            (Phase::BeforeTool, _) => self.open(facts, signs),
            (Phase::Permission, Some(Signal::Asks)) => self.ask(&facts, signs, event.time_us),
            (Phase::Notice, Some(Signal::Asks)) => self.announce(event),
            (Phase::BatchEnd | Phase::SubagentEnd, _) => self.close_thread(&facts),
            (_, Some(Signal::Prompted | Signal::Rests)) => {
                self.close_thread(&facts);
                self.in_turn = facts.signal == Some(Signal::Prompted);
            }
            _ if facts.settles_call() => self.close(&facts.call, facts.likeness),
            _ => {}
        }
    }

    fn open(&mut self, facts: Facts, signs: CommandSigns) {
        let Facts { call: id, tool, subagent, input, likeness, .. } = facts;
        self.in_turn = true;
        self.calls.push_back(OpenCall {
            id,
            tool,
            subagent,
            input,
            likeness,
            signs,
            asked_us: None,
        });
        self.calls.drain(..self.calls.len().saturating_sub(MAX_OPEN_CALLS));
    }

    /// A request for permission has no id, and after a rewrite not even the same input.
    fn ask(&mut self, ask: &Facts, signs: CommandSigns, time_us: i64) {
        let calls = self.calls.iter_mut();
        let fitting = calls.filter(|call| call.tool == ask.tool && call.subagent == ask.subagent);
        if let Some(call) = fitting.max_by_key(|call| call.input == ask.input) {
            (call.asked_us, call.signs) = (Some(time_us), signs);
        }
    }

    /// For an agent whose only word of a question is a notice, with the command in its details.
    fn announce(&mut self, notice: &Record) {
        let command = Key::Command.of(&notice.body["details"]).as_str().unwrap_or_default();
        let signs = CommandSigns::of(command);
        if let Some(call) =
            self.calls.iter_mut().rfind(|call| call.signs == signs && !signs.is_empty())
        {
            call.asked_us = Some(notice.time_us);
        }
    }

    fn close(&mut self, id: &Option<String>, likeness: Option<u16>) {
        self.calls.retain(|call| !call.is_named_by(id, likeness));
    }

    fn close_thread(&mut self, event: &Facts) {
        self.calls.retain(|call| call.subagent != event.subagent);
    }

    /// What has changed since the last report. Signs of life are given only while `is_live`.
    pub fn news(
        &self,
        dialect: &dyn Installable,
        transcript: Option<&Path>,
        is_live: bool,
    ) -> Vec<News> {
        let Some(process) = self.process else { return Vec::new() };
        if !process.runs() {
            return vec![(clock::now_us(), Status::Gone.into())];
        }

        let answer = |call: &OpenCall| {
            let asked_us = call.asked_us?;
            let free_us = transcript
                .and_then(|path| dialect.free_since_us(&ThisMachine, path, process.pid))
                .filter(|free_us| *free_us > asked_us && clock::age(*free_us) >= SETTLED_AFTER);
            let started_us =
                || (!call.signs.is_empty()).then(|| process.started_us(&call.signs, asked_us))?;
            Some(call.answered(asked_us, free_us.or_else(started_us)?))
        };
        let mut news: Vec<News> = self.calls.iter().filter_map(answer).collect();

        if is_live && self.in_turn && clock::age(self.heard_us) > SIGN_OF_LIFE_EVERY {
            news.push((clock::now_us(), Status::Alive.into()));
        }
        news
    }

    pub fn note_sent(&mut self, report: &StatusReport) {
        match report.status {
            Status::Answered => self.close(&report.tool_use_id, report.likeness),
            Status::Alive => self.heard_us = clock::now_us(),
            Status::Gone => *self = Self::default(),
            Status::Delegated => {}
        }
    }
}
