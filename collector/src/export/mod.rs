//! Continuous export to a SIEM, a tracing system or files. docs/export.md describes it.
//!
//! An export's position moves only after its receiver has taken everything before it, so each item
//! arrives at least once. What cannot arrive is recorded as a gap.

mod api;
mod entry;
mod follow;
mod gaps;
mod metrics;
mod pages;
mod progress;
mod settings;
mod sinks;
mod status;
pub mod tables;
mod turns;
mod window;
mod worker;

use std::sync::Arc;

use anyhow::Context;

pub use follow::follower;
pub use metrics::Metrics;
pub use settings::Export;
pub use status::{State, Status, count_lost};

use crate::store::Store;
use crate::web::{Access, Routes};
use crate::worker::{Timekeeper, Workers};

pub struct Exports {
    pub store: Store,
    pub all: Vec<Export>,
    pub timekeeper: Timekeeper,
    pub workers: Workers,
}

pub fn routes() -> Routes<Arc<Exports>> {
    api::routes().get("/exports", Access::AUDIT, pages::list)
}

pub async fn start(exports: &Arc<Exports>, metrics: &Metrics) -> anyhow::Result<()> {
    metrics.forget_state();
    for export in &exports.all {
        let worker = worker::Worker::new(exports.clone(), export.clone(), metrics.clone()).await;
        worker.with_context(|| format!("export {:?}", export.name))?.start();
    }
    Ok(())
}

pub fn check(exports: &[Export]) -> anyhow::Result<()> {
    for (index, export) in exports.iter().enumerate() {
        let twice = exports[..index].iter().any(|other| other.name == export.name);
        anyhow::ensure!(!twice, "two exports are named {:?}", export.name);
    }
    Ok(())
}

/// Fails for the settings that [`start`] would fail for, and sends nothing.
pub fn check_receivers(exports: &[Export]) -> anyhow::Result<()> {
    for export in exports {
        let sink = sinks::Sink::new(export, &Timekeeper::default());
        sink.with_context(|| format!("export {:?}", export.name))?;
    }
    Ok(())
}
