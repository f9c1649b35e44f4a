//! What ingest turned down or left out, and what the shims say that they cost.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use prometheus::{HistogramOpts, HistogramVec, IntCounter, IntCounterVec, Opts, Registry};

use super::Ingest;
use crate::base::metrics::{register, seconds};
use crate::views;

const SHIM_BUCKETS: &[f64] =
    &[0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0];

pub(super) struct Metrics {
    refusals: IntCounterVec,
    pub ignored_telemetry: IntCounter,
    shim_duration: HistogramVec,
}

impl Metrics {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        let refusals = Opts::new(
            "hooktrail_ingest_refusals_total",
            "Requests to store something that were turned down, by HTTP status.",
        );
        let refusals = register(registry, IntCounterVec::new(refusals, &["status"])?)?;
        for status in ["400", "401", "403", "408", "413", "415", "429", "500", "503"] {
            refusals.with_label_values(&[status]);
        }

        let ignored = IntCounter::new(
            "hooktrail_otlp_ignored_records_total",
            "OTLP log records of kinds that are not kept.",
        );
        let shim_duration = HistogramOpts::new(
            "hooktrail_shim_duration_seconds",
            "The shim's own time on the agent's path, without starting the process.",
        );
        let shim_duration =
            HistogramVec::new(shim_duration.buckets(SHIM_BUCKETS.into()), &["agent"])?;
        for dialect in hooktrail_core::dialects::ALL {
            shim_duration.with_label_values(&[dialect.name()]);
        }
        Ok(Self {
            refusals,
            ignored_telemetry: register(registry, ignored?)?,
            shim_duration: register(registry, shim_duration)?,
        })
    }

    pub fn observe_shim_cost(&self, agent: &str, cost_us: u64) {
        let cost = seconds(cost_us.try_into().unwrap_or(i64::MAX)).min(3_600.0);
        self.shim_duration.with_label_values(&[views::agent_label(agent)]).observe(cost);
    }
}

pub(super) async fn count_refusals(
    State(ingest): State<Arc<Ingest>>,
    request: Request,
    next: Next,
) -> Response {
    let stores = super::stores(request.uri().path());
    let response = next.run(request).await;
    if stores && !response.status().is_success() {
        ingest.metrics.refusals.with_label_values(&[response.status().as_str()]).inc();
    }
    response
}
