//! Reports what configures the agents on this machine. It only reads files, and starts nothing.
//!
//! It runs while a batch is sealed, and so never in a hook. What was sent is kept in the ledger,
//! and is therefore committed with the batch that holds it.

mod disk;
mod hooks;
mod places;
mod scan;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hooktrail_core::capture::Capture;
use hooktrail_core::dialects::{Key, Phase};
use hooktrail_core::text;
use hooktrail_core::wire::{Inventory, InventoryItem, Occasion, Record, RecordKind, SourceState};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::places::Source;
use self::scan::{Scan, Scanned};
use crate::files::Stamp;
use crate::state::{Rules, State};
use crate::{clock, project, random};

pub const SCAN_EVERY: Duration = Duration::from_secs(60);
/// A collector may have lost a report, as after a restore, and no answer of its says so.
const RESEND_AFTER: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const PROJECT_LIFETIME: Duration = Duration::from_secs(90 * 24 * 60 * 60);
const MAX_PROJECTS: usize = 100;
/// What goes beyond these is left for the next batch.
pub const RECORDS_IN_BATCH: usize = 50;
const BYTES_IN_BATCH: usize = 2 << 20;

/// A request to look at the machine while sealing.
#[derive(Clone, Copy)]
pub struct Survey<'a> {
    pub state: &'a State,
    /// Otherwise it looks only if something points to a change.
    pub is_forced: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// The device and the collector that `sent` is true for.
    recipient: String,
    local_key: String,
    /// When all that a scan had found was last sealed, or 0.
    scanned_us: i64,
    is_due: bool,
    projects: BTreeMap<PathBuf, Project>,
    /// By the source's id.
    sent: BTreeMap<String, Sent>,
    /// Hooks' files and scripts. A change to one is reported ahead of the runs that follow it.
    watched: BTreeMap<PathBuf, Option<Stamp>>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Project {
    used_us: i64,
    was_scanned: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Sent {
    source: Source,
    digest: u64,
    time_us: i64,
}

impl Memory {
    /// An agent reads a project's settings at the top of its repository, and where it was started.
    pub fn notice(&mut self, event: &Record, cwd: &Path) {
        let phase = Key::EventName.of(&event.body).as_str().map(Phase::of);
        self.is_due |= matches!(phase, Some(Phase::SessionStart | Phase::SettingsChange));

        let started_in = (phase == Some(Phase::SessionStart)).then_some(cwd);
        for folder in started_in.into_iter().chain([project::root(cwd).unwrap_or(cwd)]) {
            if folder.to_str().is_some() && folder.is_dir() {
                let project = self.projects.entry(folder.to_owned()).or_default();
                project.used_us = clock::now_us();
                self.is_due |= !project.was_scanned;
            }
        }
    }

    /// Whether the last [`Self::changes`] has left some for the next batch.
    pub fn has_more(&self) -> bool {
        self.is_due
    }

    /// A record for each source that is not as it was last sent.
    pub fn changes(
        &mut self,
        survey: Survey,
        rules: &Rules,
        capture: &Capture,
    ) -> io::Result<Vec<Record>> {
        let has_changed = |(path, stamp): (&PathBuf, &Option<Stamp>)| Stamp::of(path) != *stamp;
        let is_due = std::mem::take(&mut self.is_due)
            || survey.is_forced
            || self.scanned_us == 0
            || self.watched.iter().any(has_changed);
        let device = if is_due { survey.state.device().ok().flatten() } else { None };
        let (Some(device), Some(home)) = (device, survey.state.home().to_str()) else {
            return Ok(Vec::new());
        };

        let recipient = format!("{} {}", rules.collector(), device.id);
        if recipient != self.recipient {
            let projects = std::mem::take(&mut self.projects);
            *self =
                Self { recipient, local_key: random::hex::<32>()?, projects, ..Self::default() };
        }
        self.forget_old_projects();
        self.add_known_projects(survey.state);

        let now_us = clock::now_us();
        let mut scan = Scan::new(capture, home, &self.local_key);
        let mut found = scan.machine(survey.state, self.projects.keys());
        self.watched = scan.into_watched();
        found.extend(self.no_longer_found(&found));

        let (mut records, mut bytes) = (Vec::new(), 0);
        for scanned in found {
            if records.len() >= RECORDS_IN_BATCH || bytes >= BYTES_IN_BATCH {
                self.is_due = true;
                return Ok(records);
            }

            let said = json!([scanned.state, scanned.items]).to_string();
            if self.is_news(&scanned, text::digest(said.as_bytes()), now_us) {
                let agent = scanned.source.agent.clone();
                let body = capture.inventory(self.report(scanned, now_us));
                records.push(Record::new(RecordKind::Inventory, now_us, &agent, body));
                bytes += said.len();
            }
        }

        self.scanned_us = now_us;
        self.projects.values_mut().for_each(|project| project.was_scanned = true);
        Ok(records)
    }

    fn forget_old_projects(&mut self) {
        self.projects.retain(|folder, project| {
            clock::age(project.used_us) < PROJECT_LIFETIME && !disk::is_absent(folder)
        });

        let mut times_us = Vec::from_iter(self.projects.values().map(|project| project.used_us));
        times_us.sort_unstable_by(|one, other| other.cmp(one));
        if let Some(too_old_us) = times_us.get(MAX_PROJECTS) {
            self.projects.retain(|_, project| project.used_us > *too_old_us);
        }
    }

    /// They take the room that is left, and are the first to give it up.
    fn add_known_projects(&mut self, state: &State) {
        let used_us = clock::now_us() - PROJECT_LIFETIME.as_micros() as i64 / 2;
        for folder in places::known_projects(state) {
            if self.projects.len() < MAX_PROJECTS && folder.is_absolute() && folder.is_dir() {
                self.projects.entry(folder).or_insert(Project { used_us, was_scanned: false });
            }
        }
    }

    /// A folder that cannot be listed hides its files, which are not gone for that.
    fn no_longer_found(&self, found: &[Scanned]) -> Vec<Scanned> {
        let ids = BTreeSet::from_iter(found.iter().map(|scanned| scanned.source.id()));
        let unreadable = found.iter().filter(|scanned| scanned.state == SourceState::Unreadable);
        let unreadable = Vec::from_iter(unreadable.map(|scanned| &scanned.source.path));

        let lost = self.sent.iter().filter(|(id, _)| !ids.contains(*id));
        lost.map(|(_, Sent { source, .. })| {
            let state = match &source.project {
                Some(folder) if !self.projects.contains_key(folder) => SourceState::Forgotten,
                _ if unreadable.iter().any(|folder| source.path.starts_with(folder)) => {
                    SourceState::Unreadable
                }
                _ => SourceState::Absent,
            };
            Scanned::without_items(source.clone(), state)
        })
        .collect()
    }

    /// If it is, it counts as sent from now on. Of a file that configures nothing, and never did,
    /// nothing is said.
    fn is_news(&mut self, scanned: &Scanned, digest: u64, now_us: i64) -> bool {
        let id = scanned.source.id();
        if scanned.state.is_complete() && scanned.items.is_empty() {
            return self.sent.remove(&id).is_some();
        }

        let is_known =
            |sent: &Sent| sent.digest == digest && clock::age(sent.time_us) < RESEND_AFTER;
        if self.sent.get(&id).is_some_and(is_known) {
            return false;
        }
        self.sent.insert(id, Sent { source: scanned.source.clone(), digest, time_us: now_us });
        true
    }

    fn report(&self, scanned: Scanned, now_us: i64) -> Inventory<InventoryItem> {
        let Scanned { source, state, items, modified_us } = scanned;
        let project = source.project.as_ref().and_then(|folder| self.projects.get(folder));
        let occasion = match project {
            _ if self.scanned_us == 0 => Occasion::Baseline,
            Some(project) if !project.was_scanned => Occasion::NewProject,
            _ => Occasion::Later,
        };

        // An older time is that of a copy, or of a file that has nothing to do with the change.
        let tells_when = occasion != Occasion::Later || modified_us > self.scanned_us;
        Inventory {
            source: source.id(),
            project: source.project.as_deref().and_then(project::name),
            file: source.label,
            scope: source.scope,
            state,
            occasion,
            age_us: if tells_when && modified_us > 0 { (now_us - modified_us).max(0) } else { 0 },
            items,
        }
    }
}
