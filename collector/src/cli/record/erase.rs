//! `hooktrail erase`.

use std::process::ExitCode;

use anyhow::ensure;

use crate::app::config::Config;
use crate::base::ids::DeviceId;
use crate::cli::ACTOR;
use crate::identity;
use crate::identity::erasure::Reach;
use crate::identity::owners::Machine;
use crate::query::filter::Field;
use crate::retention::{self, Erasure, Subject};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// The person's name, or any alias of theirs
    person: String,
    /// A machine that is nobody's yet, and that you know to be theirs. Repeat it for several
    #[arg(long, value_name = "ID")]
    device: Vec<DeviceId>,
    /// Also the sessions that came with no shim under one of their names
    #[arg(long)]
    unverified: bool,
    /// Go ahead. It cannot be undone
    #[arg(long)]
    yes: bool,
}

pub(super) async fn run(args: Args, config: &Config, store: &Store) -> anyhow::Result<ExitCode> {
    identity::settle_owners(store).await?;
    let subject =
        Subject { name: &args.person, devices: &args.device, unverified: args.unverified };
    let reach = subject.reach(store, ACTOR).await?;
    describe(&reach);

    let has_namesakes = !reach.namesakes.is_empty() || reach.namesake_sessions > 0;
    ensure!(
        reach.has_anything || !has_namesakes,
        "nothing was erased, since nothing is known to be theirs; say what is, with --device or \
         --unverified"
    );
    ensure!(
        args.yes,
        "this revokes the person's tokens and removes their content and name for good; \
         add --yes to go ahead"
    );
    let Erasure { report, complete } =
        retention::erase(&config.retention_setup(), store, &subject, ACTOR).await?;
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
    if has_namesakes {
        println!("What was left keeps its content, and the name that it came under.");
    }
    for rule in &config.retention {
        if rule.filter.uses(Field::User) || rule.filter.uses(Field::Host) {
            println!("The rule for {} cannot tell their facts by name any more.", rule.filter);
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(reach: &Reach) {
    let named = |machine: &Machine| {
        format!("device {} ({} on {})", machine.id, machine.account, machine.host)
    };
    if reach.machines.is_empty() {
        println!("Reaches no machine.");
    }
    for machine in &reach.machines {
        println!("Reaches {}.", named(machine));
    }

    for machine in &reach.namesakes {
        let reason = match machine.owner_id() {
            Some(_) => "it is somebody else's".to_owned(),
            None => format!("it only has their name. If it is theirs, add --device {}", machine.id),
        };
        println!("Leaves {}: {reason}.", named(machine));
    }
    if reach.namesake_sessions > 0 {
        println!(
            "Leaves the sessions with no shim that only have their name: {}. If they are theirs, \
             add --unverified.",
            reach.namesake_sessions
        );
    }
}
