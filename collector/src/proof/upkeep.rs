//! What a running collector does for the proof: checkpoints, and verifying by itself.

use prometheus::IntGauge;

use super::verify::Verification;
use super::{Extent, Proof, Run, Signer};
use crate::base::clock;
use crate::base::values::Span;
use crate::store::{Store, settings};
use crate::worker::{AtShutdown, Job, Schedule, Step, Workers};

/// When a collector first found the log unverified.
const UNVERIFIED_SINCE: &str = "unverified_since_us";

pub(super) fn start(proof: &Proof, workers: &Workers, signing: IntGauge, problems: IntGauge) {
    let settings = &proof.setup.settings;
    let checkpoint_every = settings.checkpoint_every;
    let verify_every = settings.verify_every.min(settings.verify_whole_every);

    let schedule = Schedule::every(checkpoint_every.0).at_shutdown(AtShutdown::StepOnceMore);
    workers.spawn("checkpoints", schedule, Checkpoints { proof: proof.clone(), signing });

    let schedule = Schedule::every(checkpoint_every.min(verify_every).0);
    let job = Verifications { proof: proof.clone(), problems };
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

/// Verifies when no collector or command has done so for `proof.verify_every`, and reads the
/// whole log when none has for `proof.verify_whole_every`.
struct Verifications {
    proof: Proof,
    problems: IntGauge,
}

impl Job for Verifications {
    async fn step(&mut self) -> anyhow::Result<Step> {
        let (settings, store) = (&self.proof.setup.settings, &self.proof.store);
        let last = Verification::last(&mut store.read().await?).await?;
        let (last_us, whole_us) = match last {
            Some(last) => (last.time_us, last.whole_read_us()),
            None => unverified_since(store).await.map(|since_us| (since_us, since_us))?,
        };

        let is_due =
            |since_us: i64, every: Span| (clock::now_us() - since_us).abs() >= every.as_us();
        let extent = match is_due(whole_us, settings.verify_whole_every) {
            true => Some(Extent::Whole),
            false => is_due(last_us, settings.verify_every).then_some(Extent::New),
        };
        if let Some(extent) = extent
            && let Some(run) = Run::begin(&self.proof, extent, None).await?
        {
            run.finish().await?;
        }

        let last = Verification::last(&mut store.read().await?).await?;
        self.problems.set(last.map_or(0, |last| last.problems as i64));
        Ok(Step::Idle)
    }
}

/// It is stored, or a collector that is restarted every day would never verify.
async fn unverified_since(store: &Store) -> sqlx::Result<i64> {
    let stored = settings::get(&mut store.read().await?, UNVERIFIED_SINCE).await?;
    if let Some(since_us) = stored.and_then(|text| text.parse().ok()) {
        return Ok(since_us);
    }

    let now_us = clock::now_us();
    settings::set(&mut store.write_each().await?, UNVERIFIED_SINCE, &now_us.to_string()).await?;
    Ok(now_us)
}
