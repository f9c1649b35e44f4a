//! Carries a plan out, in transactions that are short enough for ingest not to notice.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::horizon::Horizon;
use super::plan::{Cause, Plan, Planner, Unit, WINDOW_RECORDS};
use super::{Policy, Report, holds};
use crate::base::Error;
use crate::base::ids::SessionId;
use crate::log::{self, cursor};
use crate::proof::{ChainCheck, Ranges, Removal, Signer, Signing};
use crate::sql;
use crate::store::{Change, Db, Schema, Sql};
use crate::worker::Reading;

/// A transaction takes no further call once it has this many records or bytes.
const STEP_RECORDS: usize = 400;
const STEP_BYTES: i64 = 2 << 20;
/// A SQLite writer in another process looks for its turn at about this interval.
const SHORTEST_PAUSE: Duration = Duration::from_millis(25);

pub(super) struct Remover<'a> {
    pub signer: &'a Signer,
    pub schema: Schema,
    pub policy: &'a Policy,
    pub time: Reading,
    pub chain_check: ChainCheck,
    pub report: Report,
}

/// A plan whose records have been checked against the chain.
pub(super) struct Checked {
    pub plan: Plan,
    /// Records that were taken out of the plan because they do not match the chain.
    pub suspect: u64,
    cause: Cause,
    /// The digest of the holds that it was made under.
    holds: String,
}

impl<'a> Remover<'a> {
    pub fn new(signer: &'a Signer, schema: Schema, policy: &'a Policy, time: Reading) -> Self {
        Self {
            signer,
            schema,
            policy,
            time,
            chain_check: ChainCheck::default(),
            report: Report::default(),
        }
    }

    pub async fn plan(&mut self, cause: Cause, which: Sql, budget: i64) -> Result<Checked, Error> {
        let (mut db, tip) = self.signer.snapshot().await?;
        let in_force = tip.in_force();
        let holds = holds::signed(&mut db, &in_force).await?;
        let horizon = match cause {
            // A person's erasure does not wait for findings and alerts.
            Cause::Erasure => cursor::VIEWS.read(&mut db).await?.unwrap_or(0),
            Cause::Rules | Cause::Size => Horizon::read(&mut db).await?.position,
        };
        let planner =
            Planner { cause, policy: self.policy, holds: &holds, time: self.time, horizon };
        let mut plan = planner.plan(&mut db, which, budget).await?;
        let ids: Vec<i64> = plan.units.iter().flat_map(|unit| unit.members.clone()).collect();
        let sound = self.chain_check.records(&mut db, &self.signer.trusted, &tip, &ids).await?;
        let sound: HashSet<i64> =
            sound.iter().flat_map(|(_, records)| records).map(|record| record.id).collect();
        plan.units.retain(|unit| unit.members.iter().all(|id| sound.contains(id)));
        let suspect = ids.iter().filter(|id| !sound.contains(id)).count() as u64;
        Ok(Checked { plan, suspect, cause, holds: in_force.holds })
    }

    /// Plans and removes, and plans again if a hold came or went in between.
    pub async fn window(
        &mut self,
        cause: Cause,
        which: Sql,
        budget: i64,
    ) -> Result<Checked, Error> {
        'planning: loop {
            let checked = self.plan(cause, which.clone(), budget).await?;
            let mut rest = checked.plan.units.as_slice();
            while !rest.is_empty() {
                let (started, step) = (Instant::now(), take_step(&mut rest));
                let Some(signing) = self.remove(&checked, step).await? else {
                    continue 'planning;
                };
                signing.commit().await?;
                pause(started).await;
            }
            self.report.held += checked.plan.held;
            self.report.suspect += checked.suspect;
            return Ok(checked);
        }
    }

    /// Removes what is due from these records.
    pub async fn each(&mut self, cause: Cause, ids: &[i64]) -> Result<(), Error> {
        for ids in ids.chunks(WINDOW_RECORDS) {
            self.window(cause, sql!("r.id ?", Sql::in_ints(ids.to_vec())), i64::MAX).await?;
        }
        Ok(())
    }

    /// The caller commits. Nothing comes back if the plan is out of date.
    pub async fn remove(
        &mut self,
        checked: &Checked,
        units: &[Unit],
    ) -> Result<Option<Signing<'a>>, Error> {
        let followed = self.signer.follow().await?;
        let mut db = self.signer.store.write().await?;
        let horizon = cursor::VIEWS.lock(&mut db).await?;
        let records: Vec<i64> = units.iter().flat_map(|unit| unit.records.clone()).collect();
        let contents = units.iter().flat_map(|unit| unit.contents.iter().copied());
        let all: Vec<i64> = contents.chain(records.iter().copied()).collect();
        if all.iter().any(|id| *id > horizon) {
            return Ok(None);
        }

        let expired = log::tables::remove(&mut db, &all, &records).await?;
        self.schema.apply(&mut db, Change::Expire(&expired)).await?;

        let mut signing = self.signer.begin(db, followed).await?;
        if signing.in_force.holds != checked.holds {
            return Ok(None);
        }
        // Under the chain's lock, so that no record can join one of them meanwhile.
        let empty = empty_sessions(&mut signing.db, expired.sessions).await?;
        self.schema.apply(&mut signing.db, Change::DropSessions(&empty)).await?;

        let whole: HashSet<i64> = expired.records.iter().copied().collect();
        let contents: Vec<i64> =
            expired.contents.into_iter().filter(|id| !whole.contains(id)).collect();
        self.report.contents += contents.len() as u64;
        self.report.records += whole.len() as u64;
        if checked.cause == Cause::Rules {
            let emptied: HashSet<i64> = contents.iter().copied().collect();
            for unit in units {
                let contents = unit.contents.iter().filter(|id| emptied.contains(id)).count();
                let records = unit.records.iter().filter(|id| whole.contains(id)).count();
                self.report.count_for(unit.rule, contents, records);
            }
        }
        if checked.cause == Cause::Size {
            self.report.for_size += whole.len() as u64;
        }

        if !(contents.is_empty() && whole.is_empty()) {
            let (contents, records) = (Ranges::of(contents), Ranges::of(whole));
            Removal { cause: checked.cause.to_string(), contents, records }
                .sign(&mut signing)
                .await?;
        }
        Ok(Some(signing))
    }
}

/// Leaves the database to the others for at least as long as it was taken.
pub(super) async fn pause(started: Instant) {
    tokio::time::sleep(started.elapsed().max(SHORTEST_PAUSE)).await;
}

fn take_step<'a>(units: &mut &'a [Unit]) -> &'a [Unit] {
    let (mut records, mut bytes) = (0, 0);
    let fitting = units.iter().take_while(|unit| {
        let fits = records < STEP_RECORDS && bytes < STEP_BYTES;
        (records, bytes) = (records + unit.members.len(), bytes + unit.bytes);
        fits
    });
    let step;
    (step, *units) = units.split_at(fitting.count());
    step
}

async fn empty_sessions(db: &mut Db, among: Vec<SessionId>) -> sqlx::Result<Vec<SessionId>> {
    let query = sql!(
        "SELECT s.id FROM sessions s WHERE s.id ?
           AND NOT EXISTS (SELECT 1 FROM records WHERE session_id = s.id)",
        Sql::in_ints(among),
    );
    db.column(query).await
}
