//! The list of concerns, as a gauge.

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{IntGaugeVec, Opts};

use super::{Concern, Kind};

/// Made anew for each scrape, so that two scrapes at once never see a half-filled list.
pub struct Gauges(IntGaugeVec);

impl Gauges {
    pub fn of(concerns: &[Concern]) -> prometheus::Result<Self> {
        let options = Opts::new(
            "hooktrail_attention",
            "What needs attention, as on the Overview: how many things of each kind, or 0.",
        );
        let gauges = IntGaugeVec::new(options, &["kind", "severity", "name"])?;

        // Every kind has a series, which tells "checked and fine" from "not scraped".
        for kind in Kind::ALL {
            gauges.with_label_values(&[kind.as_str(), kind.gravity().as_str(), ""]);
        }
        for concern in concerns {
            let name = concern.name.as_deref().unwrap_or_default();
            let labels = [concern.kind.as_str(), concern.severity.as_str(), name];
            gauges.with_label_values(&labels).set(concern.count);
        }
        Ok(Self(gauges))
    }

    pub fn families(&self) -> Vec<MetricFamily> {
        self.0.collect()
    }
}
