//! Commands about who may use the collector.

mod device;
mod person;
mod roster;
mod token;
mod user;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::app::config::{Config, Flags};
use crate::identity::{self, Role};
use crate::store::Store;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Manage API tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Manage the accounts that sign in to the dashboard
    #[command(subcommand)]
    User(user::Command),
    /// Say whose each machine is
    #[command(subcommand)]
    Device(device::Command),
    /// Merge people, and undo that
    #[command(subcommand)]
    Person(person::Command),
    /// Say who ought to be reporting
    #[command(subcommand)]
    Roster(roster::Command),
}

pub(super) async fn run(command: Command, flags: &Flags) -> anyhow::Result<ExitCode> {
    let config = Config::load(flags)?;
    let store = match command {
        // These may come before the first start.
        Command::Token(token::Command::Create { .. })
        | Command::User(user::Command::Add { .. }) => {
            Store::open(&config.places().database()?).await?
        }
        _ => super::open_existing(&config).await?,
    };
    identity::settle_owners(&store).await?;
    let outcome = match command {
        Command::Token(command) => token::run(command, &store).await,
        Command::User(command) => user::run(command, &store).await,
        Command::Device(command) => device::run(command, &store).await,
        Command::Roster(command) => roster::run(command, &store).await,
        Command::Person(command) => person::run(command, &store).await,
    };
    store.close().await;
    outcome.map(|()| ExitCode::SUCCESS)
}

fn one_of(roles: &[Role]) -> impl TypedValueParser<Value = Role> + use<> {
    PossibleValuesParser::new(roles.iter().map(|role| role.as_str())).try_map(Role::try_from)
}

fn print_table<const WIDTH: usize>(
    heads: [&str; WIDTH],
    rows: impl Iterator<Item = [String; WIDTH]>,
) -> io::Result<()> {
    let rows: Vec<_> = [heads.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; WIDTH] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let mut table = String::new();
    for row in rows {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        table += cells.collect::<String>().trim_end();
        table.push('\n');
    }
    io::stdout().write_all(table.as_bytes())
}

/// On stderr, since scripts take the secret from stdout.
fn tell_of_new_person(alias: Option<String>) {
    if let Some(alias) = alias {
        eprintln!("Nobody was called {alias}, so this is a new person, with no session yet.");
    }
}
