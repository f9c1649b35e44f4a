//! `hooktrail token`.

use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::auth::Role;
use crate::auth::tokens::NewToken;
use crate::config::{Config, Flags};
use crate::store::Store;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new token
    Create {
        #[arg(long, ignore_case = true, value_parser = roles())]
        role: Role,
        /// What the token is for [default: its role]
        #[arg(long)]
        name: Option<String>,
    },
}

fn roles() -> impl TypedValueParser<Value = Role> {
    let words = ["enroll", "ingest", "metrics", "auditor", "admin"];
    PossibleValuesParser::new(words).try_map(Role::try_from)
}

pub(super) async fn run(command: Command, flags: &Flags) -> anyhow::Result<ExitCode> {
    let Command::Create { role, name } = command;
    let store = Store::open(&Config::load(flags)?.database()?).await?;
    let name = crate::text::name(name.as_deref().unwrap_or(role.as_str()));
    let mut db = store.write().await?;
    let token = NewToken::new(role, &name).create(&mut db, crate::cli::ACTOR).await?;
    db.commit().await?;
    store.close().await;
    println!("{token}");
    Ok(ExitCode::SUCCESS)
}
