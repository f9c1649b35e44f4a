//! `hooktrail roster`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::cli::ACTOR;
use crate::fleet::roster::{self, Changes, MAX_FILE_BYTES, Options, RosterFile};
use crate::store::Store;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Replace the roster with a CSV that has a column of emails or accounts
    Import {
        /// Or - for standard input
        file: PathBuf,
        /// Only say what would change
        #[arg(long)]
        dry_run: bool,
        /// Take it that ana@example.com has the account ana
        #[arg(long)]
        accounts_from_email: bool,
    },
    /// Remove the roster
    Clear,
}

pub(super) async fn run(command: Command, store: &Store) -> anyhow::Result<()> {
    match command {
        Command::Import { file, dry_run, accounts_from_email } => {
            let bytes = read(&file).with_context(|| format!("cannot read {}", file.display()))?;
            let file = RosterFile::read(&bytes, Options { accounts_from_email })?;

            if dry_run {
                describe(&roster::preview(store, &file).await?);
                println!("This was a dry run, and nothing was changed.");
            } else {
                describe(&roster::import(store, &file, ACTOR).await?);
            }
        }
        Command::Clear => {
            println!("People taken off the roster: {}.", roster::clear(store, ACTOR).await?);
        }
    }
    Ok(())
}

/// One byte more than a roster may have, so that a larger file is refused and not cut.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = match path == Path::new("-") {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path)?),
    };

    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn describe(changes: &Changes) {
    println!("Read {}.", changes.columns.join(", "));
    for (kind, names) in changes.kinds() {
        println!("{kind}: {}", names.count);
        names.names.iter().for_each(|name| println!("  {name}"));
        if names.count > names.names.len() {
            println!("  and {} more", names.count - names.names.len());
        }
    }

    if changes.left_out_rows > 0 {
        println!("Rows left out: {}", changes.left_out_rows);
        changes.left_out.iter().for_each(|row| println!("  line {}: {}", row.line, row.reason));
    }
    if changes.repeated_rows > 0 {
        println!("Rows that repeat a person: {}", changes.repeated_rows);
    }
    println!("People on the roster: {}.", changes.people);
}
