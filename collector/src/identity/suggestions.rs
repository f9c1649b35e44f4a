//! The machines that are nobody's, each with the person that its account's name suggests.

use std::collections::HashMap;

use super::owners::{self, Basis, Machine};
use super::people;
use crate::base::ids::{DeviceId, PersonId};
use crate::base::{Error, text};
use crate::sql;
use crate::store::Db;

pub struct Suggestion {
    pub machine: Machine,
    /// Why an admin should look before accepting it.
    pub doubt: Option<&'static str>,
}

/// One person, whichever alias they go by, or a name that nobody has.
#[derive(PartialEq, Eq, Hash)]
enum Named {
    Person(PersonId),
    Nobody(String),
}

pub async fn all(db: &mut Db) -> sqlx::Result<Vec<Suggestion>> {
    let aliases = db.all(sql!("SELECT alias, person_id FROM aliases")).await?;
    let aliases: HashMap<String, PersonId> = aliases.into_iter().collect();
    let named = |machine: &Machine| {
        let alias = text::fold(&machine.suggestion());
        let person_id = machine.owner_id().or_else(|| aliases.get(&alias).copied());
        person_id.map_or(Named::Nobody(alias), Named::Person)
    };

    let mut machines = Machine::select(db, sql!("NOT whole_machine")).await?;
    machines.retain(|machine| !machine.is_erased());
    let mut counts: HashMap<Named, usize> = HashMap::new();
    for machine in &machines {
        *counts.entry(named(machine)).or_default() += 1;
    }

    let suggest = |machine: Machine| {
        let doubt = if machine.basis == Basis::Disowned {
            Some("an admin disowned it")
        } else if counts[&named(&machine)] > 1 {
            Some("another machine has this name")
        } else {
            people::is_shared(&machine.account).then_some("the account is a shared one")
        };
        Suggestion { machine, doubt }
    };
    Ok(machines.into_iter().filter(|machine| !machine.basis.is_proof()).map(suggest).collect())
}

/// Gives each of the machines to the person that it suggests.
pub async fn accept(db: &mut Db, device_ids: &[DeviceId], actor: &str) -> Result<(), Error> {
    for &id in device_ids {
        let machine = Machine::with_id(db, id).await?;
        let suggestion = machine.suggestion();
        match machine.owner_id() {
            None => owners::assign(db, id, &suggestion, actor).await?,
            owner_id if owner_id == people::find(db, &suggestion).await? => {}
            Some(_) => return Err(Error::Refused(format!("device {id} is somebody else's"))),
        }
    }
    Ok(())
}
