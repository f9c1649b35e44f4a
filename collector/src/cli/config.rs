//! `hooktrail config`.

use std::process::ExitCode;

use crate::config::{Config, Flags};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Check the settings as `serve` would, without touching the database
    Check,
}

pub(super) fn run(Command::Check: Command, flags: &Flags) -> anyhow::Result<ExitCode> {
    let config = Config::load(flags)?;
    println!("The settings are valid. The database is {}.", config.database()?);
    Ok(ExitCode::SUCCESS)
}
