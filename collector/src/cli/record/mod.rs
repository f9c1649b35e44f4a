//! The commands about keeping, proving and copying the record.

mod backup;
mod bundle;
mod checkpoint;
mod erase;
mod hold;
mod move_database;
mod retention;
mod verify;

use std::path::PathBuf;
use std::process::ExitCode;

use crate::app::config::{Config, Flags};
use crate::web::show;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Work with the retention rules
    #[command(subcommand)]
    Retention(retention::Command),
    /// Place, list and release legal holds
    #[command(subcommand)]
    Hold(hold::Command),
    /// Erase a person's content and identity, unless they are held
    Erase(erase::Args),
    /// Check that the log, or an evidence bundle, is whole
    Verify(verify::Args),
    /// Sign the log, or print the public key
    #[command(subcommand)]
    Checkpoint(checkpoint::Command),
    /// Write the records that match a filter as an evidence bundle
    Bundle(bundle::Args),
    /// Make a consistent copy of the SQLite database, also while a collector runs
    Backup {
        /// A file that does not exist yet, or a folder to put hooktrail.db in
        path: PathBuf,
    },
    /// Copy the SQLite database into an empty Postgres database, and verify it there
    Move {
        /// A postgres:// URL
        #[arg(long, env = "HOOKTRAIL_MOVE_TO", value_name = "URL", hide_env_values = true)]
        to: String,
    },
}

pub(super) async fn run(command: Command, flags: &Flags) -> anyhow::Result<ExitCode> {
    let config = &Config::load(flags)?;
    if let Command::Verify(args) = &command
        && let Some(bundle) = &args.bundle
    {
        return verify::bundle(bundle, args, config);
    }
    let store = &super::open_existing(config).await?;
    let outcome = match command {
        Command::Retention(command) => retention::run(command, config, store).await,
        Command::Hold(command) => hold::run(command, config, store).await,
        Command::Erase(args) => erase::run(args, config, store).await,
        Command::Verify(args) => verify::log(&args, config, store).await,
        Command::Checkpoint(command) => checkpoint::run(command, config, store).await,
        Command::Bundle(args) => bundle::run(args, config, store).await,
        Command::Backup { path } => backup::run(path, config, store).await,
        Command::Move { to } => move_database::run(&to, config, store).await,
    };
    store.close().await;
    outcome
}

fn records(count: impl show::Number) -> String {
    show::counted(count, "record")
}
