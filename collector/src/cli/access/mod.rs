//! Commands about who may use the collector.

mod token;

use std::process::ExitCode;

use crate::config::Flags;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Manage API tokens
    #[command(subcommand)]
    Token(token::Command),
}

pub(super) async fn run(command: Command, flags: &Flags) -> anyhow::Result<ExitCode> {
    match command {
        Command::Token(command) => token::run(command, flags).await,
    }
}
