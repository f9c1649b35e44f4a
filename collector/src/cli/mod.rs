//! The command line.

#[macro_use]
mod console;

mod access;
mod alert;
mod config;
mod demo;
mod detection;
mod not_analysed;
mod progress;
mod rebuild;
mod record;
mod search;
mod serve;
mod served;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use serde_json::Value;

use crate::app::config::{Config, Flags};
use crate::app::telemetry::Telemetry;
use crate::log::AuditAction;
use crate::query::filter::Fields;
use crate::store::Store;
use crate::web::audit::{Reading, Trail};

/// The name in the log for whoever runs a command against the database.
pub const ACTOR: &str = "command line";

/// An audit and telemetry collector for coding agents.
#[derive(Parser)]
#[command(name = "hooktrail", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run the collector
    Serve(serve::Args),
    #[command(flatten)]
    Demo(demo::Command),
    #[command(flatten)]
    Access(access::Command),
    #[command(flatten)]
    Search(search::Command),
    #[command(flatten)]
    Alert(alert::Command),
    #[command(flatten)]
    Record(record::Command),
    /// Check Sigma rules, or try them on history
    #[command(subcommand)]
    Detection(detection::Command),
    /// Make the views again from the log
    Rebuild,
    /// Work with the records that were set aside because their analysis failed
    #[command(subcommand)]
    NotAnalysed(not_analysed::Command),
    /// Work with the settings
    #[command(subcommand)]
    Config(config::Command),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[tokio::main]
pub async fn main() -> ExitCode {
    let Cli { command, flags } = Cli::parse();
    let _telemetry = Telemetry::start();
    let outcome = match command {
        Command::Serve(args) => serve::run(args, &flags).await,
        Command::Demo(command) => demo::run(command, &flags).await,
        Command::Access(command) => access::run(command, &flags).await,
        Command::Search(command) => search::run(command, &flags).await,
        Command::Alert(command) => alert::run(command, &flags).await,
        Command::Record(command) => record::run(command, &flags).await,
        Command::Config(command) => config::run(command, &flags).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "hooktrail", &mut script);
            println!("{}", String::from_utf8_lossy(&script).trim_end());
            Ok(ExitCode::SUCCESS)
        }
        Command::Detection(command) => detection::run(command, &flags).await,
        Command::NotAnalysed(command) => not_analysed::run(command, &flags).await,
        Command::Rebuild => rebuild::run(&flags).await,
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("hooktrail: {error:#}");
        ExitCode::FAILURE
    })
}

pub async fn open_existing(config: &Config) -> anyhow::Result<Store> {
    Store::open_existing(&config.places().database()?).await
}

/// For a command that shows sessions. Its filter is masked, as any search's is.
fn trail(store: &Store, action: AuditAction, mut details: Value, filter: &str) -> Trail {
    // It proves nothing, but tells honest operators apart.
    let account =
        ["SUDO_USER", "USER", "USERNAME"].iter().find_map(|name| std::env::var(name).ok());
    details["account"] = account.into();

    let parameters = Vec::from_iter((!filter.is_empty()).then(|| ("q".into(), filter.into())));
    let (actor, fields) = (ACTOR.to_owned(), Fields::default());
    Trail::new(store, Reading { action, actor, details, parameters, fields })
}
