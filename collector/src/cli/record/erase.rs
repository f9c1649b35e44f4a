//! `hooktrail erase`.

use std::process::ExitCode;

use anyhow::ensure;

use crate::cli::ACTOR;
use crate::config::Config;
use crate::filter::Field;
use crate::retention::{self, Erasure};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// The person's name, or any alias of theirs
    person: String,
    /// Go ahead. It cannot be undone
    #[arg(long)]
    yes: bool,
}

pub(super) async fn run(args: Args, config: &Config, store: &Store) -> anyhow::Result<ExitCode> {
    ensure!(
        args.yes,
        "this revokes the person's tokens and removes their content and name for good; \
         add --yes to go ahead"
    );
    let Erasure { report, complete } = retention::erase(config, store, &args.person, ACTOR).await?;
    println!(
        "Revoked their tokens, and removed the content of {}.",
        super::records(report.contents)
    );
    super::retention::finish(&report, config).await?;
    ensure!(
        complete,
        "their name stays while anything of theirs is held; see `hooktrail hold list`, and erase \
         them again after the release"
    );
    println!("Their name, aliases and hosts are gone.");
    for rule in &config.retention {
        if rule.filter.uses(Field::User) || rule.filter.uses(Field::Host) {
            println!("The rule for {} cannot tell their facts by name any more.", rule.filter);
        }
    }
    Ok(ExitCode::SUCCESS)
}
