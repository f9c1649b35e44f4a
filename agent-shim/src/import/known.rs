//! What the collector has already, from hooks or from earlier imports.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::sources::Source;
use crate::files::Stamp;
use crate::spool::{Position, Recorded};

type Thread = (String, Option<String>);

#[derive(Default)]
pub struct Known {
    live: HashMap<String, Vec<RangeInclusive<i64>>>,
    imported: HashMap<Thread, Vec<RangeInclusive<Position>>>,
    files: HashMap<PathBuf, (Option<Stamp>, i64)>,
    origins: HashMap<u64, Vec<PathBuf>>,
    /// When hooks ran under a release that kept no marks. What has no mark of its own from then is
    /// taken to have been recorded.
    pub unmarked_us: Vec<RangeInclusive<i64>>,
}

impl Known {
    pub fn add(&mut self, recorded: Recorded) {
        match recorded {
            Recorded::Live { session, times_us } => {
                self.live.entry(session).or_default().extend(times_us)
            }
            Recorded::Imported { session, subagent, part } => {
                self.imported.entry((session, subagent)).or_default().push(part);
            }
            Recorded::File { path, stamp, since_us, origin } => {
                let relatives = origin.map(|origin| self.origins.entry(origin).or_default());
                if let Some(relatives) = relatives.filter(|relatives| !relatives.contains(&path)) {
                    relatives.push(path.clone());
                }
                self.files.insert(path, (stamp, since_us));
            }
        }
    }

    pub fn has_whole(&self, source: &Source, since_us: i64) -> bool {
        let read = self.files.get(&source.path);
        read.is_some_and(|(stamp, read_since_us)| {
            *stamp == Some(source.stamp) && *read_since_us <= since_us
        })
    }

    pub fn live_times(&self, session: &str) -> Vec<RangeInclusive<i64>> {
        self.live.get(session).into_iter().flatten().chain(&self.unmarked_us).cloned().collect()
    }

    pub fn imported_parts(
        &self,
        session: &str,
        subagent: Option<&str>,
    ) -> Vec<RangeInclusive<Position>> {
        let thread = (session.to_owned(), subagent.map(str::to_owned));
        self.imported.get(&thread).cloned().unwrap_or_default()
    }

    /// The files that were first read before this one, and begin with the same row.
    pub fn relatives(&self, origin: u64, path: &Path) -> Vec<PathBuf> {
        let all = self.origins.get(&origin).into_iter().flatten();
        all.take_while(|relative| *relative != path).cloned().collect()
    }
}
