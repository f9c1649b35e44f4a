//! What the parts of a running collector share.

use std::ops::Deref;
use std::sync::Arc;

use hooktrail_core::capture::{Capture, Policy};
use tokio_util::sync::CancellationToken;

use crate::auth::{AccessKey, Trail, oidc};
use crate::config::{Config, memory};
use crate::ingest::Admission;
use crate::log::Writer;
use crate::metrics::Metrics;
use crate::random;
use crate::retention::Timekeeper;
use crate::store::{Store, settings};
use crate::worker::Workers;

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub config: Config,
    /// Where people reach the dashboard, with no slash at the end.
    pub public_url: String,
    pub store: Store,
    pub log: Writer,
    /// The time to go by for whatever is removed or given up because of its age.
    pub timekeeper: Timekeeper,
    pub policy: Policy,
    /// Redacts what arrives without a shim.
    pub capture: Capture,
    pub admission: Admission,
    pub oidc: oidc::Provider,
    pub trail: Trail,
    pub access_key: AccessKey,
    pub metrics: Metrics,
    pub workers: Workers,
    pub shutdown: CancellationToken,
}

impl App {
    pub async fn new(config: Config, store: Store, public_url: String) -> anyhow::Result<Self> {
        memory::admit(&config, &store).await?;
        let timekeeper = Timekeeper::default();
        timekeeper.tick(&store).await?;

        let policy = config.capture.clone().into_policy(fingerprint_key(&store).await?);
        let (log, shutdown) = (Writer::start(store.clone()), CancellationToken::new());
        Ok(Self(Arc::new(Shared {
            admission: Admission::new(&config.limits),
            config,
            public_url,
            workers: Workers::new(shutdown.clone(), log.commits()),
            log,
            access_key: AccessKey::load_or_create(&store).await?,
            store,
            timekeeper,
            capture: Capture::new(&policy),
            policy,
            oidc: oidc::Provider::default(),
            trail: Trail::default(),
            metrics: Metrics::new()?,
            shutdown,
        })))
    }

    /// Whether browsers come over TLS, be it ours or a proxy's.
    pub fn is_https(&self) -> bool {
        self.public_url.starts_with("https:")
    }
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

/// One key for the whole fleet, so that a secret has the same fingerprint on every machine.
async fn fingerprint_key(store: &Store) -> sqlx::Result<String> {
    const NAME: &str = "fingerprint_key";
    let mut db = store.write_each().await?;
    settings::set_once(&mut db, NAME, &hex::encode(random::bytes::<32>())).await?;
    settings::get(&mut db, NAME).await?.ok_or(sqlx::Error::RowNotFound)
}
