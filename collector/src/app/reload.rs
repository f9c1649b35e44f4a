//! The part of the collector that SIGHUP replaces: rules, alerts, channels and exports.
//!
//! All files are read and checked before anything stops, so a bad one changes nothing. The old
//! jobs then end as at shutdown, and the new ones go on from the cursors in the database.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hooktrail_detection::RuleSet;
use prometheus::Registry;
use tokio::sync::{Notify, watch};

use super::App;
use super::config::{Config, Flags};
use crate::alerts::{self, Alerts};
use crate::export::{self, Exports};
use crate::findings::rules::Rules;
use crate::findings::{self, Findings};
use crate::health::InForce;
use crate::retention::memory::{self, Memory, Section};
use crate::triage::Triage;
use crate::web::Site;
use crate::worker::{AtShutdown, Job, Schedule, Step, Timekeeper, Workers};

const RETRY_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Reloadable {
    pub alerts: Arc<Alerts>,
    pub exports: Arc<Exports>,
    pub rules: Arc<Rules>,
    /// Its jobs, and no others.
    workers: Workers,
    timekeeper: Timekeeper,
}

/// A metric is registered once, and outlives the jobs that feed it.
#[derive(Clone)]
pub(super) struct Meters {
    alerts: alerts::Counters,
    exports: export::Metrics,
}

/// Where the settings are read from, and what asks for that.
pub struct Reloads {
    pub flags: Flags,
    pub asked: Arc<Notify>,
}

struct Reloader {
    reloads: Reloads,
    app: App,
    routers: watch::Sender<Router>,
    /// What has passed its checks, and is not yet at work.
    accepted: Option<(Config, Arc<RuleSet>)>,
}

impl Meters {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        Ok(Self {
            alerts: alerts::Counters::new(registry)?,
            exports: export::Metrics::new(registry)?,
        })
    }
}

impl Reloadable {
    pub fn new(
        config: &Config,
        rules: Arc<RuleSet>,
        site: &Site,
        timekeeper: &Timekeeper,
        all_workers: &Workers,
    ) -> Self {
        let (store, workers) = (&site.store, all_workers.group());
        let findings = Findings { store: store.clone(), settings: config.findings.clone(), rules };

        Self {
            alerts: Arc::new(Alerts {
                store: store.clone(),
                public_url: site.public_url.clone(),
                rules: config.alert.clone(),
                channels: config.channel.clone(),
                triage: Triage {
                    site: site.clone(),
                    names: config.alert.iter().map(|rule| rule.name.0.clone()).collect(),
                },
                timekeeper: timekeeper.clone(),
                workers: workers.clone(),
            }),
            exports: Arc::new(Exports {
                store: store.clone(),
                all: config.export.clone(),
                timekeeper: timekeeper.clone(),
                workers: workers.clone(),
            }),
            rules: Arc::new(Rules { site: site.clone(), findings }),
            workers,
            timekeeper: timekeeper.clone(),
        }
    }

    pub async fn start(&self, meters: &Meters) -> anyhow::Result<()> {
        findings::start(self.rules.findings.clone(), &self.timekeeper, &self.workers).await?;
        alerts::start(&self.alerts, &meters.alerts).await?;
        export::start(&self.exports, &meters.exports).await
    }

    pub fn in_force(&self) -> InForce {
        InForce {
            rules: self.rules.findings.rules.clone(),
            exports: self.exports.all.clone(),
            channels: self.alerts.channels.clone(),
            refusal: None,
        }
    }
}

pub(super) fn start(reloads: Reloads, app: &App, routers: watch::Sender<Router>) {
    let reloader = Reloader { reloads, app: app.clone(), routers, accepted: None };
    let schedule = Schedule::every(RETRY_EVERY).at_shutdown(AtShutdown::DropStep);
    app.workers.spawn("reload", schedule, reloader);
}

impl Job for Reloader {
    /// It fails only if the database does after the old jobs have stopped, and is then tried again.
    async fn step(&mut self) -> anyhow::Result<Step> {
        let Some((config, rules)) = &self.accepted else {
            self.reloads.asked.notified().await;
            match self.read().await {
                Ok(accepted) => self.accepted = Some(accepted),
                Err(error) => self.refuse(format!("{error:#}")),
            }
            return Ok(Step::More);
        };

        let app = &mut self.app;
        app.reloadable.workers.stop().await;
        let timekeeper = &app.retention.timekeeper;
        app.reloadable =
            Reloadable::new(config, rules.clone(), &app.site, timekeeper, &app.workers);
        app.reloadable.start(&app.meters).await?;

        app.health.in_force.send_replace(app.reloadable.in_force());
        drop(self.routers.send_replace(app.router()));
        tracing::info!(
            own_rules = rules.rules().filter(|rule| !rule.is_built_in).count(),
            alerts = config.alert.len(),
            exports = config.export.len(),
            "SIGHUP: reloaded rules, alerts, channels and exports; other settings need a restart"
        );
        self.accepted = None;
        Ok(Step::More)
    }
}

impl Reloader {
    async fn read(&self) -> anyhow::Result<(Config, Arc<RuleSet>)> {
        let flags = self.reloads.flags.clone();
        let read = tokio::task::spawn_blocking(move || {
            let config = Config::load(&flags)?;
            let rules = config.findings.load_rules()?;
            anyhow::Ok((config, Arc::new(rules)))
        });
        let (written, rules) = read.await??;

        let store = &self.app.site.store;
        export::check_receivers(&written.export)?;

        // What a start would refuse is refused here too, but only what takes effect is remembered.
        let memory = Memory::load(&mut store.read().await?).await?;
        memory.check(&written.retention_setup(), Section::ALL)?;
        let config = self.app.config.reloaded_from(written);
        memory::admit(&config.retention_setup(), store).await?;
        Ok((config, rules))
    }

    fn refuse(&self, cause: String) {
        // The line comes last, so that whoever has read it finds the concern too.
        self.app.health.in_force.send_modify(|in_force| in_force.refusal = Some(cause.clone()));
        tracing::error!(cause, "SIGHUP: nothing was reloaded, and the old settings stay in force");
    }
}
