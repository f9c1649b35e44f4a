//! `hooktrail config`.

use std::process::ExitCode;

use super::ACTOR;
use crate::app::config::{Config, Flags};
use crate::retention::memory::{self, Section};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Check the settings as `serve` would, without touching the database
    Check,
    /// Let the database go on with these settings, though they lack sections that it remembers
    Accept,
}

pub(super) async fn run(command: Command, flags: &Flags) -> anyhow::Result<ExitCode> {
    let config = Config::load(flags)?;
    match command {
        Command::Check => {
            config.findings.load_rules()?;
            println!("The settings are valid. The database is {}.", config.places().database()?);
        }
        Command::Accept => accept(&config).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn accept(config: &Config) -> anyhow::Result<()> {
    let store = super::open_existing(config).await?;
    let dropped = memory::accept(&config.retention_setup(), &store, ACTOR).await?;
    store.close().await;

    if dropped.is_empty() {
        println!("These settings lack nothing that the database remembers.");
    } else {
        println!("A collector may now start without {}.", Section::list(&dropped));
        println!("`hooktrail retention run --dry-run` shows what it would remove.");
    }
    Ok(())
}
