//! What every module's Prometheus metrics need.

use prometheus::Registry;
use prometheus::core::Collector;

use super::clock::SECOND_US;

pub fn register<M: Collector + Clone + 'static>(
    registry: &Registry,
    metric: M,
) -> prometheus::Result<M> {
    registry.register(Box::new(metric.clone())).map(|()| metric)
}

pub fn seconds(microseconds: i64) -> f64 {
    microseconds as f64 / SECOND_US as f64
}
