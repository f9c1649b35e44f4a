//! One file for each record, as hooks write them: no waiting, no listing and no fsync.
//!
//! A writer keeps its file in `open/` locked, so an unlocked one has lost its writer. The last
//! whole line of a file counts: `wrap` first writes what holds if it is killed, then the truth.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use hooktrail_core::wire::{MAX_RECORD_BYTES, Record};
use serde::{Deserialize, Serialize};

use super::{BLOCK, DropReason, METER, OPEN, READY, Spool};
use crate::files::{self, Stamp};
use crate::state::{FORMAT, Rules};
use crate::{clock, platform};

/// A writer locks its file just after making it, so an empty one gets this long.
const TIME_TO_LOCK: Duration = Duration::from_secs(10);

/// Two lines, each a record and its leads.
const MAX_FILE_BYTES: u64 = 4 * MAX_RECORD_BYTES as u64;

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub v: u32,
    pub record: Record,
    #[serde(default)]
    pub leads: Leads,
    /// Of the policy that it was captured under.
    #[serde(default)]
    revision: Option<i64>,
    /// When the file was last touched: for a killed wrapper, its last sign of life.
    #[serde(skip)]
    pub touched_us: i64,
}

impl Entry {
    pub fn new(record: Record, leads: Leads, rules: &Rules) -> Self {
        Self { v: FORMAT, record, leads, revision: rules.revision, touched_us: 0 }
    }

    pub fn obeys(&self, rules: &Rules) -> bool {
        self.revision.is_some() && self.revision == rules.revision
    }
}

/// What the shipper needs in order to follow a session. It stays on this machine.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Leads {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent_transcript: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_pid: Option<u32>,
}

/// An entry that its writer may still amend.
pub struct OpenEntry {
    file: File,
    name: String,
    spool: Spool,
}

impl Spool {
    /// Writes the entry, or counts it as dropped.
    pub fn open_entry(&self, entry: &Entry, limit_bytes: u64) -> Option<OpenEntry> {
        let line = files::to_json(entry).unwrap_or_default();
        let write = || self.write_first_line(&line, entry.record.time_us, limit_bytes);
        let written = match write() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.create().and_then(|()| write())
            }
            other => other,
        };
        written
            .unwrap_or(Err(DropReason::WriteFailed))
            .inspect_err(|reason| self.count_drops(*reason, 1))
            .ok()
    }

    fn write_first_line(
        &self,
        line: &[u8],
        time_us: i64,
        limit_bytes: u64,
    ) -> io::Result<Result<OpenEntry, DropReason>> {
        let mut meter = platform::private_file().append(true).open(self.folder.join(METER))?;
        let blocks = (line.len() as u64).div_ceil(BLOCK);
        if (meter.metadata()?.len() + blocks) * BLOCK > limit_bytes {
            return Ok(Err(DropReason::SpoolFull));
        }
        meter.write_all(&vec![0; blocks as usize])?;
        let name = format!("{time_us:016}-{}.json", std::process::id());
        let path = self.path(OPEN, &name);
        let mut file = platform::private_file().write(true).create_new(true).open(&path)?;
        // Only a shipper that is looking for lost writers could hold it, and not this early.
        let _ = file.try_lock();
        file.write_all(line).inspect_err(|_| drop(fs::remove_file(&path)))?;
        Ok(Ok(OpenEntry { file, name, spool: self.clone() }))
    }

    /// Makes ready what killed writers left behind. Says whether any writer is still at work.
    pub fn adopt_abandoned(&self) -> io::Result<bool> {
        let mut at_work = false;
        for name in files::names_in(&self.folder.join(OPEN))? {
            let path = self.path(OPEN, &name);
            let Some(stamp) = Stamp::of(&path) else { continue };
            let settled = stamp.bytes > 0 || clock::age(stamp.modified_us) > TIME_TO_LOCK;
            if settled && File::open(&path).is_ok_and(|file| file.try_lock_shared().is_ok()) {
                files::unless_missing(fs::rename(path, self.path(READY, &name)))?;
            } else {
                at_work = true;
            }
        }
        Ok(at_work)
    }

    /// Oldest first.
    pub fn ready(&self) -> io::Result<Vec<String>> {
        files::names_in(&self.folder.join(READY))
    }

    /// `None` if the file holds no entry.
    pub fn read_entry(&self, name: &str) -> io::Result<Option<Entry>> {
        let path = self.path(READY, name);
        let Some(stamp) = Stamp::of(&path) else { return fs::symlink_metadata(path).map(|_| None) };
        let mut bytes = Vec::new();
        match File::open(path) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(None),
            file => file?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?,
        };
        let mut lines = bytes.rsplit(|byte| *byte == b'\n');
        let entry = lines.find_map(|line| serde_json::from_slice(line).ok());
        Ok(entry.map(|entry| Entry { touched_us: stamp.modified_us, ..entry }))
    }

    pub fn remove_entries(&self, names: &[String]) -> io::Result<()> {
        for name in names {
            let path = self.path(READY, name);
            let removed =
                if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
            files::unless_missing(removed)?;
        }
        platform::sync_folder(&self.folder.join(READY))
    }
}

impl OpenEntry {
    /// Leaves a sign of life.
    pub fn touch(&self) {
        let _ = self.file.set_modified(SystemTime::now());
    }

    /// Hands the entry to the shipper. Should that fail, the shipper adopts it.
    pub fn close(self) {
        // On Windows nobody else could read it while it is locked.
        drop(self.file);
        let _ = fs::rename(self.spool.path(OPEN, &self.name), self.spool.path(READY, &self.name));
    }

    /// Hands over `entry` in place of what was written before.
    pub fn close_as(mut self, entry: &Entry) {
        if files::to_json(entry).and_then(|line| self.file.write_all(&line)).is_ok() {
            return self.close();
        }
        let _ = fs::remove_file(self.spool.path(OPEN, &self.name));
        self.spool.count_drops(DropReason::WriteFailed, 1);
    }
}
