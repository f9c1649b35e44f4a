//! `hooktrail serve`.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Arc;

use anyhow::Context;
use futures_util::FutureExt;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::app::config::{Config, Flags, Listen, PublicUrl};
use crate::app::{App, Reloads, Server};
use crate::identity::Role;
use crate::identity::owners::{FIRST_ADMIN_TOKEN, FIRST_ENROLL_TOKEN};
use crate::identity::tokens::NewToken;
use crate::log::{Head, cursor};
use crate::shims::Enrolment;
use crate::store::{Location, Store, settings};
use crate::worker::{Attempt, Follower, rehearsal};
use crate::{alerts, export, findings, views};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The address to listen on [default: 127.0.0.1:7878]
    #[arg(long, env = "HOOKTRAIL_LISTEN", value_name = "ADDR")]
    listen: Option<Listen>,
    /// The address that people and devices use, if it is not the one listened on
    #[arg(long, env = "HOOKTRAIL_PUBLIC_URL", value_name = "URL")]
    public_url: Option<PublicUrl>,
    /// The shims to serve [default: those beside this program, or in target/dist]
    #[arg(long, env = "HOOKTRAIL_SHIM_DIR", value_name = "DIR")]
    shim_dir: Option<PathBuf>,
}

pub(super) async fn run(args: Args, flags: &Flags) -> anyhow::Result<ExitCode> {
    let mut config = Config::load(flags)?;
    if let Some(attempt) = rehearsal::requested() {
        return rehearse(&config, attempt).await;
    }

    config.listen = args.listen.or(config.listen);
    config.public_url = args.public_url.or(config.public_url);
    config.shim_dir = args.shim_dir.or(config.shim_dir);
    let asked = Arc::new(Notify::new());
    #[cfg(unix)]
    notify_of_hangups(asked.clone())?;
    let mut server = Server::bind(config).await?;
    server.reloads = Some(Reloads { flags: flags.clone(), asked });
    let app = &server.app.clone();
    let database = app.config.places().database()?;
    let _served = match &database {
        Location::Sqlite(path) => Some(super::served::lock_to_serve(path)?),
        Location::Postgres(_) => None,
    };
    if let Some(folder) = app.site.shim_dir.as_ref().filter(|folder| !folder.is_dir()) {
        tracing::warn!(folder = %folder.display(), "shim_dir is no folder, so no shim is served");
    }
    let inherited_end = Head::read(&mut app.site.store.read().await?).await?.last_record;
    app.workers.rehearse_with(rehearsal::Setup { command: own_command, inherited_end });

    let (signalled, shutdown) = (CancellationToken::new(), app.workers.shutdown().clone());
    stop_on_signal(signalled.clone())?;
    tokio::spawn(signalled.clone().cancelled_owned().map(move |()| shutdown.cancel()));

    let welcome = welcome(app).await?.unwrap_or_default();
    let address = server.address;
    let greeting = format!(
        "Hooktrail is listening on {address}, with {database}.\nDashboard: {}\n{welcome}\n",
        app.site.public_url
    );
    // In one write, so that whoever waits for the first line finds the tokens too.
    std::io::stdout().write_all(greeting.as_bytes())?;
    server.run().await?;

    if app.workers.must_restart() && !signalled.is_cancelled() {
        #[cfg(unix)]
        let error = std::os::unix::process::CommandExt::exec(&mut own_command());
        #[cfg(not(unix))]
        let error = std::io::Error::from(std::io::ErrorKind::Unsupported);
        return Err(error).context("an analysis could not be stopped; start the collector again");
    }
    Ok(ExitCode::SUCCESS)
}

/// The command line that started this process.
fn own_command() -> Command {
    // Once an upgrade has replaced the file, only this link still leads to the running program.
    let program = std::env::current_exe().ok().filter(|program| program.exists());
    let mut command = Command::new(program.unwrap_or_else(|| "/proc/self/exe".into()));
    command.args(std::env::args_os().skip(1));
    command
}

/// This process is a child of the collector's, and exits with the verdict.
async fn rehearse(config: &Config, attempt: Attempt) -> anyhow::Result<ExitCode> {
    async fn offer(
        follower: impl Follower,
        attempt: &Attempt,
        store: &Store,
    ) -> anyhow::Result<()> {
        if follower.name() == attempt.follower {
            return Err(rehearsal::perform(follower, attempt.clone(), store.clone()).await);
        }
        Ok(())
    }

    let (attempt, store) = (&attempt, &super::open_existing(config).await?);
    offer(views::Views(store.clone()), attempt, store).await?;
    if attempt.follower == cursor::FINDINGS.0 {
        let (settings, rules) = (config.findings.clone(), config.findings.load_rules()?.into());
        offer(findings::Findings { store: store.clone(), settings, rules }, attempt, store).await?;
    }
    offer(alerts::Notice::new(store, &config.alert), attempt, store).await?;
    offer(alerts::Judge::new(store, &config.alert), attempt, store).await?;
    for export in &config.export {
        offer(export::follower(store, export)?, attempt, store).await?;
    }
    anyhow::bail!("the settings no longer have {:?}", attempt.follower)
}

/// On a database's first start, makes the tokens that a newcomer needs and says how to use them.
async fn welcome(app: &App) -> sqlx::Result<Option<String>> {
    const ACTOR: &str = "first start";
    let mut db = app.site.store.write().await?;
    if !settings::set_once(&mut db, "welcomed", "yes").await? {
        return Ok(None);
    }
    let admin = NewToken::new(Role::Admin, FIRST_ADMIN_TOKEN).create(&mut db, ACTOR).await?;
    let enroll = NewToken::new(Role::Enroll, FIRST_ENROLL_TOKEN).create(&mut db, ACTOR).await?;
    db.commit().await?;
    let lines = Enrolment::new(&app.site, &enroll).for_terminal();
    Ok(Some(format!(
        "\nSign in there with this admin token:\n\n    {admin}\n\n\
         Enrol a machine by pasting one line on it.\n{lines}\n\
         The bell beside your name in the dashboard tells you when your agent needs you.\n\
         These tokens are shown only now. `hooktrail token create --role admin` makes another.\n"
    )))
}

/// A signal that comes during the start or a reload is kept, and answered after it.
#[cfg(unix)]
fn notify_of_hangups(asked: Arc<Notify>) -> std::io::Result<()> {
    let mut hangups = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?;
    tokio::spawn(async move {
        while hangups.recv().await.is_some() {
            asked.notify_one();
        }
    });
    Ok(())
}

/// Cancels `shutdown` on Ctrl-C or SIGTERM.
pub fn stop_on_signal(shutdown: CancellationToken) -> std::io::Result<()> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    tokio::spawn(async move {
        tokio::select! {
            _ = tokio::signal::ctrl_c() => {}
            _ = terminate.recv() => {}
        }
        tracing::info!("shutting down");
        shutdown.cancel();
    });
    Ok(())
}
