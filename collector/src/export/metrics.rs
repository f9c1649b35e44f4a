//! Each export's state in the database, so every collector reports the same.

use prometheus::{IntCounterVec, IntGaugeVec, Opts, Registry};

use super::progress::Progress;
use crate::base::clock::SECOND_US;
use crate::base::metrics::register;

#[derive(Clone)]
pub struct Metrics {
    lag: IntGaugeVec,
    failing: IntGaugeVec,
    sent: IntCounterVec,
    lost: IntCounterVec,
}

impl Metrics {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        let gauge = |name: &str, help: &str| {
            register(registry, IntGaugeVec::new(Opts::new(name, help), &["export"])?)
        };
        let counter = |name: &str, help: &str| {
            register(registry, IntCounterVec::new(Opts::new(name, help), &["export"])?)
        };
        Ok(Self {
            lag: gauge("hooktrail_export_lag_seconds", "Age of the oldest record still to go.")?,
            failing: gauge("hooktrail_export_failing", "1 if the latest attempt failed.")?,
            sent: counter("hooktrail_export_items_total", "Items that the receiver has taken.")?,
            lost: counter("hooktrail_export_lost_items_total", "Items in the export's gaps.")?,
        })
    }

    /// An export that a reload has removed must not go on failing here.
    pub(super) fn forget_state(&self) {
        self.lag.reset();
        self.failing.reset();
    }

    pub(super) fn observe(&self, export: &str, progress: &Progress) {
        self.lag.with_label_values(&[export]).set(progress.lag_us() / SECOND_US);
        self.failing.with_label_values(&[export]).set((progress.failures > 0).into());
        for (counters, total) in [(&self.sent, progress.sent), (&self.lost, progress.lost)] {
            let counter = counters.with_label_values(&[export]);
            counter.inc_by((total as u64).saturating_sub(counter.get()));
        }
    }
}
