//! Which parts of which sessions have been recorded, so that an import repeats none of them.
//!
//! The file is only appended to, and a line that is there twice changes nothing.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Spool;
use crate::files::{self, Stamp};
use crate::platform;

/// Past this size, the older half goes. That is some 50,000 sessions.
const MAX_BYTES: u64 = 16 << 20;

/// A place in a transcript: a time, and a count among the records that have that time.
pub type Position = (i64, u64);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// Another collector has none of it.
    pub collector: String,
    #[serde(flatten)]
    pub what: Recorded,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Recorded {
    /// Hooks reported the session during these times.
    Live { session: String, times_us: Vec<RangeInclusive<i64>> },
    /// Of the session's own transcript, or of a subagent's.
    Imported { session: String, subagent: Option<String>, part: RangeInclusive<Position> },
    /// A file has been read to its end.
    File {
        path: PathBuf,
        /// Missing if some of it was left for later.
        stamp: Option<Stamp>,
        since_us: i64,
        /// A digest of the id of its first row, which a fork shares.
        origin: Option<u64>,
    },
}

impl Spool {
    pub fn add_marks(&self, marks: &[Mark]) -> io::Result<()> {
        if marks.is_empty() {
            return Ok(());
        }
        let path = self.marks_path();
        if Stamp::of(&path).is_some_and(|stamp| stamp.bytes > MAX_BYTES) {
            let old = fs::read(&path)?;
            files::replace(&path, &old[old.len() / 2..], None)?;
        }

        // A line that a crash has cut short must not swallow the next.
        let mut lines = b"\n".to_vec();
        lines.extend(marks.iter().filter_map(|mark| files::to_json(mark).ok()).flatten());
        let mut file = platform::private_file().append(true).open(path)?;
        file.write_all(&lines)?;
        file.sync_data()
    }

    pub fn marks(&self) -> io::Result<Vec<Mark>> {
        let Some(file) = files::unless_missing(File::open(self.marks_path()))? else {
            return Ok(Vec::new());
        };
        let mut marks = Vec::new();
        for line in BufReader::new(file).split(b'\n') {
            marks.extend(serde_json::from_slice(&line?).ok());
        }
        Ok(marks)
    }

    fn marks_path(&self) -> PathBuf {
        self.folder.join("recorded.jsonl")
    }
}
