//! Makes batches of entries, transcript rows and drops, each exactly once.
//!
//! A batch is staged, then the ledger is saved, then the entries go and the batch is published.
//! Killed before the save, nothing has happened. Killed after it, the next sealer does the rest.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use hooktrail_core::capture::{Capture, Origin};
use hooktrail_core::dialects::Key;
use hooktrail_core::wire::{Record, RecordKind};
use hooktrail_core::words::Verdict;

use super::draft::Draft;
use super::ledger::Ledger;
use crate::files;
use crate::inventory::Survey;
use crate::project;
use crate::repository::Repositories;
use crate::spool::{Batch, DropReason, Entry, Mark, Role, Spool};
use crate::state::Rules;

/// Which of the tokens that sessions hold back are sealed.
#[derive(Clone, Copy, PartialEq)]
enum Usage {
    All,
    Due,
}

/// Seals all that is there now, and returns the ledger as it then stands.
///
/// `between` runs after each batch, so that a long backlog starts to leave at once.
pub fn seal(
    spool: &Spool,
    rules: &Rules,
    survey: Option<Survey>,
    patience: Duration,
    between: impl FnMut(),
) -> anyhow::Result<Ledger> {
    seal_entries(spool, &spool.ready()?, rules, survey, patience, between)
}

/// As [`seal`], but of the entries it takes only these.
pub fn seal_entries(
    spool: &Spool,
    waiting: &[String],
    rules: &Rules,
    survey: Option<Survey>,
    patience: Duration,
    between: impl FnMut(),
) -> anyhow::Result<Ledger> {
    seal_some(spool, waiting, Usage::All, rules, survey, patience, between)
}

/// As [`seal`], for a caller that stays and comes again: a running turn keeps its tokens.
pub fn seal_what_is_due(
    spool: &Spool,
    rules: &Rules,
    survey: Option<Survey>,
    patience: Duration,
    between: impl FnMut(),
) -> anyhow::Result<Ledger> {
    seal_some(spool, &spool.ready()?, Usage::Due, rules, survey, patience, between)
}

fn seal_some(
    spool: &Spool,
    mut waiting: &[String],
    usage: Usage,
    rules: &Rules,
    mut survey: Option<Survey>,
    patience: Duration,
    mut between: impl FnMut(),
) -> anyhow::Result<Ledger> {
    let capture = rules.capture();
    loop {
        let lock = lock_spool(spool, patience)?;
        let ledger = Ledger::load(spool)?;
        finish_last_batch(spool, &ledger)?;
        let mut sealer =
            Sealer { spool, rules, capture: &capture, usage, ledger, draft: Draft::default() };
        let more = sealer.seal_one(&mut waiting, survey, !spool.is_full(rules))?;
        drop(lock);
        survey = survey.map(|survey| Survey { is_forced: false, ..survey });
        if !more {
            return Ok(sealer.ledger);
        }
        between();
    }
}

/// Puts the parked batches of the collectors that `is_wanted` picks at the end of the queue.
pub fn unpark(
    spool: &Spool,
    patience: Duration,
    is_wanted: impl Fn(&str) -> bool,
) -> anyhow::Result<()> {
    let _lock = lock_spool(spool, patience)?;
    let mut ledger = Ledger::load(spool)?;
    finish_last_batch(spool, &ledger)?;

    for parked in spool.parked()?.iter().filter(|parked| is_wanted(&parked.collector)) {
        if let Some(name) = spool.stage_parked(parked, ledger.next_seq)? {
            (ledger.last_batch, ledger.last_entries) = (name, Vec::new());
            ledger.next_seq += parked.batch.records;
            ledger.save(spool)?;
            finish_last_batch(spool, &ledger)?;
        }
        spool.remove_parked(parked)?;
    }
    Ok(())
}

/// Adds a batch that an import has made, and with it the marks of what it holds.
pub fn seal_imported(
    spool: &Spool,
    draft: &Draft,
    marks: Vec<Mark>,
    patience: Duration,
) -> anyhow::Result<()> {
    let _lock = lock_spool(spool, patience)?;
    let mut ledger = Ledger::load(spool)?;
    finish_last_batch(spool, &ledger)?;

    if draft.records == 0 {
        return Ok(spool.add_marks(&marks)?);
    }
    commit(spool, &mut ledger, draft, Vec::new(), marks)?;
    Ok(spool.correct_meter()?)
}

fn commit(
    spool: &Spool,
    ledger: &mut Ledger,
    draft: &Draft,
    entries: Vec<String>,
    marks: Vec<Mark>,
) -> anyhow::Result<()> {
    if draft.records > 0 {
        ledger.last_batch = spool.stage(ledger.next_seq, draft.records, &draft.lines)?;
        (ledger.last_entries, ledger.last_marks) = (entries, marks);
        ledger.next_seq += draft.records as u64;
    }
    ledger.save(spool)?;
    Ok(finish_last_batch(spool, ledger)?)
}

fn lock_spool(spool: &Spool, patience: Duration) -> anyhow::Result<File> {
    let lock = files::lock(&spool.lock_path(Role::Sealer), patience)?;
    lock.context("another hooktrail-shim holds the spool and makes no progress")
}

fn finish_last_batch(spool: &Spool, ledger: &Ledger) -> std::io::Result<()> {
    for Batch { name, .. } in spool.staged_batches()? {
        if name == ledger.last_batch {
            spool.remove_entries(&ledger.last_entries)?;
            spool.add_marks(&ledger.last_marks)?;
            spool.publish(&name)?;
        } else {
            spool.discard_staged(&name)?;
        }
    }
    Ok(())
}

struct Sealer<'a> {
    spool: &'a Spool,
    rules: &'a Rules,
    capture: &'a Capture,
    usage: Usage,
    ledger: Ledger,
    draft: Draft,
}

impl Sealer<'_> {
    /// Says whether there is more to seal. Entries always shrink by it; rows and reports of drops
    /// would add to the spool, so without space they wait where they are.
    fn seal_one(
        &mut self,
        waiting: &mut &[String],
        survey: Option<Survey>,
        has_space: bool,
    ) -> anyhow::Result<bool> {
        let entries = self.add_entries(waiting)?;
        let mut more = !waiting.is_empty();
        if has_space && !more {
            for (id, session) in &mut self.ledger.sessions {
                more |= session.read_transcripts(id, self.capture, &mut self.draft);
                if !self.draft.has_room() {
                    more = true;
                } else if self.usage == Usage::All || session.has_usage_due() {
                    session.send_usage(id, self.capture, &mut self.draft);
                }
            }
            if !more {
                let forgotten = self.ledger.forget_old_sessions().into_iter();
                let mark = |what| Mark { collector: self.rules.collector(), what };
                self.spool.add_marks(&Vec::from_iter(forgotten.map(mark)))?;
            }
            self.count_hooks_drops();
        }
        if let Some(survey) = survey.filter(|_| has_space) {
            // In front, so that the collector knows a hook's version before it counts its runs.
            let inventory = &mut self.ledger.inventory;
            self.draft.add_in_front(&inventory.changes(survey, self.rules, self.capture)?);
            more |= inventory.has_more();
        }
        self.draft.add_drop_reports(self.capture);
        let (spool, ledger, draft) = (self.spool, &mut self.ledger, &self.draft);
        commit(spool, ledger, draft, entries, Vec::new())?;
        if waiting.is_empty() {
            spool.correct_meter()?;
        }
        // Sealing the entries may have made the space that rows were waiting for.
        Ok(more || (!has_space && draft.records > 0))
    }

    fn add_entries(&mut self, waiting: &mut &[String]) -> std::io::Result<Vec<String>> {
        let mut taken = Vec::new();
        let mut projects: HashMap<PathBuf, Option<String>> = HashMap::new();
        let mut repositories = Repositories::new(self.capture);
        while self.draft.has_room()
            && let Some(name) = waiting.split_off_first()
        {
            // Another sealer may have had it since the listing.
            let Some(entry) = files::unless_missing(self.spool.read_entry(name))? else { continue };
            taken.push(name.clone());
            let Some(entry) = entry else {
                self.draft.count_drops(DropReason::Corrupt, 1);
                continue;
            };
            let leads = entry.leads.clone();
            let mut record = self.completed(entry);
            if let Some(cwd) = leads.cwd.clone() {
                if record.kind == RecordKind::Event.as_str() {
                    self.ledger.inventory.notice(&record, &cwd);
                    record.repository =
                        repositories.of_event(&record, &cwd, &mut self.ledger.calls);
                }
                let project = projects.entry(cwd).or_insert_with_key(|cwd| self.project_of(cwd));
                record.project.clone_from(project);
            }
            if let Some(id) = record.session_id.clone() {
                let session = self.ledger.sessions.entry(id).or_default();
                session.observe(&mut record, &leads);
                if self.rules.has_exceptions() {
                    session.remember_if_withheld(&record.body);
                }
            }
            self.draft.add(&record);
        }
        Ok(taken)
    }

    /// The name comes from the disk, not from the redacted event.
    fn project_of(&self, cwd: &Path) -> Option<String> {
        project::name(cwd).map(|name| self.capture.text(&name))
    }

    fn completed(&self, entry: Entry) -> Record {
        let outdated = !entry.obeys(self.rules);
        let mut record = entry.record;
        let is_run = record.kind == RecordKind::HookRun.as_str();
        if is_run
            && record.body["verdict"] == Verdict::Timeout.as_str()
            && record.body["duration_us"].is_null()
            && entry.touched_us > record.time_us
        {
            record.body["duration_us"] = (entry.touched_us - record.time_us).into();
        }
        if outdated {
            let body = record.body.take();
            let (event, tool) = (Key::EventName.of(&body).clone(), Key::ToolName.of(&body).clone());
            let redacted = if record.kind == RecordKind::Event.as_str() {
                self.capture.event(body)
            } else {
                let origin = Origin { event: event.as_str(), tool: tool.as_str(), level: None };
                self.capture.evidence(body, origin)
            };
            record.set_body(redacted);
        }
        record
    }

    fn count_hooks_drops(&mut self) {
        for &reason in DropReason::ALL {
            let total = self.spool.dropped(reason);
            let reported = self.ledger.reported_drops.insert(reason.to_string(), total);
            // A count that went down was deleted, and has started again.
            let new = total.checked_sub(reported.unwrap_or(0)).unwrap_or(total);
            self.draft.count_drops(reason, new);
        }
    }
}
