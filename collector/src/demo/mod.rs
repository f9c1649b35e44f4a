//! A throwaway collector, and a made-up fleet that reports to it over HTTP as real shims do.

mod coverage;
mod dice;
mod fleet;
mod inventory;
mod machine;
mod session;
mod tasks;
mod tool_call;
mod triage;
mod usage;

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Context;
use tempfile::TempDir;

use crate::app::config::{Config, Flags, Listen};
use crate::app::{App, Server};
use crate::identity::Role;
use crate::identity::tokens::NewToken;
use crate::proof::{Extent, Run};
use crate::views;
use fleet::Fleet;

pub struct Demo {
    server: Server,
    pub admin_token: String,
    folder: TempDir,
}

impl Demo {
    pub async fn open(listen: Option<Listen>) -> anyhow::Result<Self> {
        let folder = TempDir::with_prefix("hooktrail-demo-").context("cannot make a folder")?;
        let settings = folder.path().join("settings.toml");
        std::fs::write(&settings, include_str!("settings.toml"))?;
        let data_dir = Some(folder.path().to_owned());
        let flags = Flags { data_dir, config: Some(settings), ..Flags::default() };
        let mut config = Config::load(&flags)?;
        config.listen = listen.or(Some(Listen(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)))));
        let server = Server::bind(config).await?;
        let admin_token = new_token(&server.app, Role::Admin).await?;
        Ok(Self { server, admin_token, folder })
    }

    pub fn app(&self) -> &App {
        &self.server.app
    }

    /// Serves until shutdown, and calls `ready` once the history is on the pages.
    pub async fn run(
        self,
        days: i64,
        ready: impl FnOnce() -> std::io::Result<()>,
    ) -> anyhow::Result<()> {
        let app = self.app().clone();
        let serving = tokio::spawn(self.server.run());
        let feeding = async {
            let mut fleet = Fleet::enroll(&app, &new_token(&app, Role::Enroll).await?).await?;
            fleet.send_history(days).await?;
            inventory::require_guard(&app.site.store).await?;
            fleet.send_without_shim(&new_token(&app, Role::Ingest).await?).await?;
            views::catch_up(&app.site.store).await?;
            new_token(&app, Role::Analyst).await?;
            triage::work_on_problems(&app.site.store).await?;
            coverage::fill(&app.site.store, &fleet, &new_token(&app, Role::Enroll).await?).await?;
            if let Some(run) = Run::begin(&app.proof, Extent::Whole, None).await? {
                run.in_background();
            }
            ready()?;
            fleet.keep_working().await
        };
        let fed = app.workers.shutdown().run_until_cancelled(feeding).await;
        app.workers.shutdown().cancel();
        serving.await??;
        self.folder.close()?;
        fed.unwrap_or(Ok(()))
    }
}

async fn new_token(app: &App, role: Role) -> sqlx::Result<String> {
    let mut db = app.site.store.write().await?;
    let name = format!("demo {role}");
    let token = NewToken { managed: role == Role::Enroll, ..NewToken::new(role, &name) };
    let token = token.create(&mut db, "demo").await?;
    db.commit().await?;
    Ok(token)
}
