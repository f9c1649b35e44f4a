//! Carries a plan out, in transactions that are short enough for ingest not to notice.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use super::horizon::Horizon;
use super::plan::{Cause, Plan, Planner, Unit};
use super::{Policy, Report, holds};
use crate::base::clock;
use crate::log::cursor;
use crate::proof::links::Batch;
use crate::proof::{Error, Ranges, Removal, Signer, Signing, Voucher};
use crate::store::{Db, Sql};
use crate::views::{self, Gone, GroupKey};
use crate::worker::Reading;
use crate::{alerts, findings, sql};

/// A transaction takes no further call once it has this many records or bytes.
const STEP_RECORDS: usize = 400;
const STEP_BYTES: i64 = 2 << 20;
/// A SQLite writer in another process looks for its turn at about this interval.
const SHORTEST_PAUSE: Duration = Duration::from_millis(25);

pub(super) struct Remover<'a> {
    pub signer: &'a Signer,
    pub policy: &'a Policy,
    pub time: Reading,
    pub voucher: Voucher,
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
    /// For removals that do not go by age.
    pub fn new(signer: &'a Signer, policy: &'a Policy) -> Self {
        Self::at(Reading::believing(clock::now_us()), signer, policy)
    }

    pub fn at(time: Reading, signer: &'a Signer, policy: &'a Policy) -> Self {
        Self { signer, policy, time, voucher: Voucher::default(), report: Report::default() }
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
        let sound = self.voucher.records(&mut db, &self.signer.trusted, &tip, &ids).await?;
        let sound: HashSet<i64> = sound.iter().flat_map(|it| &it.1).map(|it| it.id).collect();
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
                let Some(signing) = self.remove(&checked, step, None).await? else {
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

    /// The caller commits. Nothing comes back if the plan is out of date.
    pub async fn remove(
        &mut self,
        checked: &Checked,
        units: &[Unit],
        person: Option<i64>,
    ) -> Result<Option<Signing<'a>>, Error> {
        let followed = self.signer.follow().await?;
        let mut db = self.signer.store.write().await?;
        let horizon = cursor::VIEWS.lock(&mut db).await?;
        let records: Vec<i64> = units.iter().flat_map(|unit| unit.records.clone()).collect();
        let all = [records.clone(), units.iter().flat_map(|it| it.contents.clone()).collect()];
        let all = all.concat();
        if all.iter().any(|id| *id > horizon) {
            return Ok(None);
        }
        let gone = delete(&mut db, &all, &records, person).await?;
        let mut signing = self.signer.begin(db, followed).await?;
        if signing.in_force.holds != checked.holds {
            return Ok(None);
        }
        // Under the chain's lock, so that no record can join one of them meanwhile.
        let empty = empty_sessions(&mut signing.db, gone.sessions).await?;
        for delete in
            ["DELETE FROM session_summaries WHERE session_id ?", "DELETE FROM sessions WHERE id ?"]
        {
            signing.db.run(sql!(delete, Sql::in_ints(empty.clone()))).await?;
        }
        let whole: HashSet<i64> = gone.records.iter().copied().collect();
        let contents: Vec<i64> =
            gone.contents.into_iter().filter(|id| !whole.contains(id)).collect();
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

/// Deletes the content of `all`, and `records` altogether, with everything that was derived from
/// them. Another run may have been first, so it tells what was really there.
async fn delete(
    db: &mut Db,
    all: &[i64],
    records: &[i64],
    person: Option<i64>,
) -> sqlx::Result<Gone> {
    let (all, records) = (Sql::in_ints(all.to_vec()), Sql::in_ints(records.to_vec()));
    let keys = sql!(
        "SELECT session_id, subject FROM records WHERE id ? AND subject IS NOT NULL
           AND session_id IS NOT NULL
         UNION SELECT session_id, subject FROM links WHERE record_id ?",
        all.clone(),
        all.clone(),
    );
    let keys: BTreeSet<GroupKey> = db.all(keys).await?.into_iter().collect();
    let batches =
        sql!("SELECT DISTINCT ? FROM records r WHERE r.id ?", Batch::of_record(), records.clone());
    let batches: Vec<(i64,)> = db.all(batches).await?;
    let contents = sql!("DELETE FROM contents WHERE record_id ? RETURNING record_id", all.clone());
    let contents: Vec<(i64,)> = db.all(contents).await?;
    db.run(sql!("DELETE FROM messages WHERE record_id ?", all)).await?;
    db.run(sql!("DELETE FROM links WHERE record_id ?", records.clone())).await?;
    let removed: Vec<(i64, Option<i64>)> =
        db.all(sql!("DELETE FROM records WHERE id ? RETURNING id, session_id", records)).await?;
    db.run(sql!(
        "UPDATE batches SET leaves = NULL WHERE first_record ? AND NOT EXISTS
           (SELECT 1 FROM records WHERE id >= first_record AND id < first_record + record_count)",
        Sql::in_ints(batches.into_iter().map(|(first,)| first)),
    ))
    .await?;
    views::refresh(db, &keys).await?;
    let records: Vec<i64> = removed.iter().map(|(id, _)| *id).collect();
    let contents: BTreeSet<i64> =
        contents.into_iter().map(|(id,)| id).chain(records.clone()).collect();
    let sessions = empty_sessions(db, removed.iter().filter_map(|it| it.1).collect()).await?;
    let gone = Gone { contents: contents.into_iter().collect(), records, sessions, person };
    findings::forget(db, &gone).await?;
    alerts::forget(db, &gone).await?;
    Ok(gone)
}

async fn empty_sessions(db: &mut Db, among: Vec<i64>) -> sqlx::Result<Vec<i64>> {
    let query = sql!(
        "SELECT s.id FROM sessions s WHERE s.id ?
           AND NOT EXISTS (SELECT 1 FROM records WHERE session_id = s.id)",
        Sql::in_ints(among),
    );
    Ok(db.all(query).await?.into_iter().map(|(id,)| id).collect())
}
