//! A collector from its start to its shutdown.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::config::{Config, DEFAULT_LISTEN};
use super::{App, Reloads, listener, reload};
use crate::identity;
use crate::store::Store;

/// How long background work may take to stop. What it has not committed is done again later.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Server {
    pub app: App,
    pub address: SocketAddr,
    /// Without this, the settings stay as they were at the start.
    pub reloads: Option<Reloads>,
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
        let store = Store::open_to_serve(&config.places().database()?).await?;
        identity::settle_owners(&store).await?;
        let app = App::new(config, store, public_url).await?;
        Ok(Self { app, address, reloads: None, listener })
    }

    /// Serves until the workers are told to stop, then finishes the requests under way.
    pub async fn run(self) -> anyhow::Result<()> {
        let app = self.app;
        app.start().await?;

        let (replace, router) = watch::channel(app.router());
        if let Some(reloads) = self.reloads {
            reload::start(reloads, &app, replace);
        }
        listener::serve(self.listener, router, &app).await;

        let stopping = async {
            app.workers.join().await;
            app.site.store.close().await;
        };
        let _ = tokio::time::timeout(STOP_TIMEOUT, stopping).await;
        Ok(())
    }
}
