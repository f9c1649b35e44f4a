//! What a running collector does for the proof: checkpoints, and verifying by itself.

use prometheus::IntGauge;

use super::verify::{self, Verification, Watcher};
use super::{Signer, Trusted, Witness};
use crate::app::App;
use crate::clock;
use crate::worker::{AtShutdown, Job, Schedule, Step};

pub(super) fn start(app: &App, signing: IntGauge, problems: IntGauge) {
    let (checkpoint_every, verify_every) =
        (app.config.proof.checkpoint_every, app.config.proof.verify_every);

    let schedule = Schedule::every(checkpoint_every.0).at_shutdown(AtShutdown::StepOnceMore);
    app.workers.spawn("checkpoints", schedule, Checkpoints { app: app.clone(), signing });

    let schedule = Schedule::every(checkpoint_every.min(verify_every).0);
    let job = Verifications { app: app.clone(), problems, started_us: clock::now_us() };
    app.workers.spawn("verification", schedule.at_shutdown(AtShutdown::DropStep), job);
}

/// Signs the log whenever it has grown.
struct Checkpoints {
    app: App,
    /// 1 while it can.
    signing: IntGauge,
}

impl Job for Checkpoints {
    async fn step(&mut self) -> anyhow::Result<Step> {
        let app = &self.app;
        let signed = async { Signer::open(&app.config, &app.store).await?.checkpoint().await };
        let signed = signed.await;
        self.signing.set(i64::from(signed.is_ok()));
        signed?;
        Ok(Step::Idle)
    }
}

/// Verifies when no collector or command has done so for `proof.verify_every`.
struct Verifications {
    app: App,
    problems: IntGauge,
    started_us: i64,
}

impl Job for Verifications {
    async fn step(&mut self) -> anyhow::Result<Step> {
        let (config, store) = (&self.app.config, &self.app.store);
        let mut last = Verification::last(&mut store.read().await?).await?;
        let last_us = last.as_ref().map_or(self.started_us, |last| last.time_us);

        if (clock::now_us() - last_us).abs() >= config.proof.verify_every.as_us() {
            let saved = Witness::of(config, &config.database()?)?.saved()?;
            let outcome = verify::verify(store, &Trusted::of(config)?, &saved, &mut Logged).await?;
            outcome.save(store).await?;
            last = Some(outcome);
        }

        self.problems.set(last.map_or(0, |last| last.problems as i64));
        Ok(Step::Idle)
    }
}

struct Logged;

impl Watcher for Logged {
    fn problem(&mut self, problem: &str) {
        tracing::error!(problem, "the log is not whole");
    }
}
