//! The proof, whatever the cause, that an agent skips the shim's hooks: it has finished a turn, and
//! no hook has run since.
//!
//! Every finished turn is followed by a Stop hook. Other rows prove nothing, since agents write
//! them without any hook: on an interrupt, for a local command, or while they sit idle.

use std::cmp::Reverse;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hooktrail_core::dialects::{Installable, Machine, Obstacle};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::files;
use crate::machine::ThisMachine;
use crate::state::State;
use crate::{clock, platform};

const MAX_FILES_LISTED: usize = 20_000;
const MAX_TRANSCRIPTS_READ: usize = 8;
/// So much is read at each end of a transcript.
const MAX_END_BYTES: u64 = 256 << 10;
/// The Stop hook of a turn that has only just ended gets this long to run.
const TIME_TO_STOP: Duration = Duration::from_secs(3);

/// Called by each of the shim's own hooks.
pub fn note_hook(state: &State, dialect: &dyn Installable) {
    set_time(&mark_path(state, dialect), SystemTime::now());
}

/// When one of the shim's own hooks last ran for this agent, or 0.
pub fn last_hook_us(state: &State, dialect: &dyn Installable) -> i64 {
    let mark = mark_path(state, dialect);
    ThisMachine.modified_us(&mark).unwrap_or_else(|| {
        // A spool can be older than the marks. Its ledger moves on, so its time is kept here.
        let known_us = ThisMachine.modified_us(&state.spool().ledger_path()).unwrap_or(0);
        set_time(&mark, UNIX_EPOCH + Duration::from_micros(known_us as u64));
        known_us
    })
}

/// Only a hook clears it. A change to the `settings` files may have had nothing to do with the cause.
pub fn find(
    state: &State,
    dialect: &dyn Installable,
    config_folder: &Path,
    settings: &[PathBuf],
) -> Option<Obstacle> {
    let since_us = last_hook_us(state, dialect).max(registered_us(state, dialect, settings));
    let transcripts = newest_transcripts(dialect, config_folder, since_us);
    let (path, ended_us) = transcripts.iter().take(MAX_TRANSCRIPTS_READ).find_map(|path| {
        let ended_us = last_turn_us(dialect, path)?;
        (since_us + 1..=clock::now_us()).contains(&ended_us).then_some((path, ended_us))
    })?;

    no_hook_follows(state, dialect, ended_us).then(|| Obstacle {
        state: "disabled",
        cause: format!("it ran no hook for the turn in {}, nor since", path.display()),
        remedy: format!("{}; this clears once a hook runs", dialect.profile().when_silent),
    })
}

/// Waits for the hook of a turn that has only just ended.
pub(super) fn no_hook_follows(state: &State, dialect: &dyn Installable, ended_us: i64) -> bool {
    while clock::age(ended_us) < TIME_TO_STOP && last_hook_us(state, dialect) < ended_us {
        std::thread::sleep(Duration::from_millis(20));
    }
    last_hook_us(state, dialect) < ended_us
}

/// When the `settings` files had last changed, at the first look that found the hooks in force.
/// A turn before that says nothing about them.
fn registered_us(state: &State, dialect: &dyn Installable, settings: &[PathBuf]) -> i64 {
    let paths: Vec<_> = settings.iter().map(|path| path.to_string_lossy()).collect();
    let place = hex::encode(&Sha256::digest(paths.join("\n"))[..4]);
    let mark = state.folder().join(format!("{}.{place}.registered", dialect.name()));

    ThisMachine.modified_us(&mark).unwrap_or_else(|| {
        let changes = settings.iter().filter_map(|path| ThisMachine.modified_us(path));
        let changed_us = changes.max().unwrap_or(0);
        set_time(&mark, UNIX_EPOCH + Duration::from_micros(changed_us as u64));
        changed_us
    })
}

pub(super) fn newest_transcripts(
    dialect: &dyn Installable,
    config_folder: &Path,
    since_us: i64,
) -> Vec<PathBuf> {
    let profile = dialect.profile();
    let mut paths = vec![config_folder.join(profile.transcripts_folder)];
    for _ in 0..profile.transcripts_depth {
        // Where the names are dates, the newest are listed before the limit is reached.
        let inside = paths.iter().flat_map(|folder| {
            let names = files::names_in(folder).unwrap_or_default();
            names.into_iter().rev().map(|name| folder.join(name))
        });
        paths = inside.take(MAX_FILES_LISTED).collect();
    }

    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    paths.retain(|path| {
        ThisMachine.modified_us(path).is_some_and(|written_us| written_us >= since_us)
    });
    paths.sort_by_cached_key(|path| Reverse(ThisMachine.modified_us(path)));
    paths
}

pub(super) fn last_turn_us(dialect: &dyn Installable, path: &Path) -> Option<i64> {
    let mut file = platform::open_regular_file(path).ok()?;
    let mut first = Vec::new();
    BufReader::new(file.by_ref().take(MAX_END_BYTES)).read_until(b'\n', &mut first).ok()?;

    let mut end = Vec::new();
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(MAX_END_BYTES))).ok()?;
    file.take(MAX_END_BYTES).read_to_end(&mut end).ok()?;

    let parse = |line: &[u8]| serde_json::from_slice::<Value>(line).ok();
    let rows: Vec<Value> = end.split(|byte| *byte == b'\n').filter_map(parse).collect();
    let answer = dialect.last_answer(&parse(&first).unwrap_or_default(), &rows)?;
    humantime::parse_rfc3339(answer["timestamp"].as_str()?).ok().map(clock::epoch_us)
}

fn mark_path(state: &State, dialect: &dyn Installable) -> PathBuf {
    state.folder().join(format!("{}.last-hook", dialect.name()))
}

fn set_time(path: &Path, time: SystemTime) {
    let set = || platform::private_file().write(true).open(path)?.set_modified(time);

    // A command that was run with sudo may have left a mark that only root can touch.
    let _ = set().or_else(|_| std::fs::remove_file(path).and_then(|()| set()));
}
