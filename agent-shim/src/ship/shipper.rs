//! The background process, one for each spool. Any hook starts it, and it leaves by itself.
//!
//! It polls. An idle round is two directory listings and a `stat` for each live transcript, which
//! costs next to nothing and works on every file system.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::ledger::Ledger;
use super::link::Link;
use super::seal::seal_what_is_due;
use super::succession::Program;
use crate::files::{self, Stamp};
use crate::inventory::{SCAN_EVERY, Survey};
use crate::platform;
use crate::spool::{DropReason, Role, Spool};
use crate::state::State;

const ROUND: Duration = Duration::from_millis(200);
/// While nothing can be sent, batches are made this seldom, so that they are few and compress well.
const SEAL_EVERY_WHILE_OFFLINE: Duration = Duration::from_secs(30);
/// It stays this long after the last record, so that events without a session share one shipper.
const LINGER: Duration = Duration::from_secs(2);
/// With no session, it tries this long to send a backlog. The next hook starts another.
const GIVE_UP_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// Starts a shipper unless one runs. Never waits, and never fails.
pub fn ensure_shipper(state: &State) {
    if take_lock(&state.spool()).is_some()
        && let Ok(program) = std::env::current_exe()
    {
        start(&program, state);
    }
}

fn start(program: &Path, state: &State) {
    let mut command = Command::new(program);
    command.args(["ship", "--state"]).arg(state.folder());
    // The agent's environment holds its credentials, and whatever a repository has set.
    command.env_clear().stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let _ = platform::spawn_detached(&mut command);
}

fn take_lock(spool: &Spool) -> Option<File> {
    files::lock(&spool.lock_path(Role::Shipper), Duration::ZERO).ok().flatten()
}

/// `registered` is the shim's path as the hooks name it.
pub fn run_shipper(state: &State, registered: Option<PathBuf>) {
    platform::close_inherited_files();
    platform::survive_file_size_limit();
    let (spool, mut program) = (state.spool(), Program::running(registered));

    while let Some(lock) = take_lock(&spool) {
        let leaving = Shipper::new(state).run(&lock, program.as_mut());
        drop(lock);

        // A hook that saw the lock just before it was given up has started no other shipper.
        let has_arrived = || {
            spool.adopt_abandoned().unwrap_or(false)
                || spool.ready().is_ok_and(|names| !names.is_empty())
        };
        match leaving {
            Ok(Leaving::Idle) if has_arrived() => {}
            Ok(Leaving::ReplacedBy(successor)) => return start(&successor, state),
            _ => return,
        }
    }
}

enum Leaving {
    /// The spool is empty.
    Idle,
    GivenUp,
    Dismissed,
    ReplacedBy(PathBuf),
}

struct Shipper<'a> {
    state: &'a State,
    spool: Spool,
    ledger: Ledger,
    link: Link,
    /// What was watched, as it stood before the last sealing.
    seen: Option<Vec<Option<Stamp>>>,
    seal_after: Instant,
    /// When it last asked for a look at the agents' settings.
    surveyed: Option<Instant>,
    last_busy: Instant,
}

impl<'a> Shipper<'a> {
    fn new(state: &'a State) -> Self {
        let now = Instant::now();
        let (spool, ledger, link) = (state.spool(), Ledger::default(), Link::new());
        Self {
            state,
            spool,
            ledger,
            link,
            seen: None,
            seal_after: now,
            surveyed: None,
            last_busy: now,
        }
    }

    /// Fails once the spool is gone.
    fn run(mut self, lock: &File, mut program: Option<&mut Program>) -> std::io::Result<Leaving> {
        self.link.fetch_policy(self.state);
        while platform::is_same_file(lock, &self.spool.lock_path(Role::Shipper)) {
            if let Some(program) = &mut program
                && program.is_replaced()
            {
                return Ok(Leaving::ReplacedBy(program.path.clone()));
            }

            let hook_runs = self.spool.adopt_abandoned()?;
            let unsealed = self.seal_what_is_new();
            self.link.work(self.state);
            if hook_runs || self.ledger.sessions.values().any(|session| session.is_live()) {
                self.last_busy = Instant::now();
            }
            let backlog = unsealed || self.link.has_backlog();
            if self.last_busy.elapsed() > if backlog { GIVE_UP_AFTER } else { LINGER } {
                self.link.say_goodbye();
                return Ok(if backlog { Leaving::GivenUp } else { Leaving::Idle });
            }
            sleep(ROUND);
        }
        Ok(Leaving::Dismissed)
    }

    /// Says whether anything is left unsealed.
    fn seal_what_is_new(&mut self) -> bool {
        if self.link.is_up() && self.seen.is_some() {
            self.seal_after = Instant::now();
        }
        if Instant::now() < self.seal_after {
            return true;
        }
        let stamps = Some(self.watched());
        let has_entries = self.spool.ready().is_ok_and(|names| !names.is_empty());
        let mut sessions = self.ledger.sessions.values();
        let has_news = sessions.any(|session| session.has_news() || session.has_usage_due());
        let was_surveyed = self.surveyed.is_some_and(|at| at.elapsed() < SCAN_EVERY);
        if !has_entries && !has_news && was_surveyed && stamps == self.seen {
            return false;
        }
        // Nothing is sealed under a policy other than the collector's.
        let Some(rules) = self.state.rules() else {
            self.link.check_in_soon();
            return true;
        };
        let (link, state) = (&mut self.link, self.state);
        let survey = Survey { state, is_forced: !was_surveyed };
        if survey.is_forced {
            self.surveyed = Some(Instant::now());
        }
        let sealed = seal_what_is_due(&self.spool, &rules, Some(survey), ROUND, || {
            link.unsent = true;
            link.work(state);
        });
        self.link.unsent = true;
        let Ok(ledger) = sealed else {
            (self.seen, self.seal_after) = (None, Instant::now() + LINGER / 2);
            return true;
        };
        if has_entries {
            self.last_busy = Instant::now();
        }
        // What a full spool has held back must be looked at again, though no file changes.
        let held_back = self.spool.is_full(&rules);
        self.seen = if held_back { Some(Vec::new()) } else { stamps };
        (self.ledger, self.seal_after) = (ledger, Instant::now() + SEAL_EVERY_WHILE_OFFLINE);
        held_back
    }

    /// The ledger is watched because `flush` may learn of a session first.
    fn watched(&self) -> Vec<Option<Stamp>> {
        let live = self.ledger.sessions.values().filter(|session| session.is_live());
        let transcripts = live.flat_map(|session| session.transcript_paths()).map(Stamp::of);
        let bytes = DropReason::ALL.iter().map(|reason| self.spool.dropped(*reason)).sum();
        let drops = Stamp { bytes, modified_us: 0 };
        transcripts.chain([Stamp::of(&self.spool.ledger_path()), Some(drops)]).collect()
    }
}
