//! Moves one export along until shutdown.

use std::time::Duration;

use tracing::Instrument;

use super::config::Export;
use super::gaps::{Cause, Gap};
use super::metrics::Metrics;
use super::progress::{Lease, Progress, RENEW_EVERY};
use super::sinks::{Delivery, Failure, Sink};
use super::window::{self, Next, Window};
use crate::app::App;
use crate::search::SearchError;
use crate::{clock, random};

const POLL: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(15 * 60);

pub(super) struct Worker {
    app: App,
    export: Export,
    sink: Sink,
    metrics: Metrics,
    /// Records in the next window. It shrinks while they are large.
    size: i64,
    /// What the receiver has taken beyond this position.
    delivery: (i64, Delivery),
}

impl Worker {
    pub async fn new(app: App, export: Export, metrics: Metrics) -> anyhow::Result<Self> {
        let sink = Sink::new(&export)?;
        Progress::open(&mut app.store.write_each().await?, &export).await?;
        Ok(Self {
            app,
            export,
            sink,
            metrics,
            size: window::MAX_RECORDS,
            delivery: Default::default(),
        })
    }

    pub async fn run(mut self) {
        while !self.app.shutdown.is_cancelled() {
            let more = self.step().await.unwrap_or_else(|error| {
                tracing::error!(%error, export = self.export.name, "cannot read or save an export");
                false
            });
            if !more {
                self.app.shutdown.run_until_cancelled(tokio::time::sleep(POLL)).await;
            }
        }
    }

    /// Tells whether to go on at once.
    async fn step(&mut self) -> Result<bool, SearchError> {
        let mut db = self.app.store.snapshot(None).await?;
        let progress = Progress::read(&mut db, &self.export.name).await?;
        self.metrics.observe(&self.export.name, &progress);
        if progress.busy_until_us > clock::now_us() {
            return Ok(false);
        }
        let mut next = Window::next(&mut db, &self.export, &progress, self.size).await?;
        if let (Next::Window(window), true) = (&mut next, self.delivery.1.in_doubt) {
            window.lead_with_checkpoint(&mut db).await?;
        }
        drop(db);
        match next {
            Next::Nothing => Ok(false),
            Next::TooLarge => {
                self.size = (self.size / 4).max(1);
                Ok(true)
            }
            Next::Window(window) => {
                let (export, items) = (&self.export.name, window.entries.len());
                let span = tracing::info_span!("export", export, items);
                self.deliver(&progress, &window).instrument(span).await?;
                // A trickle is left to gather, so that each request carries more than a record.
                let full = window.end - window.start >= self.size;
                self.size = (self.size + self.size / 4 + 1).min(window::MAX_RECORDS);
                Ok(full)
            }
        }
    }

    async fn deliver(&mut self, progress: &Progress, window: &Window) -> sqlx::Result<()> {
        let Some(lease) = Lease::take(&self.app.store, &self.export.name, progress).await? else {
            return Ok(());
        };
        if self.delivery.0 != window.start {
            self.delivery = (window.start, Delivery::default());
        }
        let outcome = tokio::select! {
            outcome = self.delivery.1.run(&self.sink, window) => outcome,
            lost = keep(&lease) => return lost,
            () = self.app.shutdown.cancelled() => return lease.release().await,
        };
        match outcome {
            Ok(refused) => {
                let first = window.end.min(window.start + 1);
                let refused = Gap::new(Cause::Refused, first, window.end, refused);
                let gaps: Vec<Gap> = window.gaps.iter().cloned().chain(refused).collect();
                lease.commit(window, self.delivery.1.items_taken(), &gaps).await?;
                self.delivery = Default::default();
                for Gap { cause, lost, .. } in gaps {
                    tracing::warn!(%cause, lost, "the export has a gap");
                }
                Ok(())
            }
            Err(failure) => {
                tracing::warn!(error = failure.message, "cannot export; will try again");
                lease.fail(&failure.message, pause(&failure, progress.failures)).await
            }
        }
    }
}

/// Returns only when another collector has taken the lease.
async fn keep(lease: &Lease<'_>) -> sqlx::Result<()> {
    loop {
        tokio::time::sleep(RENEW_EVERY).await;
        if !lease.renew().await? {
            return Ok(());
        }
    }
}

fn pause(failure: &Failure, earlier_failures: i64) -> Duration {
    let backoff = Duration::from_secs(1 << earlier_failures.clamp(0, 8)).min(LONGEST_BACKOFF);
    let jittered = backoff.mul_f64(0.5 + f64::from(random::bytes::<1>()[0]) / 512.0);
    failure.retry_after.map_or(jittered, |asked| asked.min(LONGEST_ASKED_PAUSE).max(jittered))
}
