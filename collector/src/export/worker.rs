//! Moves one export along until shutdown.

use std::time::Duration;

use tracing::Instrument;

use super::Exports;
use super::follow::Windows;
use super::gaps::{Cause, Gap};
use super::metrics::Metrics;
use super::progress::{Lease, Progress, RENEW_EVERY};
use super::settings::Export;
use super::sinks::Delivery;
use super::tables;
use super::window::{Sightings, Window};
use crate::outbound::Backoff;
use crate::worker::{
    Attempt, Follower, Guard, Job, LogRange, Schedule, Step, Taken, Viewed, survive,
};
use std::sync::Arc;

const REST: Duration = Duration::from_millis(500);
const BACKOFF: Backoff = Backoff {
    first: Duration::from_millis(500),
    longest: Duration::from_secs(48),
    longest_asked: Duration::from_mins(15),
};

pub(super) struct Worker {
    exports: Arc<Exports>,
    name: String,
    guard: Guard<Windows>,
    metrics: Metrics,
    sightings: Sightings,
    /// What the receiver has taken beyond this position.
    delivery: (i64, Delivery),
}

impl Job for Worker {
    async fn step(&mut self) -> anyhow::Result<Step> {
        let mut db = self.exports.store.read().await?;
        let progress = Progress::read(&mut db, &self.name).await?;
        self.metrics.observe(&self.name, &progress);
        if progress.is_busy() {
            return Ok(Step::Idle);
        }
        let Some(viewed) = Viewed::read(&mut db).await?.beyond(progress.position) else {
            return Ok(Step::Idle);
        };
        let end =
            Window::due(&mut db, &self.guard.follower.export, viewed, &mut self.sightings).await?;
        drop(db);

        // Even with no record due, a call that was pending may have ended.
        let due = LogRange { end, ..viewed };
        let (attempt, mut window) = match self.guard.take_in(Some(due)).await? {
            Taken::Done(attempt, Some(window)) => (attempt, window),
            Taken::Done(_, None) | Taken::Nothing => return Ok(Step::Idle),
            Taken::Searching => return Ok(Step::More),
        };
        if self.delivery.1.in_doubt {
            window.lead_with_checkpoint(&mut self.exports.store.read().await?).await?;
        }

        let span = tracing::info_span!("export", export = self.name, items = window.entries.len());
        let delivery = async { Ok(self.deliver(&progress, &attempt, &window).await?) };
        let delivered = survive(delivery.instrument(span)).await;
        delivered.inspect_err(|error| self.guard.note_failure(&attempt, error))?;

        // A trickle is left to gather, so that each request carries more than a record.
        Ok(if window.end < due.end { Step::More } else { Step::Idle })
    }
}

impl Worker {
    pub async fn new(
        exports: Arc<Exports>,
        export: Export,
        metrics: Metrics,
    ) -> anyhow::Result<Self> {
        let guard = Guard::new(
            Windows::new(&exports.store, &export, &exports.timekeeper)?,
            &exports.store,
            &exports.workers,
        );
        tables::open(&mut exports.store.write_each().await?, &export).await?;
        Ok(Self {
            exports,
            name: export.name,
            guard,
            metrics,
            sightings: Sightings::default(),
            delivery: Default::default(),
        })
    }

    pub fn start(self) {
        let (workers, name) = (self.exports.workers.clone(), self.guard.follower.name());
        workers.spawn(name, Schedule::after_progress(REST), self);
    }

    async fn deliver(
        &mut self,
        progress: &Progress,
        attempt: &Attempt,
        window: &Window,
    ) -> sqlx::Result<()> {
        let Some(lease) = Lease::take(&self.exports.store, &self.name, progress).await? else {
            return Ok(());
        };
        if self.delivery.0 != window.start {
            self.delivery = (window.start, Delivery::default());
        }
        let outcome = tokio::select! {
            outcome = self.delivery.1.run(&self.guard.follower.sink, window) => outcome,
            lost = keep(&lease) => return lost,
            () = self.exports.workers.shutdown().cancelled() => return lease.release().await,
        };
        match outcome {
            Ok(refused) if attempt.retry => {
                self.delivery = Default::default();
                let mut db = self.exports.store.write().await?;
                attempt.take_back(&mut db).await?;
                if let Some(gap) = Gap::new(Cause::Refused, window.end, window.end, refused) {
                    tables::save_gap(&mut db, &self.name, &gap).await?;
                }
                db.commit().await?;
                lease.release().await
            }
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
                lease.fail(&failure.message, BACKOFF.pause(progress.failures, failure.retry)).await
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
