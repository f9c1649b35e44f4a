//! `hooktrail hold`.

use std::process::ExitCode;

use crate::app::config::Config;
use crate::base::clock;
use crate::cli::ACTOR;
use crate::proof::Signer;
use crate::retention::holds::{self, HoldKind};
use crate::store::Store;
use crate::web::show;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Keep everything of a person, session, project or period, and print the hold's number
    Add {
        /// person, session, project or period
        kind: HoldKind,
        /// A name, a session's id, or dates such as 2026-01-01..2026-03-31
        name: String,
        /// Why, such as a case number
        #[arg(long)]
        reason: String,
    },
    /// List the holds in force
    List,
    /// End a hold. What has expired under it goes with the next run of the rules
    Release { number: i64 },
}

pub(super) async fn run(
    command: Command,
    config: &Config,
    store: &Store,
) -> anyhow::Result<ExitCode> {
    match command {
        Command::Add { kind, name, reason } => {
            let signer = Signer::open(&config.proof_setup(), store).await?;
            let placed = holds::place(&signer, (kind, &name), &reason, ACTOR).await?;

            // Scripts read the number alone from stdout.
            println!("{}", placed.id);
            eprintln!("The hold covers {} so far.", show::counted(placed.sessions, "session"));
        }
        Command::List => {
            for hold in holds::all(&mut store.read().await?).await? {
                let (subject, reason) = (show::plain(hold.subject()), show::plain(&hold.reason));
                println!("{}\t{}\t{subject}\t{reason}", hold.id, clock::rfc3339(hold.placed_us));
            }
        }
        Command::Release { number } => {
            holds::release(&Signer::open(&config.proof_setup(), store).await?, number, ACTOR)
                .await?;
            println!("Released hold {number}.");
        }
    }
    Ok(ExitCode::SUCCESS)
}
