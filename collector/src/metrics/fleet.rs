//! Gauges that are read from the database at each scrape. Every collector reports the same
//! values, so take their maximum.

use prometheus::{Gauge, GaugeVec, IntGauge, IntGaugeVec, Opts, Registry};

use crate::base::metrics::{register, seconds};
use crate::fleet::coverage::Summary;
use crate::identity::Scope;
use crate::log::Lag;
use crate::store::Db;
use crate::views::device_health::{Census, DeviceState};
use crate::worker::set_aside;

pub(super) struct Fleet {
    devices: IntGaugeVec,
    coverage: IntGaugeVec,
    backlog: IntGauge,
    lag_records: IntGaugeVec,
    lag_seconds: GaugeVec,
    not_analysed: IntGaugeVec,
    last_batch: Gauge,
}

impl Fleet {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        let devices = Opts::new(
            "hooktrail_devices",
            "Devices in service: active in the last 10 minutes, idle, or silent for a week.",
        );
        let coverage = Opts::new(
            "hooktrail_coverage_people",
            "People in each state of coverage, who are listed on the roster or unlisted.",
        );
        let backlog = Opts::new(
            "hooktrail_device_backlog_records",
            "Records waiting in the devices' spools, as of their last check-ins.",
        );
        let lag_records = Opts::new(
            "hooktrail_follower_lag_records",
            "Records in the log that a follower has yet to deal with.",
        );
        let lag_seconds = Opts::new(
            "hooktrail_follower_lag_seconds",
            "The age of the oldest record that a follower has yet to deal with.",
        );
        let not_analysed = Opts::new(
            "hooktrail_records_not_analysed",
            "Records in the log that a follower has set aside, because they made it fail.",
        );
        let last_batch = Opts::new(
            "hooktrail_last_batch_timestamp_seconds",
            "When a device last delivered records, or 0.",
        );
        Ok(Self {
            devices: register(registry, IntGaugeVec::new(devices, &["state"])?)?,
            coverage: register(registry, IntGaugeVec::new(coverage, &["state", "roster"])?)?,
            backlog: register(registry, IntGauge::with_opts(backlog)?)?,
            lag_records: register(registry, IntGaugeVec::new(lag_records, &["follower"])?)?,
            lag_seconds: register(registry, GaugeVec::new(lag_seconds, &["follower"])?)?,
            not_analysed: register(registry, IntGaugeVec::new(not_analysed, &["follower"])?)?,
            last_batch: register(registry, Gauge::with_opts(last_batch)?)?,
        })
    }

    pub async fn refresh(&self, db: &mut Db) -> sqlx::Result<()> {
        self.refresh_devices(db).await?;
        self.refresh_coverage(db).await?;

        let lags = Lag::of_all(db).await?;
        let set_aside = set_aside::count_by_follower(db).await?;
        self.lag_records.reset();
        self.lag_seconds.reset();
        self.not_analysed.reset();
        for count in set_aside {
            self.not_analysed.with_label_values(&[&count.follower]).set(count.records);
        }
        for lag in lags {
            self.not_analysed.with_label_values(&[&lag.follower]);
            self.lag_records.with_label_values(&[&lag.follower]).set(lag.records.max(0));
            self.lag_seconds.with_label_values(&[&lag.follower]).set(seconds(lag.age_us()));
        }
        Ok(())
    }

    async fn refresh_coverage(&self, db: &mut Db) -> sqlx::Result<()> {
        let summary = Summary::read(db).await?;
        for (roster, states) in [("listed", summary.on_roster), ("unlisted", summary.off_roster)] {
            for (state, people) in states {
                self.coverage.with_label_values(&[state.as_str(), roster]).set(people);
            }
        }
        Ok(())
    }

    async fn refresh_devices(&self, db: &mut Db) -> sqlx::Result<()> {
        let census = Census::take(db, Scope::Everyone).await?;
        for (state, devices) in [
            (DeviceState::Active, census.active),
            (DeviceState::Idle, census.idle),
            (DeviceState::Silent, census.silent),
        ] {
            self.devices.with_label_values(&[state.as_str()]).set(devices);
        }
        self.backlog.set(census.backlog_records);
        self.last_batch.set(seconds(census.last_batch_us.unwrap_or(0)));
        Ok(())
    }
}
