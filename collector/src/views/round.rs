//! One step of the views' follower: some records, taken in within one transaction.

use std::collections::{BTreeSet, HashMap};

use super::groups::{Regroup, read_again};
use super::sessions::Summaries;
use super::totals::{Count, Totals};
use super::{Changes, GroupKey, devices, links};
use crate::clock::{self, DAY_US};
use crate::log::{Entry, cursor};
use crate::store::{Db, Insert, Sql};
use crate::{row, sql, text};

/// Large rounds are cheaper for each record; on SQLite, ingest waits while one runs.
pub(super) const ROUND_RECORDS: i64 = 2_000;
/// A call in a session that just vanished is pending for this long, then unknown.
const PENDING_LIMIT_US: i64 = DAY_US;

pub struct Round {
    pub fresh: Vec<Entry>,
    pub changes: Changes,
    /// The agent of each session in the round.
    pub agents: HashMap<i64, String>,
}

/// The caller commits. With `sweep`, it also looks for calls that have been pending too long.
pub async fn advance(db: &mut Db, sweep: bool) -> sqlx::Result<Round> {
    let position = cursor::VIEWS.lock(db).await?;
    let fresh = Entry::after(db, position, ROUND_RECORDS).await?;
    let stale_us = clock::now_us() - PENDING_LIMIT_US;
    let mut keys = links::update(db, &fresh).await?;
    keys.extend(fresh.iter().filter_map(|entry| entry.session_id.zip(entry.subject)));
    let signalled = fresh.iter().filter(|entry| entry.facts.signal.is_some());
    let signalled: BTreeSet<i64> = signalled.filter_map(|entry| entry.session_id).collect();
    if !signalled.is_empty() {
        keys.extend(pending(db, sql!("session_id ?", Sql::in_ints(signalled))).await?);
    }
    if sweep {
        // The plus keeps SQLite off the index by time, which holds every call.
        keys.extend(pending(db, sql!("time_us + 0 < ? LIMIT ?", stale_us, ROUND_RECORDS)).await?);
    }

    let session_ids: BTreeSet<i64> = fresh
        .iter()
        .filter_map(|entry| entry.session_id)
        .chain(keys.iter().map(|key| key.0))
        .collect();
    let mut sessions = Summaries::load(db, session_ids.clone()).await?;
    sessions.take_in(&fresh);
    let settled_us = |session_id| sessions.settled_us(session_id).max(stale_us);
    let regroup = Regroup {
        keys: &keys,
        position,
        fresh: &fresh,
        settled_us: &settled_us,
        reread_texts: false,
    };
    let changes = regroup.run(db).await?;
    sessions.count(&changes);
    sessions.save(db).await?;
    totals_of(&changes, &sessions).save(db).await?;
    copy_messages(db, &fresh).await?;
    devices::take_in(db, position, &fresh).await?;
    if let Some(last) = fresh.last() {
        cursor::VIEWS.set(db, last.id).await?;
    }
    let agents = session_ids.into_iter().map(|id| (id, sessions.agent(id).to_owned())).collect();
    Ok(Round { fresh, changes, agents })
}

/// Remakes these groups' rows after records or content of theirs have been removed from the log.
/// The counts of rows that vanish are retired. The caller has locked the views' cursor.
pub async fn refresh(db: &mut Db, keys: &BTreeSet<GroupKey>) -> sqlx::Result<()> {
    let position = cursor::VIEWS.lock(db).await?;
    let mut sessions = Summaries::load(db, keys.iter().map(|key| key.0).collect()).await?;
    let stale_us = clock::now_us() - PENDING_LIMIT_US;
    let settled_us = |session_id| sessions.settled_us(session_id).max(stale_us);
    let regroup =
        Regroup { keys, position, fresh: &[], settled_us: &settled_us, reread_texts: true };
    let changes = regroup.run(db).await?;
    let mut totals = totals_of(&changes, &sessions);
    let remaining: BTreeSet<GroupKey> = (changes.new_calls.iter().map(|call| call.key()))
        .chain(changes.new_runs.iter().map(|run| run.key()))
        .collect();
    for call in changes.old_calls.iter().filter(|call| !remaining.contains(&call.key())) {
        totals.call(Count::AddRetired, sessions.agent(call.session_id), call);
    }
    for run in changes.old_runs.iter().filter(|run| !remaining.contains(&run.key())) {
        totals.run(Count::AddRetired, sessions.agent(run.session_id), run);
    }
    totals.save(db).await?;
    sessions.count(&changes);
    sessions.save(db).await
}

async fn pending(db: &mut Db, condition: Sql) -> sqlx::Result<Vec<GroupKey>> {
    db.all(sql!(
        "SELECT session_id, subject FROM tool_calls WHERE outcome = 'pending' AND ?",
        condition
    ))
    .await
}

fn totals_of(changes: &Changes, sessions: &Summaries) -> Totals {
    let mut totals = Totals::default();
    for (calls, count) in [(&changes.old_calls, Count::Remove), (&changes.new_calls, Count::Add)] {
        calls.iter().for_each(|call| totals.call(count, sessions.agent(call.session_id), call));
    }
    for (runs, count) in [(&changes.old_runs, Count::Remove), (&changes.new_runs, Count::Add)] {
        runs.iter().for_each(|run| totals.run(count, sessions.agent(run.session_id), run));
    }
    totals
}

async fn copy_messages(db: &mut Db, fresh: &[Entry]) -> sqlx::Result<()> {
    let with_message = fresh.iter().filter(|entry| entry.facts.has_message);
    let records: Vec<_> = with_message.map(|entry| (entry.id, entry.kind)).collect();
    let mut readings = read_again(db, records.iter().copied()).await?;
    let mut insert = Insert::into("messages (record_id, text, folded)");
    for (id, _) in records {
        if let Some(message) = readings.remove(&id).and_then(|reading| reading.message) {
            let folded = text::folded_column(&[Some(&message)]);
            insert.push(row![id, message, folded]);
        }
    }
    insert.run(db).await
}
