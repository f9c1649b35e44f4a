//! Keeps data as long as the rules promise and no longer. docs/retention.md describes it.
//!
//! Every removal is decided on rows that have been checked against the chain, commits together
//! with a signed entry, and takes along whatever was derived from what it removes.

mod erase;
mod hindrance;
pub mod holds;
mod horizon;
pub mod memory;
mod mentions;
mod pages;
mod plan;
mod prune;
mod remove;
mod run;
mod scrub;
mod settings;
mod space;
mod sweeps;
pub mod tables;
mod traces;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use prometheus::{IntCounterVec, IntGauge, Opts, Registry};

pub use erase::{ERASED_ACCOUNT, Erasure, Subject, erase};
pub use hindrance::{Hindrance, Obstacle, held_back, hindrances};
pub use horizon::{await_followers, await_views};
pub use pages::routes;
pub use run::{Report, forecast, run};
pub use scrub::{Depth, scrub};
pub use settings::{Policy, Rule, Storage, check};

use crate::base::clock::{self, SECOND_US};
use crate::base::metrics::register;
use crate::proof;
use crate::store::{Schema, Store};
use crate::worker::{AtShutdown, Job, Schedule, Step, Timekeeper, Workers};

/// How long a collector waits for readers to let go of SQLite's WAL before it tries next time.
const SCRUB_PATIENCE: Duration = Duration::from_secs(15);
/// A collector reads the whole of a SQLite database at most this often.
const FULL_SCRUB_EVERY: Duration = Duration::from_secs(6 * 3_600);

/// The state of the routes and of the background work.
#[derive(Clone)]
pub struct Retention {
    pub store: Store,
    pub setup: Arc<Setup>,
    pub timekeeper: Timekeeper,
}

/// What retention takes from the config.
#[derive(Clone)]
pub struct Setup {
    pub schema: Schema,
    pub rules: Vec<Rule>,
    pub storage: Storage,
    /// Every removal is signed.
    pub proof: proof::Setup,
    /// Those that the file names, even if it leaves them empty.
    pub sections: BTreeSet<memory::Section>,
    /// The capture policy is not the default one.
    pub limits_capture: bool,
}

/// Runs the rules at start and then at intervals, until shutdown.
pub fn start(retention: &Retention, workers: &Workers, registry: &Registry) -> anyhow::Result<()> {
    let removed = Opts::new(
        "hooktrail_retention_removed_total",
        "Records that this collector's retention removed, in whole or only their content.",
    );
    let removed = register(registry, IntCounterVec::new(removed, &["part"])?)?;
    for part in ["content", "record"] {
        removed.with_label_values(&[part]);
    }
    let succeeded = IntGauge::new(
        "hooktrail_retention_last_success_timestamp_seconds",
        "When a run last removed all that was due.",
    );
    let succeeded = register(registry, succeeded?)?;

    let schedule = Schedule::every(Policy::of(&retention.setup).run_every.0);
    let job = Runs {
        retention: retention.clone(),
        removed,
        succeeded,
        in_wal: false,
        in_pages: false,
        scrubbed: None,
    };
    workers.spawn("retention", schedule.at_shutdown(AtShutdown::DropStep), job);
    Ok(())
}

struct Runs {
    retention: Retention,
    removed: IntCounterVec,
    succeeded: IntGauge,
    /// Where SQLite may still hold traces of what was removed.
    in_wal: bool,
    in_pages: bool,
    scrubbed: Option<Instant>,
}

impl Job for Runs {
    async fn step(&mut self) -> anyhow::Result<Step> {
        let setup = &self.retention.setup;
        let report = run(setup, &self.retention.store, &self.retention.timekeeper).await?;
        self.removed.with_label_values(&["content"]).inc_by(report.contents);
        self.removed.with_label_values(&["record"]).inc_by(report.records);

        self.in_wal |= report.contents + report.records > 0;
        self.in_pages |= self.in_wal;
        if self.in_pages && self.scrubbed.is_none_or(|last| last.elapsed() > FULL_SCRUB_EVERY) {
            self.in_pages = !scrub(setup, Depth::Pages, SCRUB_PATIENCE).await?;
            (self.in_wal, self.scrubbed) = (self.in_pages, Some(Instant::now()));
        } else if self.in_wal {
            self.in_wal = !scrub(setup, Depth::Wal, SCRUB_PATIENCE).await?;
        }

        let hindrances =
            held_back(&mut self.retention.store.read().await?, setup, &self.retention.timekeeper)
                .await?;
        for hindrance in &hindrances {
            tracing::warn!(%hindrance, "retention is held back");
        }

        match report {
            Report { suspect: 0, excess: 0, .. } if !hindrances.is_empty() => {}
            Report { suspect: 0, excess: 0, .. } => self.succeeded.set(clock::now_us() / SECOND_US),
            Report { suspect: 0, excess, .. } => {
                tracing::warn!(excess, "what must be kept is larger than storage.max_size");
            }
            Report { suspect, .. } => {
                tracing::error!(suspect, "kept records that were tampered with; run `verify`");
            }
        }
        Ok(Step::Idle)
    }
}
