//! Turns the rows of a session's transcripts into records.

use std::path::Path;

use hooktrail_core::capture::{Capture, Level, Origin, Redacted};
use hooktrail_core::dialects::{self, Installable};
use hooktrail_core::wire::{Record, RecordKind};
use serde_json::Value;

use super::{MAIN, Session};
use crate::clock;
use crate::ship::Draft;
use crate::spool::DropReason;
use crate::transcript::Sink;

impl Session {
    /// The time of a row, unless that is of the session's past.
    fn time_if_new(&self, timestamp: Option<&str>) -> Option<i64> {
        let time_us = timestamp.and_then(clock::parse_us).unwrap_or_else(clock::now_us);
        self.history_until_us.is_none_or(|until_us| time_us >= until_us).then_some(time_us)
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
}

pub(super) struct Rows<'a> {
    pub session: &'a mut Session,
    pub id: &'a str,
    /// Whose transcript it is.
    pub subagent: Option<&'a str>,
    /// Those that its rows have told of.
    pub subagents: &'a mut Vec<String>,
    pub dialect: &'a dyn Installable,
    pub capture: &'a Capture,
    pub draft: &'a mut Draft,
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
