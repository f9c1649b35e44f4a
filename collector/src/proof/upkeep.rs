//! What a running collector does for the proof: checkpoints, and verifying by itself.

use prometheus::IntGauge;

use super::Proof;
use super::verify::{self, Verification, Watcher};
use super::{Signer, Trusted, Witness};
use crate::base::clock;
use crate::worker::{AtShutdown, Job, Schedule, Step, Workers};

pub(super) fn start(proof: &Proof, workers: &Workers, signing: IntGauge, problems: IntGauge) {
    let (checkpoint_every, verify_every) =
        (proof.setup.settings.checkpoint_every, proof.setup.settings.verify_every);

    let schedule = Schedule::every(checkpoint_every.0).at_shutdown(AtShutdown::StepOnceMore);
    workers.spawn("checkpoints", schedule, Checkpoints { proof: proof.clone(), signing });

    let schedule = Schedule::every(checkpoint_every.min(verify_every).0);
    let job = Verifications { proof: proof.clone(), problems, started_us: clock::now_us() };
    workers.spawn("verification", schedule.at_shutdown(AtShutdown::DropStep), job);
}

/// Signs the log whenever it has grown.
struct Checkpoints {
    proof: Proof,
    /// 1 while it can.
    signing: IntGauge,
}

impl Job for Checkpoints {
    async fn step(&mut self) -> anyhow::Result<Step> {
        let proof = &self.proof;
        let signed = async { Signer::open(&proof.setup, &proof.store).await?.checkpoint().await };
        let signed = signed.await;
        self.signing.set(i64::from(signed.is_ok()));
        signed?;
        Ok(Step::Idle)
    }
}

/// Verifies when no collector or command has done so for `proof.verify_every`.
struct Verifications {
    proof: Proof,
    problems: IntGauge,
    started_us: i64,
}

impl Job for Verifications {
    async fn step(&mut self) -> anyhow::Result<Step> {
        let (setup, store) = (&self.proof.setup, &self.proof.store);
        let mut last = Verification::last(&mut store.read().await?).await?;
        let last_us = last.as_ref().map_or(self.started_us, |last| last.time_us);

        if (clock::now_us() - last_us).abs() >= setup.settings.verify_every.as_us() {
            let saved = Witness::of(setup, &setup.places.database()?)?.saved()?;
            let outcome = verify::verify(store, &Trusted::of(setup)?, &saved, &mut Logged).await?;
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
