//! Continuous export to a SIEM, a tracing system or files. docs/export.md describes it.
//!
//! An export's position moves only after its receiver has taken everything before it, so each item
//! arrives at least once. What cannot arrive is recorded as a gap.

mod config;
mod entry;
mod follow;
mod gaps;
mod metrics;
mod progress;
mod sinks;
mod status;
mod turns;
mod window;
mod worker;

use anyhow::Context;

pub use config::Export;
pub use follow::follower;
pub use status::{State, Status, count_lost};

use crate::app::App;
use crate::auth::Access;
use crate::config::Config;
use crate::server::Routes;

pub fn routes() -> Routes {
    Routes::default().get("/api/v1/exports", Access::AUDIT, status::list).get(
        "/exports",
        Access::AUDIT,
        status::page,
    )
}

pub async fn start(app: &App) -> anyhow::Result<()> {
    let metrics = metrics::Metrics::new(&app.metrics.registry)?;
    for export in &app.config.export {
        let worker = worker::Worker::new(app.clone(), export.clone(), metrics.clone()).await;
        worker.with_context(|| format!("export {:?}", export.name))?.start();
    }
    Ok(())
}

pub fn check(config: &Config) -> anyhow::Result<()> {
    for (index, export) in config.export.iter().enumerate() {
        let twice = config.export[..index].iter().any(|other| other.name == export.name);
        anyhow::ensure!(!twice, "two exports are named {:?}", export.name);
    }
    Ok(())
}
