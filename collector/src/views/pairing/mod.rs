//! Gathers the records of each call whose agent's hooks give it no id.
//!
//! A call stays within one turn. So whenever such a record or a prompt comes in, its turn is paired
//! up afresh by a pure function, and the result does not depend on the order of arrival.

mod calls;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use hooktrail_core::dialects::Phase;

use super::links::{self, Link};
use super::{GroupKey, turns};
use crate::base::ids::SessionId;
use crate::log::{Entry, Kind, in_phases};
use crate::sql;
use crate::store::{Db, Sql};

/// A longer turn is paired up in parts of this many records.
const MAX_TURN_RECORDS: usize = 2_000;
/// So many of a session's latest records are paired up again. An earlier one stands alone.
const MAX_RECORDS_READ: i64 = 20_000;

/// Whether it is pairing, and not its own subject, that says which call the record belongs to.
pub fn is_paired(entry: &Entry) -> bool {
    let facts = &entry.facts;
    match entry.kind {
        Kind::Transcript => facts.needs_pairing && facts.call.is_some(),
        Kind::Status => facts.needs_pairing,
        Kind::Event if facts.needs_pairing && entry.is_about(Phase::Notice) => true,
        Kind::Event | Kind::HookRun if entry.subject.is_none() && facts.tool.is_some() => {
            match facts.phase() {
                Phase::BeforeTool | Phase::AfterTool | Phase::ToolFailure => true,
                Phase::Permission => entry.kind == Kind::HookRun && facts.needs_pairing,
                _ => false,
            }
        }
        _ => false,
    }
}

/// Links the paired records of the turns that `fresh` touches. Returns the groups that gained or
/// lost a record. No record after `last_id` counts yet.
pub(super) async fn update(
    db: &mut Db,
    fresh: &[Entry],
    last_id: i64,
    set_aside: &HashSet<i64>,
) -> sqlx::Result<BTreeSet<GroupKey>> {
    let (mut touched, mut changed) = (BTreeSet::new(), Vec::new());

    for (session_id, since_us) in sessions_to_pair(db, fresh).await? {
        let mut entries = turns_since(db, session_id, since_us, last_id).await?;
        entries.extend(fresh.iter().filter(|entry| entry.session_id == Some(session_id)).cloned());
        entries.retain(|entry| is_paired(entry) || turns::is_prompt(entry));
        entries.retain(|entry| !set_aside.contains(&entry.id));
        entries.sort_by(|a, b| (a.time_us, &a.facts, a.id).cmp(&(b.time_us, &b.facts, b.id)));
        entries.dedup_by_key(|entry| entry.id);

        let earlier = linked_subjects(db, &entries).await?;
        let parts = entries.split(turns::is_prompt).flat_map(|turn| turn.chunks(MAX_TURN_RECORDS));
        for (entry, subject) in parts.flat_map(calls::subjects) {
            let before = earlier.get(&entry.id).copied();
            if before != Some(subject) {
                touched.extend(before.into_iter().chain([subject]).map(|key| (session_id, key)));
                changed.push(Link { record: entry.clone(), subject, distance: None });
            }
        }
    }

    links::save(db, &changed).await?;
    Ok(touched)
}

/// Gives each paired record the subject of its call.
pub(super) async fn fill_subjects(db: &mut Db, entries: &mut [Entry]) -> sqlx::Result<()> {
    let subjects = linked_subjects(db, entries).await?;
    for entry in entries {
        entry.subject = subjects.get(&entry.id).copied().or(entry.subject);
    }
    Ok(())
}

async fn linked_subjects(db: &mut Db, entries: &[Entry]) -> sqlx::Result<HashMap<i64, i64>> {
    let ids = Vec::from_iter(entries.iter().filter(|entry| is_paired(entry)).map(|entry| entry.id));
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    let query = sql!("SELECT record_id, subject FROM links WHERE record_id ?", Sql::in_ints(ids));
    Ok(db.all(query).await?.into_iter().collect())
}

/// Each with the earliest time that has changed. A prompt matters only if it comes late.
async fn sessions_to_pair(db: &mut Db, fresh: &[Entry]) -> sqlx::Result<BTreeMap<SessionId, i64>> {
    let moment = |entry: &Entry| Some((entry.session_id?, entry.time_us));
    let mut changes =
        Vec::from_iter(fresh.iter().filter(|entry| is_paired(entry)).filter_map(moment));

    let prompts =
        Vec::from_iter(fresh.iter().filter(|entry| turns::is_prompt(entry)).filter_map(moment));
    if !prompts.is_empty() {
        let late = sql!(
            "SELECT a, b FROM ? WHERE EXISTS (SELECT 1 FROM links
               WHERE session_id = wanted.a AND time_us >= wanted.b AND distance IS NULL)",
            Sql::pairs(prompts),
        );
        changes.extend(db.all::<(SessionId, i64)>(late).await?);
    }

    // Of two times for one session, the map keeps the one that comes last.
    changes.sort_unstable();
    Ok(changes.into_iter().rev().collect())
}

/// From the last prompt before `since_us`.
async fn turns_since(
    db: &mut Db,
    session_id: SessionId,
    since_us: i64,
    last_id: i64,
) -> sqlx::Result<Vec<Entry>> {
    // Adding 0 keeps the engines on the index by time.
    let prompted_us = sql!(
        "SELECT time_us FROM records
         WHERE session_id = ? AND kind = 'event' AND event ? AND time_us < ? AND id + 0 <= ?
         ORDER BY time_us DESC LIMIT 1",
        session_id,
        in_phases(&[Phase::Prompt]),
        since_us,
        last_id,
    );
    let from = sql!(
        "records r WHERE r.session_id = ? AND r.time_us >= COALESCE((?), 0) AND r.id + 0 <= ?
           AND (r.subject + 0 IS NULL OR r.kind = 'transcript')
         ORDER BY r.time_us DESC LIMIT ?",
        session_id,
        prompted_us,
        last_id,
        MAX_RECORDS_READ,
    );
    Entry::select(db, from).await
}
