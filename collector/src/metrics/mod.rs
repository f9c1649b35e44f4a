//! `/metrics`, for Prometheus. No label holds a user, a session or a path.

mod activity;
mod fleet;
mod labels;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use prometheus::core::Collector;
use prometheus::{IntCounter, IntCounterVec, Opts, Registry, TextEncoder};

use crate::app::App;
use crate::auth::{Access, Role, Scope};
use crate::clock::SECOND_US;
use crate::health;
use crate::server::{Routes, WebError};
use crate::views::Round;
use activity::Activity;
use fleet::Fleet;

pub struct Metrics {
    /// Other features add their own metrics here.
    pub registry: Registry,
    activity: Activity,
    fleet: Fleet,
    refusals: IntCounterVec,
    ignored_telemetry: IntCounter,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new();
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        let refusals = Opts::new(
            "hooktrail_ingest_refusals_total",
            "Requests to store something that were turned down, by HTTP status.",
        );
        let ignored = Opts::new(
            "hooktrail_otlp_ignored_records_total",
            "OTLP log records of kinds that are not kept.",
        );
        let refusals = register(&registry, IntCounterVec::new(refusals, &["status"])?)?;
        for status in ["400", "401", "413", "429", "503"] {
            refusals.with_label_values(&[status]);
        }
        Ok(Self {
            activity: Activity::new(&registry)?,
            fleet: Fleet::new(&registry)?,
            refusals,
            ignored_telemetry: register(&registry, IntCounter::with_opts(ignored)?)?,
            registry,
        })
    }

    pub fn observe_round(&self, round: &Round) {
        self.activity.observe_round(round);
    }

    pub fn observe_shim_cost(&self, agent: &str, cost_us: u64) {
        self.activity.observe_shim_cost(agent, cost_us);
    }

    pub fn count_ignored_telemetry(&self, records: u64) {
        self.ignored_telemetry.inc_by(records);
    }

    pub fn count_refusal(&self, status: StatusCode) {
        self.refusals.with_label_values(&[status.as_str()]).inc();
    }
}

pub fn routes() -> Routes {
    const SCRAPERS: Access = Access::Roles(&[Role::Metrics, Role::Auditor, Role::Admin]);
    Routes::default().get("/metrics", SCRAPERS, scrape)
}

async fn scrape(State(app): State<App>) -> Result<impl IntoResponse, WebError> {
    let metrics = &app.metrics;
    metrics.fleet.refresh(&mut app.store.read().await?).await?;
    let concerns = health::concerns(&app, Scope::Everyone).await;

    let mut families = metrics.registry.gather();
    families.extend(health::Gauges::of(&concerns).map_err(WebError::internal)?.families());
    let text = TextEncoder::new().encode_to_string(&families);
    Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text.map_err(WebError::internal)?))
}

pub fn register<M: Collector + Clone + 'static>(
    registry: &Registry,
    metric: M,
) -> prometheus::Result<M> {
    registry.register(Box::new(metric.clone())).map(|()| metric)
}

fn seconds(microseconds: i64) -> f64 {
    microseconds as f64 / SECOND_US as f64
}
