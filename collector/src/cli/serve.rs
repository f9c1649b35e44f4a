//! `hooktrail serve`.

use std::io::Write;
use std::process::ExitCode;

use tokio_util::sync::CancellationToken;

use crate::app::App;
use crate::auth::Role;
use crate::auth::tokens::NewToken;
use crate::config::{Config, Flags, Listen, PublicUrl};
use crate::server::Server;
use crate::store::settings;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The address to listen on [default: 127.0.0.1:7878]
    #[arg(long, env = "HOOKTRAIL_LISTEN", value_name = "ADDR")]
    listen: Option<Listen>,
    /// The address that people and devices use, if it is not the one listened on
    #[arg(long, env = "HOOKTRAIL_PUBLIC_URL", value_name = "URL")]
    public_url: Option<PublicUrl>,
}

pub(super) async fn run(args: Args, flags: &Flags) -> anyhow::Result<ExitCode> {
    let mut config = Config::load(flags)?;
    config.listen = args.listen.or(config.listen);
    config.public_url = args.public_url.or(config.public_url);
    let server = Server::bind(config).await?;
    let app = &server.app;
    stop_on_signal(app.shutdown.clone())?;
    let welcome = welcome(app).await?.unwrap_or_default();
    let (address, database) = (server.address, app.config.database()?);
    let greeting = format!(
        "Hooktrail is listening on {address}, with {database}.\nDashboard: {}\n{welcome}\n",
        app.public_url
    );
    // In one write, so that whoever waits for the first line finds the tokens too.
    std::io::stdout().write_all(greeting.as_bytes())?;
    server.run().await?;
    Ok(ExitCode::SUCCESS)
}

/// On a database's first start, makes the tokens that a newcomer needs and says how to use them.
async fn welcome(app: &App) -> sqlx::Result<Option<String>> {
    const ACTOR: &str = "first start";
    let mut db = app.store.write().await?;
    if !settings::set_once(&mut db, "welcomed", "yes").await? {
        return Ok(None);
    }
    let admin = NewToken::new(Role::Admin, "first admin").create(&mut db, ACTOR).await?;
    let enroll = NewToken::new(Role::Enroll, "first enroll").create(&mut db, ACTOR).await?;
    db.commit().await?;
    let url = &app.public_url;
    let local = ["http://127.", "http://localhost", "http://[::1]"];
    let plain = url.starts_with("http:") && !local.iter().any(|lead| url.starts_with(lead));
    let allow_http = if plain { " --allow-http" } else { "" };
    Ok(Some(format!(
        "\nSign in there with this admin token:\n\n    {admin}\n\n\
         Enrol a machine by running this on it:\n\n    \
         hooktrail-shim install --url {url} --token {enroll}{allow_http}\n\n\
         These tokens are shown only now. `hooktrail token create --role admin` makes another.\n"
    )))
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
