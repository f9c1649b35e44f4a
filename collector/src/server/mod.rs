//! Puts the collector together: its routes, its background work, and its shutdown.

mod connections;
mod error;
mod form;
mod guard;
mod health;
mod routes;
mod slots;
mod tls;
mod write_timeout;

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use tokio::net::TcpListener;

pub use error::WebError;
pub use form::Form;
pub use routes::{Route, Routes};
pub use tls::Tls;

use crate::app::App;
use crate::config::{Config, DEFAULT_LISTEN};
use crate::identity;
use crate::store::Store;
use crate::{
    alerts, api, auth, export, findings, fleet, ingest, metrics, pages, proof, retention, views,
};

/// How long background work may take to stop. What it has not committed is done again later.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

pub fn routes() -> Routes {
    health::routes()
        .merge(crate::health::routes())
        .merge(auth::routes())
        .merge(ingest::routes())
        .merge(metrics::routes())
        .merge(api::routes())
        .merge(pages::routes())
        .merge(fleet::routes())
        .merge(alerts::routes())
        .merge(findings::routes())
        .merge(retention::routes())
        .merge(proof::routes())
        .merge(export::routes())
}

pub struct Server {
    pub app: App,
    pub address: SocketAddr,
    listener: TcpListener,
}

impl Server {
    /// Opens the database and the port. Nothing is answered until [`Server::run`].
    pub async fn bind(config: Config) -> anyhow::Result<Self> {
        let wanted = config.listen.map_or_else(|| DEFAULT_LISTEN.parse(), |listen| Ok(listen.0))?;
        let listener = TcpListener::bind(wanted)
            .await
            .with_context(|| format!("cannot listen on {wanted}"))?;
        let address = listener.local_addr()?;
        let scheme = if config.tls.is_some() { "https" } else { "http" };
        let public_url = match &config.public_url {
            Some(url) => url.0.clone(),
            None if address.ip().is_unspecified() => {
                format!("{scheme}://{}:{}", Ipv4Addr::LOCALHOST, address.port())
            }
            None => format!("{scheme}://{address}"),
        };
        let store = Store::open(&config.database()?).await?;
        identity::settle_owners(&store).await?;
        Ok(Self { app: App::new(config, store, public_url).await?, address, listener })
    }

    /// Serves until `app.shutdown` is cancelled, then finishes the requests under way.
    pub async fn run(self) -> anyhow::Result<()> {
        let app = self.app;
        views::start(&app);
        findings::start(&app);
        alerts::start(&app).await?;
        proof::start(&app)?;
        retention::start(&app)?;
        export::start(&app).await?;

        connections::serve(self.listener, routes().into_router(app.clone()), &app).await;

        let stopping = async {
            app.workers.join().await;
            app.store.close().await;
        };
        let _ = tokio::time::timeout(STOP_TIMEOUT, stopping).await;
        Ok(())
    }
}
