//! Imports one transcript: a session's own, or a subagent's.

use std::collections::HashSet;
use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use hooktrail_core::capture::Capture;
use hooktrail_core::dialects::{self, Meter, Moment, Phase, Reading, Replay, Spent, Story};
use hooktrail_core::text::digest;
use hooktrail_core::wire::{Record, RecordKind};
use serde_json::{Value, json};

use super::Import;
use super::gate::{Gate, Standing};
use super::sources::{Rows, Source};
use super::writer::Stopped;
use crate::repository::{Calls, Repositories};
use crate::ship::Session;
use crate::spool::{Position, Recorded};
use crate::usage::HeldUsage;
use crate::{clock, project};

/// So many rows of the files that a session may be forked from are recognised.
const MAX_COPIES: usize = 1_000_000;

pub struct Thread<'a, 'run> {
    import: &'a mut Import<'run>,
    source: &'a Source,
    replay: Box<dyn Replay>,
    story: Story,
    /// Selects the rows' allowed fields, as it does beside hooks.
    session: Session,
    /// Made at the first record, when the rows have said whose they are.
    identity: Option<Identity>,
    repositories: Repositories<'run>,
    calls: Calls,
    meter: Meter,
    usage: HeldUsage,
    origin: Option<u64>,
    copies: HashSet<u64>,
    /// What has been added since the last mark.
    unmarked: Option<RangeInclusive<Position>>,
    /// The time of the last record, if it was new.
    last_new_us: Option<i64>,
    /// Some record was passed over.
    has_past: bool,
    is_left_for_later: bool,
}

struct Identity {
    session: String,
    subagent: Option<String>,
    project: Option<String>,
    gate: Gate,
}

impl<'a, 'run> Thread<'a, 'run> {
    pub fn new(import: &'a mut Import<'run>, source: &'a Source, replay: Box<dyn Replay>) -> Self {
        Self {
            repositories: Repositories::new(import.capture),
            import,
            source,
            replay,
            story: Story::new(source.dialect),
            session: Session::default(),
            identity: None,
            calls: Calls::default(),
            meter: Meter::default(),
            usage: HeldUsage::default(),
            origin: None,
            copies: HashSet::new(),
            unmarked: None,
            last_new_us: None,
            has_past: false,
            is_left_for_later: false,
        }
    }

    /// What was read before a failure is kept.
    pub fn run(mut self) -> Result<io::Result<()>, Stopped> {
        let read = match Rows::open(&self.source.path) {
            Ok(rows) => self.read_rows(rows)?,
            Err(error) => Err(error),
        };
        self.story.end_turn();
        self.take_moments()?;
        if let Some(time_us) = self.last_new_us.filter(|_| !self.is_left_for_later) {
            self.add_boundary(Phase::SessionEnd, json!({"reason": "other"}), time_us + 1);
        }
        self.mark();

        let is_open = self.identity.as_ref().is_some_and(|identity| identity.gate.is_open());
        let is_whole = read.is_ok() && !is_open && !self.is_left_for_later;
        self.import.remember(Recorded::File {
            path: self.source.path.clone(),
            stamp: is_whole.then_some(self.source.stamp),
            since_us: self.import.wanted_us.start,
            origin: self.origin,
        });
        self.hand_over_if_full()?;
        Ok(read)
    }

    fn read_rows(&mut self, mut rows: Rows) -> Result<io::Result<()>, Stopped> {
        let read = loop {
            match rows.next(&*self.replay) {
                Ok(Some((line, bytes))) => {
                    line.into_iter().try_for_each(|row| self.read_row(row))?;
                    self.import.progress.advance(bytes);
                }
                other => break other.map(drop),
            }
        };
        self.import.progress.count_damage(&self.source.path, rows.damaged_lines);
        Ok(read)
    }

    fn read_row(&mut self, mut row: Value) -> Result<(), Stopped> {
        // A running total goes on from the rows that were copied.
        let spent = self.meter.read(self.source.dialect, &row, self.import.capture);
        if self.replay.is_copy(&row) || self.is_in_relative(&row) {
            return Ok(());
        }
        self.story.read(&mut *self.replay, &mut row);
        let parts = self.session.select(self.source.dialect, &row);
        self.take_moments()?;
        self.hold_usage(spent)?;

        for part in parts {
            let written = part["timestamp"].as_str().unwrap_or(&self.story.timestamp);
            let Some(time_us) = clock::parse_us(written) else { continue };

            // Codex names a turn's sandbox before its prompt, which may be the first event.
            if self.identity.is_none()
                && Reading::of_row(self.source.dialect, &part).facts.sandbox.is_some()
            {
                self.identity = self.identify();
            }
            if self.admits(time_us, Phase::Other) {
                let (cwd, subagent) = (self.story.cwd.as_deref(), self.story.subagent.as_deref());
                let body = self.session.capture_part(
                    self.source.dialect,
                    part,
                    cwd,
                    subagent,
                    self.import.capture,
                );
                self.add(Record::new(
                    RecordKind::Transcript,
                    time_us,
                    self.source.dialect.name(),
                    body,
                ));
                self.hand_over_if_full()?;
            }
        }
        Ok(())
    }

    fn hold_usage(&mut self, all: Vec<Spent>) -> Result<(), Stopped> {
        for spent in all {
            if self.identity.is_none() {
                self.identity = self.identify();
            }
            let written = spent.timestamp.as_deref().unwrap_or(&self.story.timestamp);
            if let Some((time_us, identity)) = clock::parse_us(written).zip(self.identity.as_ref())
                && identity.gate.is_new(time_us)
            {
                self.usage.add(spent, time_us, self.story.subagent.as_deref());
            }
        }

        if self.usage.is_full() {
            self.add_usage();
            self.hand_over_if_full()?;
        }
        Ok(())
    }

    fn add_usage(&mut self) {
        for record in self.usage.take_records(self.source.dialect.name(), self.import.capture) {
            self.add(record);
        }
    }

    /// Some forks say nothing of being one, but begin with the same row as another file.
    fn is_in_relative(&mut self, row: &Value) -> bool {
        let Some(id) = self.replay.lasting_id(row).map(|id| digest(id.as_bytes())) else {
            return false;
        };
        if self.origin.is_none() {
            self.origin = Some(id);
            self.copies =
                lasting_ids(&self.import.known.relatives(id, &self.source.path), &*self.replay);
        }
        self.copies.contains(&id)
    }

    fn take_moments(&mut self) -> Result<(), Stopped> {
        for Moment { timestamp, earlier_ms, phase, event } in
            std::mem::take(&mut self.story.moments)
        {
            let Some(written_us) = clock::parse_us(&timestamp) else {
                self.import.progress.count_damage(&self.source.path, 1);
                continue;
            };
            let time_us = written_us.saturating_sub(earlier_ms.saturating_mul(1_000)).max(0);

            if self.admits(written_us, phase) {
                self.import.progress.count_event(self.source.dialect, phase);
                self.add_event(event, time_us);
                self.hand_over_if_full()?;
            } else if phase == Phase::BeforeTool && self.import.has_exceptions {
                // A row that is new may quote a call that is not.
                self.session.remember_if_withheld(self.import.capture.event(event).value());
            }
        }
        Ok(())
    }

    /// Whether the record that is next is to be added.
    fn admits(&mut self, time_us: i64, phase: Phase) -> bool {
        // Rows from before the first event tell of no work, and are not worth a session.
        if self.identity.is_none() && phase != Phase::Other {
            self.identity = self.identify();
        }
        let Some(Identity { session, gate, .. }) = &mut self.identity else { return false };
        let standing = gate.pass(time_us, phase);
        let position = gate.position;
        self.import.progress.count_session(self.source.dialect, session, standing);
        self.is_left_for_later |= standing == Standing::Later;

        if standing != Standing::New {
            (self.last_new_us, self.has_past) = (None, true);
            self.mark();
            return false;
        }
        if self.last_new_us.is_none() && phase != Phase::Other {
            let source = if self.has_past { "resume" } else { "startup" };
            self.add_boundary(Phase::SessionStart, json!({"source": source}), time_us - 1);
        }
        if phase != Phase::Other || self.last_new_us.is_some() {
            self.last_new_us = Some(position.0);
        }
        let start = self.unmarked.take().map_or(position, |part| *part.start());
        self.unmarked = Some(start..=position);
        true
    }

    fn identify(&self) -> Option<Identity> {
        let (import, story) = (&*self.import, &self.story);
        let id = import.capture.event(json!({"session_id": story.session_id}));
        let session = dialects::session_id(id.value())?.to_owned();
        let subagent = story.subagent.clone();
        let imported = import.known.imported_parts(&session, subagent.as_deref());
        Some(Identity {
            project: story.cwd.as_deref().and_then(|cwd| project_of(cwd, import.capture)),
            gate: Gate::new(import.wanted_us.clone(), import.known.live_times(&session), imported),
            session,
            subagent,
        })
    }

    /// No transcript says when its session began or ended.
    fn add_boundary(&mut self, phase: Phase, mut fields: Value, time_us: i64) {
        fields["agent_id"] = Value::Null;
        if self.identity.as_ref().is_some_and(|identity| identity.subagent.is_none())
            && let Some(event) = self.story.event(phase, fields)
        {
            self.add_event(event, time_us);
        }
    }

    fn add_event(&mut self, event: Value, time_us: i64) {
        let body = self.import.capture.event(event);
        let mut record = Record::new(RecordKind::Event, time_us, self.source.dialect.name(), body);
        if self.import.has_exceptions {
            self.session.remember_if_withheld(&record.body);
        }
        if let Some(cwd) = self.story.cwd.as_deref().map(Path::new).filter(|cwd| cwd.is_absolute())
        {
            record.repository = self.repositories.of_event(&record, cwd, &mut self.calls);
        }
        self.add(record);
    }

    fn add(&mut self, record: Record) {
        let Some(identity) = &self.identity else { return };
        self.import.writer.add(&Record {
            session_id: Some(identity.session.clone()),
            project: identity.project.clone(),
            agent_version: self.session.agent_version.clone(),
            imported: true,
            ..record
        });
    }

    fn mark(&mut self) {
        // What a mark covers is never read again, so nothing of it may still be held.
        self.add_usage();
        if let Some((part, identity)) = self.unmarked.take().zip(self.identity.as_ref()) {
            let (session, subagent) = (identity.session.clone(), identity.subagent.clone());
            self.import.remember(Recorded::Imported { session, subagent, part });
        }
    }

    fn hand_over_if_full(&mut self) -> Result<(), Stopped> {
        if self.import.writer.is_full() {
            self.mark();
            self.import.writer.hand_over()?;
        }
        Ok(())
    }
}

fn project_of(cwd: &str, capture: &Capture) -> Option<String> {
    project::name(Path::new(cwd)).map(|name| capture.text(&name))
}

fn lasting_ids(paths: &[PathBuf], replay: &dyn Replay) -> HashSet<u64> {
    let mut ids = HashSet::new();
    for mut rows in paths.iter().filter_map(|path| Rows::open(path).ok()) {
        while ids.len() < MAX_COPIES
            && let Ok(Some((line, _))) = rows.next(replay)
        {
            ids.extend(
                line.iter()
                    .filter_map(|row| replay.lasting_id(row))
                    .map(|id| digest(id.as_bytes())),
            );
        }
    }
    ids
}
