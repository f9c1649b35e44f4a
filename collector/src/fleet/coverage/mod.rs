//! Who is reporting and who is not: everybody on the roster, and whoever else has a machine.
//!
//! That follows from the roster, the aliases, every device and the clock. Comparing them all is too
//! much for each page and scrape, so a job does it and stores the rows that have changed.

mod assess;
mod list;
mod summary;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use hooktrail_core::words;
use serde::{Deserialize, Serialize};

pub use list::{CoverageItem, CoveredMachine};
pub use summary::Summary;

use super::{roster, tables};
use crate::base::clock::{self, MINUTE_US};
use crate::base::ids::{DeviceId, PersonId};
use crate::sql;
use crate::store::{Db, Store, settings};
use crate::worker::{AtShutdown, Job, Schedule, Step, Workers};
use assess::Fleet;

const EVERY: Duration = Duration::from_secs(2);
/// In a large fleet the job rests for so many times as long as it has worked, up to a limit.
const REST_FOR_WORK: u32 = 30;
const LONGEST_REST: Duration = Duration::from_secs(60);
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// The setting with the time of the last comparison. It is renewed once a minute.
const CHECKED: &str = "coverage_checked_us";
/// A setting whose row is locked by whoever stores a comparison.
const TURN: &str = "coverage_turn";

words! {
    /// The gravest first. A person has the gravest state of any of their machines.
    pub enum CoverageState {
        /// An agent finished a turn that no hook reported.
        Unrecorded = "unrecorded",
        Uninstalled = "uninstalled",
        /// An agent's hooks would not run, and it has not been seen to work without them.
        HooksOff = "hooks-off",
        NeverEnrolled = "never-enrolled",
        /// They had machines, and all were revoked, have expired or have retired.
        Retired = "retired",
        Silent = "silent",
        /// A machine reports under a name like theirs, and nothing proves that it is theirs.
        Unconfirmed = "unconfirmed",
        Outdated = "outdated",
        Covered = "covered",
    }
}

impl CoverageState {
    /// An outdated shim still reports.
    pub fn is_reporting(self) -> bool {
        matches!(self, Self::Outdated | Self::Covered)
    }
}

words! {
    /// Why a machine is listed with a person. Only the first is proof.
    pub enum Tie {
        /// A token, a sign-in or an admin has made it theirs.
        Owner = "owner",
        /// It is nobody's, and claims their name.
        Name = "name",
        /// Its account is called like the start of their address.
        Mailbox = "mailbox",
        /// The roster gives them a host of its name.
        Host = "host",
    }
}

/// A row of `coverage`. It holds no name.
#[derive(Debug, PartialEq, sqlx::FromRow)]
pub(super) struct Standing {
    pub id: i64,
    pub roster_id: Option<i64>,
    pub person_id: Option<PersonId>,
    #[sqlx(try_from = "String")]
    pub state: CoverageState,
    /// The JSON of its [`TiedMachine`]s, the gravest first.
    pub machines: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct TiedMachine {
    state: CoverageState,
    tie: Tie,
    id: DeviceId,
}

pub fn start(store: &Store, workers: &Workers) {
    let job = Refresher { store: store.clone(), due: Instant::now() };
    workers.spawn("coverage", Schedule::every(EVERY).at_shutdown(AtShutdown::DropStep), job);
}

struct Refresher {
    store: Store,
    due: Instant,
}

impl Job for Refresher {
    async fn step(&mut self) -> anyhow::Result<Step> {
        let started = Instant::now();
        if started >= self.due {
            refresh(&self.store).await?;
            self.due = Instant::now() + LONGEST_REST.min(started.elapsed() * REST_FOR_WORK);
        }
        Ok(Step::Idle)
    }
}

/// Any number of collectors and imports may do this at once.
pub async fn refresh(store: &Store) -> anyhow::Result<()> {
    while !try_refresh(store).await? {}
    Ok(())
}

/// Stores nothing, and says so, if another comparison was stored meanwhile. That may be the newer.
async fn try_refresh(store: &Store) -> anyhow::Result<bool> {
    let now_us = clock::now_us();
    let mut db = store.snapshot(Some(TIME_LIMIT)).await?;
    let (listed, fleet) = (roster::all(&mut db).await?, Fleet::read(&mut db, now_us).await?);
    let stored = sql!("SELECT id, roster_id, person_id, state, machines FROM coverage");
    let stored: Vec<Standing> = db.all(stored).await?;
    let seen_us = checked_us(&mut db).await?;
    drop(db);

    let compare = move || {
        let mut stored: HashMap<_, _> = stored.into_iter().map(|row| (row.id, row)).collect();
        let mut changed = assess::standings(&listed, &fleet);
        changed.retain(|row| stored.remove(&row.id).as_ref() != Some(row));
        changed.sort_by_key(|row| row.id);
        (changed, Vec::from_iter(stored.into_keys()))
    };
    let (changed, gone) = tokio::task::spawn_blocking(compare).await?;

    let is_fresh = seen_us.is_some_and(|time_us| (now_us - time_us).abs() < MINUTE_US);
    if !(is_fresh && changed.is_empty() && gone.is_empty()) {
        let mut db = store.write().await?;
        settings::set(&mut db, TURN, "taken").await?;
        if checked_us(&mut db).await? != seen_us {
            return Ok(false);
        }

        settings::set(&mut db, CHECKED, &now_us.to_string()).await?;
        tables::put_standings(&mut db, &changed, gone).await?;
        db.commit().await?;
    }
    Ok(true)
}

async fn checked_us(db: &mut Db) -> sqlx::Result<Option<i64>> {
    Ok(settings::get(db, CHECKED).await?.and_then(|text| text.parse().ok()))
}
