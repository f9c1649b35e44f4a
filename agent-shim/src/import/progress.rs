//! What an import tells the person who runs it.

use std::collections::{BTreeMap, HashSet};
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hooktrail_core::dialects::{Installable, Phase};

use super::gate::Standing;
use super::sources::Source;

const ON_TERMINAL_EVERY: Duration = Duration::from_millis(200);
const IN_LOG_EVERY: Duration = Duration::from_secs(5);
const DAMAGED_FILES_NAMED: usize = 10;

pub struct Progress {
    files: usize,
    bytes: u64,
    files_done: usize,
    /// Of the files that are done, and of the current one.
    bytes_done: u64,
    /// A compressed file gives more than its size.
    bytes_at_file_end: u64,
    shown_at: Instant,
    on_terminal: bool,
    agents: BTreeMap<&'static str, Counts>,
    damaged_lines: BTreeMap<PathBuf, u64>,
}

#[derive(Default)]
struct Counts {
    sessions: HashSet<String>,
    live_sessions: HashSet<String>,
    prompts: u64,
    calls: u64,
}

impl Progress {
    pub fn start(sources: &[Source]) -> Self {
        let progress = Self {
            files: sources.len(),
            bytes: sources.iter().map(|source| source.stamp.bytes).sum(),
            files_done: 0,
            bytes_done: 0,
            bytes_at_file_end: 0,
            shown_at: Instant::now(),
            on_terminal: std::io::stderr().is_terminal(),
            agents: BTreeMap::new(),
            damaged_lines: BTreeMap::new(),
        };
        if !sources.is_empty() {
            say!(
                "Reading {} transcript(s), {:.1} MB.",
                progress.files,
                progress.bytes as f64 / 1e6
            );
        }
        progress
    }

    pub fn begin_file(&mut self, source: &Source) {
        self.bytes_done = self.bytes_at_file_end;
        self.bytes_at_file_end += source.stamp.bytes;
        self.files_done += 1;
    }

    pub fn advance(&mut self, bytes: u64) {
        self.bytes_done = (self.bytes_done + bytes).min(self.bytes_at_file_end);
        let (every, end) =
            if self.on_terminal { (ON_TERMINAL_EVERY, '\r') } else { (IN_LOG_EVERY, '\n') };
        if self.shown_at.elapsed() >= every {
            self.shown_at = Instant::now();
            let percent = 100 * self.bytes_done / self.bytes.max(1);
            let _ = write!(
                std::io::stderr(),
                "{percent}%, transcript {} of {}{end}",
                self.files_done,
                self.files
            );
        }
    }

    pub fn count_session(&mut self, dialect: &dyn Installable, session: &str, standing: Standing) {
        let sessions = match standing {
            Standing::New => &mut self.agents.entry(dialect.title()).or_default().sessions,
            Standing::Live => &mut self.agents.entry(dialect.title()).or_default().live_sessions,
            _ => return,
        };
        if !sessions.contains(session) {
            sessions.insert(session.to_owned());
        }
    }

    pub fn count_event(&mut self, dialect: &dyn Installable, phase: Phase) {
        let counts = self.agents.entry(dialect.title()).or_default();
        counts.prompts += u64::from(phase == Phase::Prompt);
        counts.calls += u64::from(phase == Phase::BeforeTool);
    }

    pub fn count_damage(&mut self, path: &Path, lines: u64) {
        if lines > 0 {
            *self.damaged_lines.entry(path.to_owned()).or_default() += lines;
        }
    }

    pub fn finish(&self, is_dry_run: bool) {
        if self.on_terminal {
            let _ = write!(std::io::stderr(), "{:48}\r", "");
        }

        let verb = if is_dry_run { "would import" } else { "imported" };
        for (title, Counts { sessions, live_sessions, prompts, calls }) in &self.agents {
            if !sessions.is_empty() {
                say!(
                    "{title}: {verb} {} session(s), with {prompts} prompt(s) and {calls} call(s).",
                    sessions.len()
                );
            }
            if let count @ 1.. = live_sessions.difference(sessions).count() {
                say!("{title}: left out {count} session(s) that hooks have recorded.");
            }
        }
        if self.agents.values().all(|counts| counts.sessions.is_empty()) {
            say!("Nothing new to import.");
        }

        if let lines @ 1.. = self.damaged_lines.values().sum::<u64>() {
            say!("Skipped {lines} damaged line(s):");
            for (path, lines) in self.damaged_lines.iter().take(DAMAGED_FILES_NAMED) {
                say!("  {lines} in {path:?}");
            }
        }
    }
}
