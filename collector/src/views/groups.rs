//! Brings the rows of some calls and firings in line with the log.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use hooktrail_core::dialects::Reading;

use super::actions::{Member, Update};
use super::pairing::is_paired;
use super::resolve::resolve;
use super::{Call, GroupKey, Run, links};
use crate::agents;
use crate::base::ids::SessionId;
use crate::base::text;
use crate::log::{self, Entry, Kind};
use crate::sql;
use crate::store::{Db, Sql};

/// A call has a handful of records, and one or two more for each hook. Past this number they stay
/// in the log but no longer change its row.
const MAX_GROUP_RECORDS: usize = 500;

/// Rows that changed. One that was updated is in both lists.
#[derive(Default)]
pub struct Changes {
    pub old_calls: Vec<Call>,
    pub new_calls: Vec<Call>,
    pub old_runs: Vec<Run>,
    pub new_runs: Vec<Run>,
    /// The runs that are now first known to have failed open, changed or not.
    pub failed_open: Vec<Run>,
}

pub(super) struct Regroup<'a> {
    pub keys: &'a BTreeSet<GroupKey>,
    /// The views' cursor: the records up to here are read from the log.
    pub position: i64,
    /// The records after the cursor that are being taken in.
    pub fresh: &'a [Entry],
    /// The records that must not be looked at.
    pub set_aside: &'a HashSet<i64>,
    /// The time before which a session's calls are no longer pending.
    pub settled_us: &'a (dyn Fn(SessionId) -> i64 + Sync),
    /// Content may have gone, so copies of it must be read again.
    pub reread_texts: bool,
}

impl Regroup<'_> {
    pub async fn run(self, db: &mut Db, mut actions: Update) -> sqlx::Result<Changes> {
        if self.keys.is_empty() {
            actions.save(db).await?;
            return Ok(Changes::default());
        }
        let keys: Vec<GroupKey> = self.keys.iter().copied().collect();
        let groups = self.load(db, &keys).await?;
        let kinds: HashMap<i64, Kind> =
            groups.values().flatten().map(|entry| (entry.id, entry.kind)).collect();
        let mut changes = Changes {
            old_calls: Call::of_groups(db, &keys).await?,
            old_runs: Run::of_groups(db, &keys).await?,
            ..Changes::default()
        };

        let mut old_calls: HashMap<GroupKey, &Call> =
            changes.old_calls.iter().map(|call| (call.key(), call)).collect();
        for (key, group) in groups {
            let members = Member::all_of(&group);
            let (call, runs) = resolve(key, group, (self.settled_us)(key.0));
            actions.regroup(&members, old_calls.remove(&key), call.as_ref());
            changes.new_calls.extend(call);
            changes.new_runs.extend(runs);
        }
        old_calls.into_values().for_each(|call| actions.forget(call));
        actions.save(db).await?;

        changes.new_calls.sort_by_key(|call| call.id);
        changes.new_runs.sort_by_key(|run| run.id);
        changes.find_failed_open();
        if !self.reread_texts {
            changes.keep_texts();
        }
        changes.read_texts(db, &kinds).await?;
        drop_unchanged(&mut changes.old_calls, &mut changes.new_calls, |call| call.id);
        drop_unchanged(&mut changes.old_runs, &mut changes.new_runs, |run| run.id);
        Call::replace(db, &changes.old_calls, &changes.new_calls).await?;
        Run::replace(db, &changes.old_runs, &changes.new_runs).await?;
        Ok(changes)
    }

    async fn load(
        &self,
        db: &mut Db,
        keys: &[GroupKey],
    ) -> sqlx::Result<BTreeMap<GroupKey, Vec<Entry>>> {
        let wanted = || Sql::pairs(keys.iter().copied());
        // Adding 0 keeps the engines on the index by subject, and off the whole log.
        let of_group = |columns| {
            sql!(
                "(SELECT ? FROM records WHERE session_id = wanted.a AND subject = wanted.b
                  ORDER BY id + 0 LIMIT ?)",
                sql!(columns),
                MAX_GROUP_RECORDS as i64,
            )
        };
        // The plus keeps SQLite from walking the log by position.
        let each = Sql::by_engine(
            sql!("records r WHERE r.id IN ? AND +", of_group("id")),
            sql!("LATERAL ? r WHERE", of_group("*")),
        );
        let named = sql!("? CROSS JOIN ? r.id <= ?", wanted(), each, self.position);
        let mut entries = Entry::select(db, named).await?;
        entries.sort_by_key(|entry| entry.id);
        entries.extend(self.fresh.iter().filter(|entry| !links::is_loose(entry)).cloned());
        entries.retain(|entry| !is_paired(entry));

        let linked = sql!(
            "SELECT record_id, subject FROM ? CROSS JOIN links
             WHERE session_id = wanted.a AND subject = wanted.b",
            wanted(),
        );
        let linked: HashMap<i64, i64> = db.all(linked).await?.into_iter().collect();
        if !linked.is_empty() {
            let ids = Sql::in_ints(linked.keys().copied());
            entries.extend(
                Entry::select(db, sql!("records r WHERE r.id ? ORDER BY r.id", ids)).await?,
            );
        }
        entries.retain(|entry| !self.set_aside.contains(&entry.id));
        let mut groups: BTreeMap<GroupKey, Vec<Entry>> = BTreeMap::new();
        for mut entry in entries {
            let subject = linked.get(&entry.id).copied().or(entry.subject);
            if is_paired(&entry) {
                entry.subject = subject;
            }

            if let Some(key) = entry.session_id.zip(subject) {
                let group = groups.entry(key).or_default();
                if group.len() < MAX_GROUP_RECORDS {
                    group.push(entry);
                }
            }
        }
        Ok(groups)
    }
}

impl Changes {
    /// The new runs that are not an old one seen again, through other evidence or in another group.
    pub fn first_sightings(&self) -> Vec<&Run> {
        let old_ids: HashSet<i64> = self.old_runs.iter().map(|run| run.id).collect();
        let new_ids: HashSet<i64> = self.new_runs.iter().map(|run| run.id).collect();
        let mut replaced: HashMap<(GroupKey, &str), usize> = HashMap::new();
        for run in self.old_runs.iter().filter(|run| !new_ids.contains(&run.id)) {
            *replaced.entry((run.key(), &run.event)).or_default() += 1;
        }
        let mut sightings = Vec::new();
        for run in self.new_runs.iter().filter(|run| !old_ids.contains(&run.id)) {
            match replaced.get_mut(&(run.key(), &run.event)) {
                Some(count) if *count > 0 => *count -= 1,
                _ => sightings.push(run),
            }
        }
        sightings
    }

    fn find_failed_open(&mut self) {
        let mut counted: HashMap<GroupKey, usize> = HashMap::new();
        for run in self.old_runs.iter().filter(|run| run.failed_open) {
            *counted.entry(run.key()).or_default() += 1;
        }
        for run in self.new_runs.iter().filter(|run| run.failed_open) {
            match counted.get_mut(&run.key()) {
                Some(count) if *count > 0 => *count -= 1,
                _ => self.failed_open.push(run.clone()),
            }
        }
    }

    /// Saves reading a call's input again each time that more evidence about it comes in.
    fn keep_texts(&mut self) {
        let old: HashMap<i64, &Call> = self.old_calls.iter().map(|call| (call.id, call)).collect();
        for call in &mut self.new_calls {
            if let Some(old) =
                old.get(&call.id).filter(|old| old.summary_record == call.summary_record)
            {
                (call.summary, call.files) = (old.summary.clone(), old.files.clone());
            }
        }
    }

    async fn read_texts(&mut self, db: &mut Db, kinds: &HashMap<i64, Kind>) -> sqlx::Result<()> {
        let summaries = self.new_calls.iter().filter(|call| call.summary.is_none());
        let wanted: BTreeSet<i64> = (summaries.filter_map(|call| call.summary_record))
            .chain(self.new_calls.iter().filter_map(|call| call.reason_record))
            .chain(self.new_runs.iter().filter_map(|run| run.reason_record))
            .collect();
        let readings = read_again(db, wanted.into_iter().map(|id| (id, kinds[&id]))).await?;
        let reason = |record: Option<i64>, run: Option<i64>| {
            let reading = readings.get(&record?)?;
            match run {
                Some(run) => reading.run_reasons.get(run as usize)?.clone(),
                None => reading.reason.clone(),
            }
        };
        for call in &mut self.new_calls {
            call.reason = reason(call.reason_record, call.reason_run);
            let reading = call.summary_record.and_then(|id| readings.get(&id));
            if let Some(summary) = reading.and_then(|reading| reading.summary.as_ref()) {
                call.summary = Some(summary.text.clone());
                call.files = (!summary.files.is_empty())
                    .then(|| format!("\n{}\n", text::fold(&summary.files.join("\n"))));
            }
        }
        for run in &mut self.new_runs {
            run.reason = reason(run.reason_record, run.reason_run);
        }
        Ok(())
    }
}

/// The texts of those records whose content is still there.
pub(super) async fn read_again(
    db: &mut Db,
    records: impl Iterator<Item = (i64, Kind)>,
) -> sqlx::Result<HashMap<i64, Reading>> {
    // A few at a time, because a record may be a megabyte and its texts are a small part of it.
    const CHUNK: usize = 256;
    let records: Vec<(i64, Kind)> = records.collect();
    let mut readings = HashMap::new();
    for chunk in records.chunks(CHUNK) {
        let contents =
            log::contents(db, chunk.iter().map(|(id, _)| *id).collect::<Vec<_>>()).await?;
        for (id, kind) in chunk {
            readings.extend(contents.get(id).map(|record| (*id, agents::read(*kind, record))));
        }
    }
    Ok(readings)
}

fn drop_unchanged<T: PartialEq>(old: &mut Vec<T>, new: &mut Vec<T>, id: fn(&T) -> i64) {
    let before: HashMap<i64, &T> = old.iter().map(|row| (id(row), row)).collect();
    let same: HashSet<i64> =
        new.iter().filter(|row| before.get(&id(row)) == Some(row)).map(id).collect();
    old.retain(|row| !same.contains(&id(row)));
    new.retain(|row| !same.contains(&id(row)));
}
