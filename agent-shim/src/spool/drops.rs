//! Counts of records that were given up.
//!
//! A count is the length of a file. Appending needs no lock, and a file can grow by a hole even
//! when the disk is full.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use super::{DROPPED, Spool};
use crate::files::Stamp;
use crate::platform;

hooktrail_core::words! {
    pub enum DropReason {
        SpoolFull = "spool-full",
        WriteFailed = "write-failed",
        TooLarge = "too-large",
        Corrupt = "corrupt",
        Refused = "refused",
        UnreadableRow = "unreadable-row",
    }
}

impl Spool {
    /// Best effort: on a read-only disk there is nowhere to count.
    pub fn count_drops(&self, reason: DropReason, count: u64) {
        let path = self.tally_path(reason);
        let tally = platform::private_file().append(true).open(&path);
        if tally.and_then(|mut tally| tally.write_all(&vec![0; count as usize])).is_err() {
            let tally = File::options().write(true).open(&path);
            let _ = tally.and_then(|tally| tally.set_len(tally.metadata()?.len() + count));
        }
    }

    /// Since the spool was made.
    pub fn dropped(&self, reason: DropReason) -> u64 {
        Stamp::of(&self.tally_path(reason)).map_or(0, |tally| tally.bytes)
    }

    pub(super) fn tally_path(&self, reason: DropReason) -> PathBuf {
        self.path(DROPPED, reason.as_str())
    }
}
