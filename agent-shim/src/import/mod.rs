//! `import`: spools past sessions from the agents' transcripts, as their hooks would have.
//!
//! It holds one line and a few batches in memory, and sends nothing that hooks or an earlier import
//! have recorded.

mod gate;
mod known;
mod progress;
mod sources;
mod thread;
mod writer;

use std::ops::Range;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, ensure};
use hooktrail_core::capture::Capture;

use self::known::Known;
use self::progress::Progress;
use self::sources::Source;
use self::thread::Thread;
use self::writer::{Stopped, Writer};
use crate::machine::ThisMachine;
use crate::ship::{self, Uplink};
use crate::spool::Recorded;
use crate::state::{Rules, State};
use crate::{clock, files};

pub const DEFAULT_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// For another import to end.
const PATIENCE: Duration = Duration::from_secs(60);
const WAIT_FOR_FIRST_POLICY: Duration = Duration::from_secs(20);

pub struct Options {
    pub since_us: i64,
    pub dry_run: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { since_us: clock::now_us() - DEFAULT_AGE.as_micros() as i64, dry_run: false }
    }
}

struct Import<'a> {
    capture: &'a Capture,
    has_exceptions: bool,
    wanted_us: Range<i64>,
    known: Known,
    writer: Writer,
    progress: Progress,
}

pub fn run(state: &State, options: &Options) -> anyhow::Result<()> {
    let rules = current_rules(state, options.dry_run)?;
    let lock = state.is_set_up().then(|| files::lock(&state.import_lock_path(), PATIENCE));
    let _lock =
        lock.transpose()?.map(|lock| lock.context("another import is running")).transpose()?;

    // Whatever a hook has recorded by this time is known once the spool is sealed.
    let wanted_us = options.since_us..clock::now_us();
    let known = known_to_collector(state, &rules)?;
    let (mut sources, mut failures) = sources::find(state, options.since_us);
    sources.retain(|source| !known.has_whole(source, options.since_us));

    let (outlet, parcels) = mpsc::sync_channel(1);
    let capture = rules.capture();
    let mut import = Import {
        capture: &capture,
        has_exceptions: rules.has_exceptions(),
        wanted_us,
        known,
        writer: Writer::new((!options.dry_run).then_some(outlet)),
        progress: Progress::start(&sources),
    };
    let committed = std::thread::scope(|scope| {
        let committer = scope.spawn(|| writer::commit_all(state, &rules, parcels));
        let _ = import.read_all(&sources, &mut failures);
        // Closing the outlet ends the other thread.
        import.writer = Writer::new(None);
        committer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    if !options.dry_run {
        ship::ensure_shipper(state);
    }
    committed?;

    import.progress.finish(options.dry_run);
    for (path, error) in &failures {
        warn!("cannot read {path:?}: {error}");
    }
    ensure!(
        failures.is_empty(),
        "{} file(s) or folder(s) were not read to their end",
        failures.len()
    );
    Ok(())
}

/// Tells of the transcripts that an import would read, if there are any.
pub fn offer(state: &State) {
    let since_us = Options::default().since_us;
    let enrolled_us = state.device().ok().flatten().map_or(0, |device| device.enrolled_us);
    let (sources, _) = sources::find(state, since_us);
    let count = sources.iter().filter(|source| source.stamp.modified_us < enrolled_us).count();

    if count > 0 && !state.import_lock_path().exists() {
        say!(
            "This machine has {count} transcript(s) from the last 30 days. To send those sessions \
             too, run `hooktrail-shim import`."
        );
    }
}

/// A dry run needs no collector, so that a person can look before enrolling.
fn current_rules(state: &State, is_dry_run: bool) -> anyhow::Result<Rules> {
    if is_dry_run {
        return Ok(state.rules().map_or_else(Rules::provisional, Ok)?);
    }
    ensure!(state.is_set_up(), ship::NOT_ENROLLED);
    state.create()?;

    let timeout =
        if state.rules().is_some() { ship::WAIT_FOR_POLICY } else { WAIT_FOR_FIRST_POLICY };
    let _ = Uplink::open(state)?.check_in(timeout);
    state
        .rules()
        .context("the collector cannot be reached, and its capture policy is not known yet")
}

fn known_to_collector(state: &State, rules: &Rules) -> anyhow::Result<Known> {
    if state.rules().is_some() {
        state.spool().adopt_abandoned()?;
        ship::seal(&state.spool(), rules, None, PATIENCE, || ())?;
    }

    let (mut known, collector) = (Known::default(), rules.collector());
    for host in state.of_every_host() {
        // In this order, since a session moves from the ledger to the marks.
        let ledger = ship::Ledger::load(&host.spool())?;
        let marks = host.spool().marks()?.into_iter().chain(ledger.last_marks.iter().cloned());
        marks.filter(|mark| mark.collector == collector).for_each(|mark| known.add(mark.what));
        ledger.live_sessions().for_each(|live| known.add(live));

        let enrolled_us = host.device().ok().flatten().map(|device| device.enrolled_us);
        known
            .unmarked_us
            .extend(enrolled_us.zip(ledger.unmarked_until_us).map(|(from, to)| from..=to));
    }
    Ok(known)
}

impl Import<'_> {
    fn read_all(
        &mut self,
        sources: &[Source],
        failures: &mut Vec<(std::path::PathBuf, std::io::Error)>,
    ) -> Result<(), Stopped> {
        for source in sources {
            self.progress.begin_file(source);
            let Some(replay) = source.dialect.replay(&ThisMachine, &source.path) else { continue };
            if let Err(error) = Thread::new(self, source, replay).run()? {
                failures.push((source.path.clone(), error));
            }
        }
        self.writer.hand_over()
    }

    /// A second copy of a transcript in the same run adds nothing either.
    fn remember(&mut self, recorded: Recorded) {
        self.known.add(recorded.clone());
        self.writer.mark(recorded);
    }
}
