//! Compares the roster with the fleet.
//!
//! Only a machine that is known to be a person's covers them. One that merely goes by their name
//! can make their state graver, and never better than `unconfirmed`.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::json;

use super::{CoverageState, Standing, Tie, TiedMachine};
use crate::base::ids::{DeviceId, PersonId};
use crate::base::text;
use crate::fleet::roster::{Entry, Listed};
use crate::identity::owners::Basis;
use crate::sql;
use crate::store::Db;
use crate::views::device_health::{self, DeviceState};

/// Of one person's machines, the gravest so many are listed.
const MAX_MACHINES: usize = 10;

pub struct Fleet {
    machines: Vec<Machine>,
    aliases: Vec<Alias>,
    /// Those who have or had a machine, in service or not.
    enrolled: HashSet<PersonId>,
}

#[derive(sqlx::FromRow)]
struct Alias {
    alias: String,
    person_id: PersonId,
}

#[derive(sqlx::FromRow)]
struct Machine {
    id: DeviceId,
    person_id: PersonId,
    #[sqlx(try_from = "String")]
    basis: Basis,
    account: String,
    host: String,
    #[sqlx(try_from = "String")]
    state: DeviceState,
    unrecorded: bool,
    hooks_off: bool,
    outdated: bool,
}

impl Fleet {
    pub async fn read(db: &mut Db, now_us: i64) -> sqlx::Result<Self> {
        let machines = sql!(
            "SELECT d.id, d.person_id, d.basis, d.account, d.host, d.state, d.hooks_off, d.outdated,
               d.unrecorded_us IS NOT NULL AS unrecorded
             FROM ? WHERE ?",
            device_health::devices(now_us),
            sql!(device_health::IN_SERVICE),
        );
        let enrolled: Vec<PersonId> =
            db.column(sql!("SELECT DISTINCT person_id FROM devices")).await?;

        Ok(Self {
            machines: db.all(machines).await?,
            aliases: db.all(sql!("SELECT alias, person_id FROM aliases")).await?,
            enrolled: enrolled.into_iter().collect(),
        })
    }
}

impl Machine {
    fn tied(&self, tie: Tie) -> TiedMachine {
        let state = match self.state {
            DeviceState::Uninstalled => CoverageState::Uninstalled,
            _ if self.unrecorded => CoverageState::Unrecorded,
            _ if self.hooks_off => CoverageState::HooksOff,
            DeviceState::Silent => CoverageState::Silent,
            _ if self.outdated => CoverageState::Outdated,
            _ => CoverageState::Covered,
        };
        TiedMachine { state, tie, id: self.id }
    }
}

/// The places in the roster that have each key.
type Places<Key> = HashMap<Key, Vec<usize>>;

#[derive(Default)]
struct Index<'a> {
    by_person: Places<PersonId>,
    by_name: Places<&'a str>,
    by_mailbox: Places<&'a str>,
    by_host: Places<&'a str>,
}

impl<'a> Index<'a> {
    fn add(&mut self, place: usize, entry: &'a Entry, people: &[PersonId]) {
        for &person_id in people {
            self.by_person.entry(person_id).or_default().push(place);
        }
        for name in entry.names() {
            self.by_name.entry(name).or_default().push(place);
        }
        for mailbox in entry.mailboxes() {
            self.by_mailbox.entry(mailbox).or_default().push(place);
        }
        for host in &entry.hosts {
            self.by_host.entry(short_host(host)).or_default().push(place);
        }
    }

    /// By the surest tie that it has to anybody.
    fn places_of(&self, machine: &Machine) -> Option<(Tie, &Vec<usize>)> {
        if let Some(places) = self.by_person.get(&machine.person_id) {
            return Some((Tie::Owner, places));
        }

        let (account, host) = (text::fold(&machine.account), text::fold(&machine.host));
        let namesakes = self.by_name.get(account.as_str()).filter(|_| !machine.basis.is_proof());
        let claims = [
            (Tie::Name, namesakes),
            (Tie::Mailbox, self.by_mailbox.get(account.as_str())),
            (Tie::Host, self.by_host.get(short_host(&host))),
        ];

        // An admin who disowns a machine has said that its name is not to be believed.
        let mut claims = claims.into_iter().filter(|_| machine.basis != Basis::Disowned);
        claims.find_map(|(tie, places)| Some((tie, places?)))
    }
}

/// An MDM and a machine seldom agree on the domain.
fn short_host(host: &str) -> &str {
    host.split('.').next().unwrap_or(host)
}

pub fn standings(roster: &[Listed], fleet: &Fleet) -> Vec<Standing> {
    let aliases: HashMap<&str, PersonId> =
        fleet.aliases.iter().map(|known| (known.alias.as_str(), known.person_id)).collect();
    let people_of = |entry: &Entry| -> Vec<PersonId> {
        entry.names().filter_map(|name| aliases.get(name).copied()).collect()
    };

    let mut index = Index::default();
    for (place, listed) in roster.iter().enumerate() {
        index.add(place, &listed.entry, &people_of(&listed.entry));
    }

    let mut of_listed = vec![Vec::new(); roster.len()];
    let mut of_others: BTreeMap<PersonId, Vec<TiedMachine>> = BTreeMap::new();
    for machine in &fleet.machines {
        if let Some((tie, places)) = index.places_of(machine) {
            places.iter().for_each(|place| of_listed[*place].push(machine.tied(tie)));
        } else {
            let tie = if machine.basis.is_proof() { Tie::Owner } else { Tie::Name };
            of_others.entry(machine.person_id).or_default().push(machine.tied(tie));
        }
    }

    // Even and odd ids keep the two kinds of row apart, and each row's id stays the same.
    let listed = roster.iter().zip(of_listed).map(|(listed, machines)| {
        let owner = people_of(&listed.entry).into_iter().find(|id| fleet.enrolled.contains(id));
        Standing {
            id: listed.id * 2,
            roster_id: Some(listed.id),
            person_id: owner,
            state: state_of_listed(&machines, owner.is_some()),
            machines: as_json(machines),
        }
    });
    let others = of_others.into_iter().map(|(person_id, machines)| Standing {
        id: person_id.0 * 2 + 1,
        roster_id: None,
        person_id: Some(person_id),
        state: gravest(&machines).unwrap_or(CoverageState::Covered),
        machines: as_json(machines),
    });
    listed.chain(others).collect()
}

fn gravest(machines: &[TiedMachine]) -> Option<CoverageState> {
    machines.iter().map(|machine| machine.state).min()
}

fn state_of_listed(machines: &[TiedMachine], has_enrolled: bool) -> CoverageState {
    let is_proven = machines.iter().any(|machine| machine.tie == Tie::Owner);
    match gravest(machines) {
        None if has_enrolled => CoverageState::Retired,
        None => CoverageState::NeverEnrolled,
        Some(state) if state.is_reporting() && !is_proven => CoverageState::Unconfirmed,
        Some(state) => state,
    }
}

fn as_json(mut machines: Vec<TiedMachine>) -> String {
    machines.sort_unstable();
    machines.dedup();
    machines.truncate(MAX_MACHINES);
    json!(machines).to_string()
}
