//! Keeps data as long as the rules promise and no longer. docs/retention.md describes it.
//!
//! Every removal is decided on rows that have been checked against the chain, commits together
//! with a signed entry, and takes along whatever was derived from what it removes.

mod erase;
pub mod holds;
mod mentions;
mod page;
mod plan;
mod policy;
mod prune;
mod remove;
mod run;
mod scrub;
mod space;
mod sweeps;

use std::time::{Duration, Instant};

use prometheus::{IntCounterVec, IntGauge, Opts};
use tokio::task::JoinSet;

pub use erase::{ERASED_ACCOUNT, Erasure, erase};
pub use page::routes;
pub use policy::{Policy, Rule, Storage, check};
pub use run::{Report, forecast, run};
pub use scrub::{Depth, scrub};

use crate::app::App;
use crate::clock::{self, SECOND_US};
use crate::log::{Head, cursor};
use crate::metrics::register;
use crate::proof::Error;
use crate::store::Store;
use crate::views;

/// How long a collector waits for readers to let go of SQLite's WAL before it tries next time.
const SCRUB_PATIENCE: Duration = Duration::from_secs(15);
/// A collector reads the whole of a SQLite database at most this often.
const FULL_SCRUB_EVERY: Duration = Duration::from_secs(6 * 3_600);

/// Runs the rules at start and then at intervals, until shutdown.
pub async fn start(app: &App, work: &mut JoinSet<()>) -> anyhow::Result<()> {
    let (app, registry) = (app.clone(), &app.metrics.registry);
    let removed = Opts::new(
        "hooktrail_retention_removed_total",
        "Records that this collector's retention removed, in whole or only their content.",
    );
    let removed = register(registry, IntCounterVec::new(removed, &["part"])?)?;
    let succeeded = IntGauge::new(
        "hooktrail_retention_last_success_timestamp_seconds",
        "When a run last removed all that was due.",
    );
    let succeeded = register(registry, succeeded?)?;
    let shutdown = app.shutdown.clone();
    let runs = async move {
        let (mut in_wal, mut in_pages, mut scrubbed) = (false, false, None::<Instant>);
        loop {
            let outcome = async {
                let report = run(&app.config, &app.store).await?;
                removed.with_label_values(&["content"]).inc_by(report.contents);
                removed.with_label_values(&["record"]).inc_by(report.records);
                in_wal |= report.contents + report.records > 0;
                in_pages |= in_wal;
                if in_pages && scrubbed.is_none_or(|last| last.elapsed() > FULL_SCRUB_EVERY) {
                    in_pages = !scrub(&app.config, Depth::Pages, SCRUB_PATIENCE).await?;
                    (in_wal, scrubbed) = (in_pages, Some(Instant::now()));
                } else if in_wal {
                    in_wal = !scrub(&app.config, Depth::Wal, SCRUB_PATIENCE).await?;
                }
                Ok::<_, Error>(report)
            };
            match outcome.await {
                Ok(Report { suspect: 0, excess: 0, .. }) => {
                    succeeded.set(clock::now_us() / SECOND_US)
                }
                Ok(Report { suspect: 0, excess, .. }) => {
                    tracing::warn!(excess, "what must be kept is larger than storage.max_size");
                }
                Ok(Report { suspect, .. }) => {
                    tracing::error!(suspect, "kept records that were tampered with; run `verify`");
                }
                Err(error) => tracing::error!(%error, "cannot apply the retention rules"),
            }
            tokio::time::sleep(Policy::of(&app.config).run_every.0).await;
        }
    };
    work.spawn(async move {
        shutdown.run_until_cancelled_owned(runs).await;
    });
    Ok(())
}

/// Returns once the views have taken in the whole log. A running collector is left to do that,
/// because its metrics count what it takes in.
pub async fn await_views(store: &Store) -> sqlx::Result<()> {
    const STALLED: Duration = Duration::from_millis(1_500);
    let end = Head::read(&mut store.read().await?).await?.last_record;
    let (mut last, mut moved) = (None, Instant::now());
    loop {
        let position = cursor::VIEWS.read(&mut store.read().await?).await?;
        if position >= Some(end) {
            return Ok(());
        } else if position != last {
            (last, moved) = (position, Instant::now());
        } else if moved.elapsed() > STALLED {
            return views::catch_up(store).await.map(drop);
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
