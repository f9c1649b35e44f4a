//! `hooktrail person`.

use crate::app;
use crate::cli::ACTOR;
use crate::identity::{merges, people};
use crate::store::Store;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make two people one, or give a person another alias
    Merge { from: String, into: String },
    /// Undo a merge, or take an alias off a person
    Unmerge {
        /// The name that was merged into another
        name: String,
    },
}

pub(super) async fn run(command: Command, store: &Store) -> anyhow::Result<()> {
    match command {
        Command::Merge { from, into } => {
            let unknown = people::unknown(&mut store.read().await?, Some(&from)).await?;
            merges::merge(store, app::SCHEMA, &from, &into, ACTOR).await?;
            println!("{from} is now an alias of {into}.");
            if let Some(alias) = unknown {
                eprintln!(
                    "Nobody was called {alias}, so nothing moved. If that was a slip, \
                     `hooktrail person unmerge` takes the alias off."
                );
            }
        }
        Command::Unmerge { name } => {
            merges::unmerge(store, app::SCHEMA, &name, ACTOR).await?;
            println!("{name} is now a person of their own.");
        }
    }
    Ok(())
}
