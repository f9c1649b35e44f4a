//! What a running collector does for the proof: checkpoints, and verifying by itself.

use prometheus::IntGauge;

use super::verify::{self, Verification, Watcher};
use super::{Error, Signer, Trusted, Witness};
use crate::app::App;
use crate::clock;

/// Signs the log whenever it has grown, and once more at shutdown. `signing` is 1 while it can.
pub(super) async fn checkpoints(app: App, signing: IntGauge) {
    loop {
        let signed = async { Signer::open(&app.config, &app.store).await?.checkpoint().await };
        let signed = signed.await;
        signing.set(i64::from(signed.is_ok()));
        if let Err(error) = signed {
            tracing::error!(%error, "cannot sign the log");
        }
        if app.shutdown.is_cancelled() {
            return;
        }
        let pause = tokio::time::sleep(app.config.proof.checkpoint_every.0);
        app.shutdown.run_until_cancelled(pause).await;
    }
}

/// Verifies when no collector or command has done so for `proof.verify_every`.
pub(super) async fn verifications(app: App, problems: IntGauge) {
    let (settings, started_us) = (&app.config.proof, clock::now_us());
    let look = async || -> Result<(), Error> {
        let mut last = Verification::last(&mut app.store.read().await?).await?;
        let last_us = last.as_ref().map_or(started_us, |last| last.time_us);
        if (clock::now_us() - last_us).abs() >= settings.verify_every.as_us() {
            let saved = Witness::of(&app.config, &app.config.database()?)?.saved()?;
            let trusted = Trusted::of(&app.config)?;
            let outcome = verify::verify(&app.store, &trusted, &saved, &mut Logged).await?;
            outcome.save(&app.store).await?;
            last = Some(outcome);
        }
        problems.set(last.map_or(0, |last| last.problems as i64));
        Ok(())
    };
    let watch = async {
        loop {
            if let Err(error) = look().await {
                tracing::error!(%error, "cannot verify the log");
            }
            tokio::time::sleep(settings.checkpoint_every.min(settings.verify_every).0).await;
        }
    };
    app.shutdown.run_until_cancelled(watch).await;
}

struct Logged;

impl Watcher for Logged {
    fn problem(&mut self, problem: &str) {
        tracing::error!(problem, "the log is not whole");
    }
}
