//! Records on their way to the collector.
//!
//! A record is in exactly one place: being written in `open/`, waiting in `ready/`, or sealed in
//! `batches/`. It leaves only when it is acknowledged, or counted as dropped.
//!
//! These files are a stored format:
//!
//! | Path | Holds |
//! | --- | --- |
//! | `open/`, `ready/` | One record each, named `TIME-PID.json`. Its last whole line counts: `{"v", "record", "leads", "revision"}`, where `leads` has local paths and `revision` names the policy; neither is sent |
//! | `staged/`, `batches/` | `FIRSTSEQ-COUNT-ID.jsonl.gz`: a header line and the records, as sent. After a new enrolment the header's number is lowered on the way, so that each device counts from 0 |
//! | `refused/` | The last 8 batches that were given up |
//! | `parked/` | What was recorded for an earlier collector or owner |
//! | `ledger.json` | The next sequence number, sessions and transcript offsets. Saving it commits a batch. If it is lost, numbers start again and some transcript rows are sent twice |
//! | `recorded.jsonl` | Which parts of which sessions were recorded, so that `import` repeats none |
//! | `meter`, `dropped/REASON` | Counters, held as the file's length: 4 kB blocks in use, and drops |

mod batches;
mod drops;
mod entries;
mod parked;
mod recorded;

use std::io;
use std::path::PathBuf;

pub use batches::Batch;
pub use drops::DropReason;
pub use entries::{Entry, Leads, OpenEntry};
pub use recorded::{Mark, Position, Recorded};

use crate::files::{self, Stamp};
use crate::platform;
use crate::state::Rules;

pub const DEFAULT_LIMIT: u64 = 256 << 20;

/// Files are charged in whole blocks, as a disk charges them.
const BLOCK: u64 = 4096;

const OPEN: &str = "open";
const READY: &str = "ready";
const STAGED: &str = "staged";
const BATCHES: &str = "batches";
const REFUSED: &str = "refused";
const PARKED: &str = "parked";
const DROPPED: &str = "dropped";
/// Its length is the number of blocks in use, so a hook enforces the limit with one `fstat`.
const METER: &str = "meter";

#[derive(Clone, Debug)]
pub struct Spool {
    folder: PathBuf,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Backlog {
    pub records: u64,
    pub bytes: u64,
}

/// What a process may be the only one to do.
#[derive(Clone, Copy)]
pub enum Role {
    Shipper,
    Sealer,
    Sender,
    Enroller,
}

impl Spool {
    pub fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Also makes every file that must still work once the disk is full.
    pub fn create(&self) -> io::Result<()> {
        platform::create_private_folder(&self.folder)?;
        for name in [OPEN, READY, STAGED, BATCHES, REFUSED, DROPPED] {
            platform::create_private_folder(&self.folder.join(name))?;
        }
        let tallies = DropReason::ALL.iter().map(|reason| self.tally_path(*reason));
        let locks = [Role::Shipper, Role::Sealer, Role::Sender].map(|role| self.lock_path(role));
        for path in tallies.chain(locks).chain([self.folder.join(METER)]) {
            platform::private_file().append(true).open(path)?;
        }
        Ok(())
    }

    pub fn ledger_path(&self) -> PathBuf {
        self.folder.join("ledger.json")
    }

    pub fn lock_path(&self, role: Role) -> PathBuf {
        self.folder.join(match role {
            Role::Shipper => "shipper.lock",
            Role::Sealer => "seal.lock",
            Role::Sender => "send.lock",
            Role::Enroller => "enroll.lock",
        })
    }

    /// The entries that are ready and were recorded before this time. Their names start with it.
    pub fn ready_before(&self, time_us: i64) -> io::Result<Vec<String>> {
        let mut names = self.ready()?;
        names.retain(|name| *name < format!("{time_us:016}"));
        Ok(names)
    }

    pub fn backlog(&self) -> io::Result<Backlog> {
        let mut backlog = Backlog::default();
        let entries = self.ready()?.into_iter().map(|name| (self.path(READY, &name), 1));
        let batches = self.batches()?;
        let batches = batches.iter().map(|batch| (self.path(BATCHES, &batch.name), batch.records));
        for (path, records) in entries.chain(batches) {
            backlog.records += records;
            backlog.bytes += Stamp::of(&path).map_or(0, |stamp| stamp.bytes);
        }
        Ok(backlog)
    }

    /// As the meter has it.
    pub fn used_bytes(&self) -> u64 {
        Stamp::of(&self.folder.join(METER)).map_or(0, |meter| meter.bytes * BLOCK)
    }

    pub fn is_full(&self, rules: &Rules) -> bool {
        self.used_bytes() >= rules.spool_limit_bytes
    }

    /// Hooks only ever add to the meter. This sets it back to what is really in use.
    pub fn correct_meter(&self) -> io::Result<()> {
        let mut blocks = 0;
        for folder in [BATCHES, OPEN, READY] {
            for name in files::names_in(&self.folder.join(folder))? {
                let stamp = Stamp::of(&self.path(folder, &name));
                blocks += stamp.map_or(0, |stamp| stamp.bytes.div_ceil(BLOCK));
            }
        }
        platform::private_file().write(true).open(self.folder.join(METER))?.set_len(blocks)
    }

    fn path(&self, folder: &str, name: &str) -> PathBuf {
        self.folder.join(folder).join(name)
    }
}
