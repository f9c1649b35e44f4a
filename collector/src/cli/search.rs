//! Commands.

#[derive(clap::Subcommand)]
pub(super) enum Command {}

pub(super) async fn run(
    command: Command,
    _flags: &crate::config::Flags,
) -> anyhow::Result<std::process::ExitCode> {
    match command {}
}
