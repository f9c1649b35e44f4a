//! What a scrape says of alerts.

use prometheus::proto::MetricFamily;
use prometheus::{IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry};

use super::{Channel, ChannelState};
use crate::base::Error;
use crate::base::clock::{self, SECOND_US};
use crate::base::metrics::register;
use crate::sql;
use crate::store::Db;

#[derive(Clone)]
pub struct Counters {
    pub(super) raised: IntCounterVec,
    pub(super) attempts: IntCounterVec,
}

impl Counters {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        let counter = |name: &str, help: &str, labels: &[&str]| {
            register(registry, IntCounterVec::new(Opts::new(name, help), labels)?)
        };
        Ok(Self {
            raised: counter("hooktrail_alerts_total", "Alerts raised, muted ones too.", &["rule"])?,
            attempts: counter(
                "hooktrail_alert_deliveries_total",
                "Attempts to deliver an alert, by the state that they left it in.",
                &["channel", "state"],
            )?,
        })
    }
}

/// They are read from the database, so every collector reports the same.
pub async fn queue_gauges(db: &mut Db, channels: &[Channel]) -> Result<Vec<MetricFamily>, Error> {
    let timers = db.value(sql!("SELECT COUNT(*) FROM alert_hits WHERE due_us IS NOT NULL")).await?;
    let mut states = Vec::new();
    for channel in channels {
        states.push(ChannelState::read(db, channel).await?);
    }
    gauges(timers, &states).map_err(Error::internal)
}

/// Made anew for each scrape, so that a channel that a reload has removed leaves no series.
fn gauges(timers: i64, channels: &[ChannelState]) -> prometheus::Result<Vec<MetricFamily>> {
    let registry = Registry::new();
    let help = "What the rules have noticed, and is still to be judged.";
    register(&registry, IntGauge::new("hooktrail_alert_timers", help)?)?.set(timers);

    let by_channel = |name: &str, help: &str| {
        register(&registry, IntGaugeVec::new(Opts::new(name, help), &["channel"])?)
    };
    let messages = by_channel("hooktrail_alert_queue_messages", "Messages that are still to go.")?;
    let age = by_channel("hooktrail_alert_queue_age_seconds", "The age of the oldest one, or 0.")?;
    for channel in channels {
        let age_us = channel.oldest_us.map_or(0, |raised_us| clock::now_us() - raised_us);
        messages.with_label_values(&[&channel.name]).set(channel.waiting);
        age.with_label_values(&[&channel.name]).set(age_us.max(0) / SECOND_US);
    }
    Ok(registry.gather())
}
