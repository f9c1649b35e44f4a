//! `hooktrail device`.

use crate::base::ids::DeviceId;
use crate::cli::ACTOR;
use crate::identity::owners::{self, Basis, Machine};
use crate::identity::suggestions;
use crate::log;
use crate::store::Store;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the machines that are nobody's, with the person that each one's account suggests
    Suggestions,
    /// Give machines to the people that their accounts suggest
    Accept {
        /// Their ids in `device suggestions`
        #[arg(required_unless_present = "all", conflicts_with = "all")]
        ids: Vec<DeviceId>,
        /// Every suggestion that is in no doubt
        #[arg(long)]
        all: bool,
    },
    /// Give a machine, with all its sessions, to a person
    Assign {
        id: DeviceId,
        /// Any alias. A person is added if nobody has it
        person: String,
    },
    /// Make a machine nobody's
    Disown { id: DeviceId },
}

pub(super) async fn run(command: Command, store: &Store) -> anyhow::Result<()> {
    match command {
        Command::Suggestions => {
            let rows = suggestions::all(&mut store.read().await?).await?.into_iter().map(|row| {
                let (name, doubt) = (row.machine.suggestion(), row.doubt.unwrap_or_default());
                [row.machine.id.to_string(), row.machine.host, name, doubt.to_owned()]
            });
            super::print_table(["ID", "HOST", "SUGGESTS", "DOUBT"], rows)?;
        }
        Command::Accept { ids, all } => accept(store, ids, all).await?,
        Command::Assign { id, person } => {
            let mut db = log::begin_change(store).await?;
            owners::assign(&mut db, id, &person, ACTOR).await?;
            db.commit().await?;
            println!("Device {id} now belongs to {person}.");
        }
        Command::Disown { id } => {
            let mut db = log::begin_change(store).await?;
            Machine::with_id(&mut db, id).await?.disown(&mut db, Basis::Disowned, ACTOR).await?;
            db.commit().await?;
            println!("Device {id} now belongs to nobody.");
        }
    }
    Ok(())
}

async fn accept(store: &Store, mut ids: Vec<DeviceId>, all: bool) -> anyhow::Result<()> {
    let mut db = log::begin_change(store).await?;
    let mut doubted = 0;
    if all {
        for suggestion in suggestions::all(&mut db).await? {
            match suggestion.doubt {
                Some(_) => doubted += 1,
                None => ids.push(suggestion.machine.id),
            }
        }
    }
    suggestions::accept(&mut db, &ids, ACTOR).await?;
    db.commit().await?;

    println!("Names accepted: {}.", ids.len());
    if doubted > 0 {
        println!(
            "Left in doubt: {doubted}. See `hooktrail device suggestions`, and accept them by id."
        );
    }
    Ok(())
}
