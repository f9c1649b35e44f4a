//! Puts the collector together: its config, each feature's state, the routes and the listener.

pub mod config;
mod listener;
mod probes;
mod reload;
mod server;
pub mod telemetry;

use std::sync::{Arc, LazyLock};

use axum::{Json, Router};
use hooktrail_core::capture::Capture;
use prometheus::Registry;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use reload::Reloads;
pub use server::Server;

use crate::access::{self, SignIn};
use crate::base::values::under_home;
use crate::explore::{self, Explore};
use crate::health::{self, Health};
use crate::identity::{self, AccessKey};
use crate::ingest::{self, Ingest};
use crate::log::{self, Writer};
use crate::metrics::{self, Metrics};
use crate::prompts;
use crate::proof::{self, Proof};
use crate::retention::{self, Retention, memory};
use crate::shims::{self, Shims};
use crate::store::{Schema, Store, settings};
use crate::triage::{self, Triage};
use crate::web::openapi::{Content, Operation};
use crate::web::{self, Access, Routes, Site};
use crate::worker::{self, Timekeeper, Workers};
use crate::{activity, alerts, export, findings, fleet, inventory, views};
use config::Config;
use reload::{Meters, Reloadable};

/// Every table, by the module that writes it.
pub const SCHEMA: Schema = Schema(&[
    retention::tables::TABLES,
    alerts::tables::TABLES,
    access::tables::TABLES,
    export::tables::TABLES,
    findings::exceptions::tables::TABLES,
    findings::problems::tables::TABLES,
    findings::tables::TABLES,
    findings::rules::tables::TABLES,
    inventory::tables::TABLES,
    fleet::tables::TABLES,
    proof::tables::TABLES,
    triage::tables::TABLES,
    web::audit::tables::TABLES,
    web::forms::tables::TABLES,
    views::inventory::tables::TABLES,
    views::tables::TABLES,
    worker::tables::TABLES,
    identity::tables::TABLES,
    log::tables::TABLES,
    settings::TABLES,
]);

/// Only the program itself holds the whole. A feature is handed its own part.
#[derive(Clone)]
pub struct App {
    pub config: Arc<Config>,
    pub site: Site,
    pub workers: Workers,
    pub ingest: Arc<Ingest>,
    registry: Registry,
    activity: activity::Sources,
    explore: Explore,
    findings: Triage,
    health: Arc<Health>,
    metrics: Arc<Metrics>,
    meters: Meters,
    pub proof: Proof,
    reloadable: Reloadable,
    retention: Retention,
    shims: Shims,
    sign_in: Arc<SignIn>,
}

pub fn routes() -> Routes<App> {
    probes::routes()
        .get("/api/v1/openapi.json", Access::Public, description)
        .described(
            Operation::new("getDescription", "This description").answering(Content::any_object()),
        )
        .get("/assets/{name}", Access::Public, web::assets::serve)
        .merge(access::routes(), |app| &app.sign_in)
        .merge(activity::routes(), |app| &app.activity)
        .merge(alerts::routes(), |app| &app.reloadable.alerts)
        .merge(explore::routes(), |app| &app.explore)
        .merge(export::routes(), |app| &app.reloadable.exports)
        .merge(findings::routes(), |app| &app.findings)
        .merge(findings::rules::routes(), |app| &app.reloadable.rules)
        .merge(fleet::routes(), |app| &app.site)
        .merge(health::routes(), |app| &app.health)
        .merge(ingest::routes(), |app| &app.ingest)
        .merge(inventory::routes(), |app| &app.site)
        .merge(metrics::routes(), |app| &app.metrics)
        .merge(prompts::routes(), |app| &app.site)
        .merge(proof::routes(), |app| &app.proof)
        .merge(retention::routes(), |app| &app.retention)
        .merge(shims::routes(), |app| &app.shims)
}

async fn description() -> Json<&'static serde_json::Value> {
    static DOCUMENT: LazyLock<serde_json::Value> =
        LazyLock::new(|| web::openapi::document(&routes().0));
    Json(&DOCUMENT)
}

impl App {
    async fn new(config: Config, store: Store, public_url: String) -> anyhow::Result<Self> {
        let rules = Arc::new(config.findings.load_rules()?);
        let retention = Retention {
            store: store.clone(),
            setup: Arc::new(config.retention_setup()),
            timekeeper: Timekeeper::default(),
        };
        memory::admit(&retention.setup, &store).await?;
        retention.timekeeper.tick(&store).await?;

        let site = Arc::new(web::Shared {
            schema: SCHEMA,
            store: store.clone(),
            log: Writer::start(store.clone()),
            public_url,
            shim_dir: config.shim_dir.as_deref().map(under_home),
            trusted_proxies: config.auth.trusted_proxies.clone(),
            access_key: AccessKey::load_or_create(&store).await?,
            recent_views: Default::default(),
        });
        let workers = Workers::new(CancellationToken::new(), site.log.commits());
        let registry = Registry::new();

        // One key for the whole fleet, so that a secret has the same fingerprint on every machine.
        let key = settings::shared_key(&mut store.write_each().await?, "fingerprint_key").await?;
        let policy = config.capture.clone().into_policy(key);

        let reloadable = Reloadable::new(&config, rules, &site, &retention.timekeeper, &workers);
        let health = Arc::new(Health {
            store: store.clone(),
            log: site.log.clone(),
            workers: workers.clone(),
            retention: retention.clone(),
            in_force: watch::Sender::new(reloadable.in_force()),
        });
        Ok(Self {
            explore: Explore { store: store.clone(), capture: Arc::new(Capture::new(&policy)) },
            ingest: Arc::new(Ingest::new(&site, policy, &config.limits, &registry).await?),
            activity: activity::Sources {
                site: site.clone(),
                health: health.clone(),
                prices: Arc::new(config.usage.clone()),
            },
            findings: findings::triage(&site),
            metrics: Arc::new(Metrics::new(&registry, health.clone())?),
            meters: Meters::new(&registry)?,
            proof: Proof { store, setup: Arc::new(config.proof_setup()) },
            shims: Shims::new(&site),
            sign_in: Arc::new(SignIn {
                site: site.clone(),
                settings: config.auth.clone(),
                provider: Default::default(),
            }),
            config: Arc::new(config),
            site,
            workers,
            registry,
            health,
            reloadable,
            retention,
        })
    }

    /// Starts the background work, which runs until shutdown.
    async fn start(&self) -> anyhow::Result<()> {
        let (store, workers, registry) = (&self.site.store, &self.workers, &self.registry);
        self.retention.timekeeper.start(store, workers);
        views::start(store, workers, registry)?;
        web::audit::start(store, workers);
        fleet::coverage::start(store, workers);
        proof::start(&self.proof, workers, registry)?;
        retention::start(&self.retention, workers, registry)?;
        self.reloadable.start(&self.meters).await
    }

    fn router(&self) -> Router {
        let router = routes().into_router(self, &self.site);
        web::finish(ingest::watch(router, &self.ingest), &self.site)
    }
}
