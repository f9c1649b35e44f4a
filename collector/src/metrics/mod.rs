//! `/metrics`, for Prometheus. Each module registers its own; no label holds a user, a session or
//! a path.

mod fleet;

use std::sync::Arc;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use prometheus::{Registry, TextEncoder};

use crate::alerts;
use crate::health::{self, Health};
use crate::identity::{Role, Scope};
use crate::web::{Access, Routes, WebError};
use fleet::Fleet;

pub struct Metrics {
    registry: Registry,
    fleet: Fleet,
    health: Arc<Health>,
}

impl Metrics {
    pub fn new(registry: &Registry, health: Arc<Health>) -> prometheus::Result<Self> {
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        Ok(Self { registry: registry.clone(), fleet: Fleet::new(registry)?, health })
    }
}

pub fn routes() -> Routes<Arc<Metrics>> {
    const SCRAPERS: Access =
        Access::Roles(&[Role::Metrics, Role::Auditor, Role::Analyst, Role::Admin]);
    Routes::default().get("/metrics", SCRAPERS, scrape)
}

async fn scrape(State(metrics): State<Arc<Metrics>>) -> Result<impl IntoResponse, WebError> {
    metrics.fleet.refresh(&mut metrics.health.store.read().await?).await?;
    let channels = metrics.health.in_force.borrow().channels.clone();
    let alert_queues =
        alerts::queue_gauges(&mut metrics.health.store.read().await?, &channels).await?;
    let concerns = metrics.health.concerns(Scope::Everyone).await;

    let mut families = metrics.registry.gather();
    families.extend(health::Gauges::of(&concerns).map_err(WebError::internal)?.families());
    families.extend(alert_queues);
    let text = TextEncoder::new().encode_to_string(&families);
    Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text.map_err(WebError::internal)?))
}
