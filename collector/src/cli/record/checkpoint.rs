//! `hooktrail checkpoint`.

use std::process::ExitCode;

use crate::app::config::Config;
use crate::proof::Signer;
use crate::retention::holds;
use crate::store::Store;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a signed checkpoint of the log as it is now, to keep somewhere else
    Create,
    /// Print the public key, which is all that verifying needs
    Key,
    /// Go on from the log as it is, after restoring a backup. The log records that this was done
    Accept,
}

pub(super) async fn run(
    command: Command,
    config: &Config,
    store: &Store,
) -> anyhow::Result<ExitCode> {
    let signer = Signer::open(&config.proof_setup(), store).await?;
    match command {
        Command::Create => println!("{}", serde_json::to_string(&signer.checkpoint().await?)?),
        Command::Key => println!("{}", signer.public_key()),
        Command::Accept => {
            let holds = holds::all(&mut store.read().await?).await?;
            let seal = signer.accept(holds::digest(&holds)).await?;
            let (after, holds) = (seal.after, crate::web::show::counted(holds.len(), "hold"));
            println!("Accepted the log as it is up to record {after}, with {holds} in force.");
        }
    }
    Ok(ExitCode::SUCCESS)
}
