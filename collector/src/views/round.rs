//! One step of the views' follower: some records, taken in within one transaction.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::actions::{self, Analysed, Update};
use super::groups::{Regroup, read_again};
use super::sessions::Summaries;
use super::totals::{Count, Totals};
use super::{Changes, GroupKey, devices, inventory, links, pairing};
use crate::base::clock::{self, DAY_US};
use crate::base::ids::SessionId;
use crate::base::text;
use crate::log::{Entry, Facts, Kind, cursor};
use crate::store::{Db, Insert, Sql};
use crate::worker::{LogRange, set_aside};
use crate::{row, sql};

/// Large rounds are cheaper for each record; on SQLite, ingest waits while one runs.
pub(super) const ROUND_RECORDS: i64 = 2_000;
/// A call in a session that just vanished is pending for this long, then unknown.
const PENDING_LIMIT_US: i64 = DAY_US;

pub struct Round {
    pub fresh: Vec<Entry>,
    pub changes: Changes,
    /// The agent of each session in the round.
    pub agents: HashMap<SessionId, String>,
}

/// Takes in those records of the range that are next, apart from any that are set aside. The
/// caller commits, as for the two functions below.
pub async fn advance(db: &mut Db, range: LogRange, analysed: Analysed) -> sqlx::Result<Round> {
    let position = cursor::VIEWS.lock(db).await?;
    let set_aside = set_aside::ids(db, cursor::VIEWS.0).await?;
    // Another collector may have moved the cursor since the range was chosen.
    let next = sql!(
        "records r WHERE r.id > ? AND r.id <= ? ORDER BY r.id LIMIT ?",
        position,
        range.end,
        ROUND_RECORDS,
    );
    let fresh = Entry::select(db, next).await?;
    let end = fresh.get(ROUND_RECORDS as usize - 1).map_or(range.end, |last| last.id);

    devices::take_in(db, position, end, &fresh).await?;
    let input = Input { position, fresh, set_aside, analysed, ..Input::default() };
    let round = take_in(db, input).await?;

    actions::rows::follow(db, position, end.max(position)).await?;
    cursor::VIEWS.set(db, end.max(position)).await?;
    Ok(round)
}

/// Takes in a record behind the cursor that is no longer set aside.
pub async fn make_up(db: &mut Db, record_id: i64) -> sqlx::Result<Round> {
    let position = cursor::VIEWS.lock(db).await?;
    let set_aside = set_aside::ids(db, cursor::VIEWS.0).await?;
    let fresh = Entry::select(db, sql!("records r WHERE r.id = ?", record_id)).await?;
    take_in(db, Input { position, fresh, set_aside, ..Input::default() }).await
}

/// Takes in the next records of sessions whose rows have been cleared, as if the cursor stood just
/// before them.
pub async fn replay(db: &mut Db, fresh: Vec<Entry>, analysed: Analysed) -> sqlx::Result<()> {
    let position = fresh.first().map_or(0, |first| first.id - 1);
    let set_aside = set_aside::ids(db, cursor::VIEWS.0).await?;
    let input = Input { position, fresh, set_aside, analysed, is_replay: true, ..Input::default() };
    take_in(db, input).await.map(drop)
}

/// Settles the calls that have been pending too long.
pub async fn sweep(db: &mut Db) -> sqlx::Result<Round> {
    let position = cursor::VIEWS.lock(db).await?;
    let set_aside = set_aside::ids(db, cursor::VIEWS.0).await?;
    let stale_us = clock::now_us() - PENDING_LIMIT_US;
    // The plus keeps SQLite off the index by time, which holds every call.
    let overdue = pending(db, sql!("time_us + 0 < ? LIMIT ?", stale_us, ROUND_RECORDS)).await?;
    take_in(db, Input { position, set_aside, overdue, ..Input::default() }).await
}

#[derive(Default)]
struct Input {
    position: i64,
    fresh: Vec<Entry>,
    set_aside: HashSet<i64>,
    overdue: Vec<GroupKey>,
    analysed: Analysed,
    /// The inventory, and the totals that span sessions, have counted these records already.
    is_replay: bool,
}

async fn take_in(db: &mut Db, input: Input) -> sqlx::Result<Round> {
    let Input { position, fresh, set_aside, overdue, analysed, is_replay } = input;
    let stale_us = clock::now_us() - PENDING_LIMIT_US;
    let (left_out, fresh): (Vec<Entry>, Vec<Entry>) =
        fresh.into_iter().partition(|entry| set_aside.contains(&entry.id));
    let last_id = fresh.last().map_or(position, |last| last.id.max(position));
    let mut keys = links::update(db, &fresh, last_id, &set_aside).await?;
    keys.extend(pairing::update(db, &fresh, last_id, &set_aside).await?);
    keys.extend(overdue);
    keys.extend(fresh.iter().filter_map(|entry| entry.session_id.zip(entry.subject)));
    let signalled = fresh.iter().filter(|entry| entry.facts.signal.is_some());
    let signalled: BTreeSet<SessionId> = signalled.filter_map(|entry| entry.session_id).collect();
    if !signalled.is_empty() {
        keys.extend(pending(db, sql!("session_id ?", Sql::in_ints(signalled))).await?);
    }

    let session_ids: BTreeSet<SessionId> = fresh
        .iter()
        .chain(&left_out)
        .filter_map(|entry| entry.session_id)
        .chain(keys.iter().map(|key| key.0))
        .collect();
    let mut sessions = Summaries::load(db, session_ids.clone()).await?;
    sessions.take_in(&fresh);
    // Their times still count, so that even a session with no other record has a page.
    let without_facts = |entry| Entry { kind: Kind::Other, facts: Facts::default(), ..entry };
    sessions.take_in(&Vec::from_iter(left_out.into_iter().map(without_facts)));
    let settled_us = |session_id| sessions.settled_us(session_id).max(stale_us);
    let regroup = Regroup {
        keys: &keys,
        position,
        fresh: &fresh[fresh.partition_point(|entry| entry.id <= position)..],
        set_aside: &set_aside,
        settled_us: &settled_us,
        reread_texts: false,
    };
    let changes = regroup.run(db, Update::adding(&fresh, analysed)).await?;
    sessions.count(&changes);
    sessions.save(db).await?;
    if !is_replay {
        totals_of(&changes, &sessions).save(db).await?;
        inventory::take_in(db, &fresh).await?;
    }
    super::usage::take_in(db, &fresh).await?;
    copy_messages(db, &fresh).await?;
    let agents = session_ids.into_iter().map(|id| (id, sessions.agent(id).to_owned())).collect();
    Ok(Round { fresh, changes, agents })
}

/// Remakes these groups' rows, as when records or content of theirs have been removed from the log.
/// The counts of rows that vanish are retired. The caller has locked the views' cursor.
pub async fn refresh(db: &mut Db, keys: &BTreeSet<GroupKey>, update: Update) -> sqlx::Result<()> {
    let position = cursor::VIEWS.lock(db).await?;
    let mut sessions = Summaries::load(db, keys.iter().map(|key| key.0).collect()).await?;
    let stale_us = clock::now_us() - PENDING_LIMIT_US;
    let settled_us = |session_id| sessions.settled_us(session_id).max(stale_us);
    let set_aside = &set_aside::ids(db, cursor::VIEWS.0).await?;
    let regroup = Regroup {
        keys,
        position,
        fresh: &[],
        set_aside,
        settled_us: &settled_us,
        reread_texts: update.follows_removal(),
    };
    let changes = regroup.run(db, update).await?;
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
