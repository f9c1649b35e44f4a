//! Tells an idle machine from one whose agent has worked unrecorded, by the agents' transcripts.
//!
//! Unlike the proof in `silence`, this outlasts the next hook: a session that was missed stays
//! missed until `import` reads it, or a week has passed.

use std::path::Path;
use std::time::Duration;

use hooktrail_core::dialects::Installable;

use super::silence;
use super::status::Inspection;
use crate::clock;
use crate::files::Stamp;
use crate::ship::Ledger;
use crate::spool::Recorded;
use crate::state::State;

const REMEMBERED_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// Of each agent, the newest so many that the record does not account for.
const MAX_TRANSCRIPTS_READ: usize = 16;
/// How far a session's last hook may be from its last rows.
const LEEWAY_US: i64 = 60_000_000;
/// Gemini CLI names a transcript by only so much of its session's id.
const NAMING_CHARACTERS: usize = 8;

#[derive(Clone, Copy)]
pub struct UnrecordedTurn {
    pub agent: &'static str,
    pub ended_us: i64,
}

/// The latest since the device enrolled.
pub fn latest(state: &State, agents: &[Inspection], enrolled_us: i64) -> Option<UnrecordedTurn> {
    let now_us = clock::now_us();
    let since_us = enrolled_us.max(now_us - REMEMBERED_FOR.as_micros() as i64);
    let mut known = None;

    let turns = agents.iter().filter_map(|agent| {
        let dialect = agent.dialect;
        let folder = dialect.profile().config_folder_of(&agent.hooks_file);
        let mut paths = silence::newest_transcripts(dialect, folder, since_us);
        if paths.is_empty() {
            return None;
        }

        let known: &Known = known.get_or_insert_with(|| Known::read(state));
        let last_hook_us = silence::last_hook_us(state, dialect);
        paths.retain(|path| !known.accounts_for(path, last_hook_us));

        let ended_us = paths.iter().take(MAX_TRANSCRIPTS_READ).find_map(|path| {
            let ended_us = silence::last_turn_us(dialect, path)?;
            let is_recent = (since_us..=now_us).contains(&ended_us);
            (is_recent && known.lacks(state, dialect, path, ended_us)).then_some(ended_us)
        })?;
        Some(UnrecordedTurn { agent: dialect.name(), ended_us })
    });
    turns.max_by_key(|turn| turn.ended_us)
}

/// What hooks and imports have recorded, on every host that shares this home.
struct Known {
    recorded: Vec<Recorded>,
    /// Events from this time on may still wait in the spool, where their sessions are not known.
    sealed_until_us: i64,
}

impl Known {
    fn read(state: &State) -> Self {
        let mut known = Self { recorded: Vec::new(), sealed_until_us: clock::now_us() };
        for host in state.of_every_host() {
            // In this order, since an event moves from the spool to the ledger, and on to the marks.
            let spool = host.spool();
            let waiting = spool.ready_before(known.sealed_until_us).unwrap_or_default();
            let times_us = waiting.iter().filter_map(|name| name.get(..16)?.parse().ok());
            known.sealed_until_us = times_us.fold(known.sealed_until_us, i64::min);

            let ledger = Ledger::load(&spool).unwrap_or_default();
            known.recorded.extend(ledger.live_sessions());
            let marks = spool.marks().unwrap_or_default().into_iter().chain(ledger.last_marks);
            known.recorded.extend(marks.map(|mark| mark.what));
        }
        known
    }

    /// Whether the file need not even be read.
    fn accounts_for(&self, path: &Path, last_hook_us: i64) -> bool {
        let Some(stamp) = Stamp::of(path) else { return true };
        let is_this_import = |recorded: &Recorded| match recorded {
            Recorded::File { path: read, stamp: then, .. } => {
                *then == Some(stamp) && read.file_name() == path.file_name()
            }
            Recorded::Live { .. } | Recorded::Imported { .. } => false,
        };

        (stamp.modified_us <= last_hook_us && self.hooks_saw(path, stamp.modified_us))
            || self.recorded.iter().any(is_this_import)
    }

    fn lacks(&self, state: &State, dialect: &dyn Installable, path: &Path, ended_us: i64) -> bool {
        let is_imported = self.recorded.iter().any(|recorded| match recorded {
            Recorded::Imported { session, subagent: None, part } => {
                is_named_for(path, session) && part.end().0 >= ended_us
            }
            _ => false,
        });
        if is_imported {
            return false;
        }

        let is_settled = ended_us + LEEWAY_US < self.sealed_until_us
            || silence::last_hook_us(state, dialect) < self.sealed_until_us;
        silence::no_hook_follows(state, dialect, ended_us)
            || (is_settled && !self.hooks_saw(path, ended_us))
    }

    fn hooks_saw(&self, path: &Path, time_us: i64) -> bool {
        self.recorded.iter().any(|recorded| match recorded {
            Recorded::Live { session, times_us } => {
                times_us.last().is_some_and(|times_us| *times_us.end() >= time_us - LEEWAY_US)
                    && is_named_for(path, session)
            }
            Recorded::Imported { .. } | Recorded::File { .. } => false,
        })
    }
}

/// Codex's ids begin with the time, so a whole id must match wherever a name has room for one.
fn is_named_for(path: &Path, session: &str) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let start = session.get(..NAMING_CHARACTERS).unwrap_or(session);

    stem.ends_with(session)
        || stem.rsplit('-').next() == Some(start)
        || path.parent().is_some_and(|folder| folder.ends_with(session))
}
