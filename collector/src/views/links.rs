//! Ties records that name no call or firing to one that does.
//!
//! These "loose" records are requests for permission, `wrap`'s runs on events that name no call, and
//! refusals that Codex wrote under a script's id. Each belongs with the nearest "anchor" that fits it. The
//! nearest of a set does not depend on the order in which its members came.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use hooktrail_core::dialects::Phase;
use hooktrail_core::words::Verdict;

use super::GroupKey;
use super::pairing::is_paired;
use super::waits::is_request;
use crate::base::clock::{MILLISECOND_US, MINUTE_US, SECOND_US};
use crate::base::ids::SessionId;
use crate::log::{Ending, Entry, Kind};
use crate::store::{Db, Insert, Sql};
use crate::{row, sql};

/// A little more than the agents' default limit for a hook.
const REACH_US: i64 = 11 * MINUTE_US;

/// The subject of the call or firing that the record `r` belongs to. A request for permission
/// belongs to none: it is the only event that is linked by distance, and only to time the wait.
pub const SUBJECT_OF_RECORD: &str = "CASE WHEN r.subject IS NULL OR r.kind = 'transcript'
    THEN COALESCE((SELECT subject FROM links WHERE record_id = r.id
                     AND (r.kind <> 'event' OR distance IS NULL)), r.subject) ELSE r.subject END";

pub(super) fn is_loose(entry: &Entry) -> bool {
    let tells_of_decision = matches!(entry.kind, Kind::HookRun | Kind::Transcript)
        && (!entry.facts.runs.is_empty() || entry.facts.decision.is_some());
    is_request(entry) || (entry.subject.is_none() && tells_of_decision && !is_paired(entry))
}

fn can_anchor(entry: &Entry) -> bool {
    (entry.verified() || entry.is_event(Phase::BeforeTool))
        && entry.subject.is_some()
        && !is_paired(entry)
        && (entry.facts.firing.is_some()
            || entry.is_about(Phase::BeforeTool)
            || never_started(entry))
}

/// Codex writes this of a call just before the script that made it gets the refusal.
fn never_started(entry: &Entry) -> bool {
    let facts = &entry.facts;
    entry.kind == Kind::Transcript
        && facts.tool.is_some()
        && (facts.ending == Some(Ending::Closed) || facts.decision.is_some())
}

/// How far the anchor is from the loose record, if it fits at all.
fn distance(loose: &Entry, anchor: &Entry) -> Option<i64> {
    let within = |gap_us: i64| (-MILLISECOND_US..=REACH_US).contains(&gap_us).then_some(gap_us);
    let since_anchor = within(loose.time_us - anchor.time_us);
    let opens_call = anchor.is_event(Phase::BeforeTool);
    let same_input = loose.facts.input.is_some() && loose.facts.input == anchor.facts.input;
    match (loose.kind, loose.facts.runs.first()) {
        _ if !anchor.verified() && (loose.verified() || !is_request(loose)) => None,
        (Kind::HookRun | Kind::Event, _) if loose.is_about(Phase::Permission) => {
            let same_caller = loose.facts.tool == anchor.facts.tool
                && loose.facts.subagent == anchor.facts.subagent;
            // The inputs differ after a rewrite, so a call with another one is a last resort.
            let penalty = if same_input { 0 } else { 2 * REACH_US };
            since_anchor.filter(|_| opens_call && same_caller).map(|gap| gap + penalty)
        }
        (Kind::HookRun, Some(run)) => {
            let fits = anchor.facts.firing.is_some()
                && anchor.facts.event == loose.facts.event
                && anchor.facts.runs.iter().any(|other| run.could_be(other));
            within(anchor.time_us - loose.time_us).filter(|_| fits)
        }
        // A script can make several calls at once, so only `wrap` tells which one a hook blocked.
        (_, Some(_)) => since_anchor.filter(|_| {
            anchor.kind == Kind::HookRun
                && anchor.facts.runs.iter().any(|run| run.verdict == Verdict::Block)
        }),
        (_, None) if loose.facts.input.is_none() => {
            since_anchor.filter(|gap| *gap < SECOND_US && never_started(anchor))
        }
        // A rule refuses the input as it was rewritten, which no record of the call holds.
        (_, None) if anchor.facts.runs.iter().any(|run| run.rewrites) => {
            since_anchor.filter(|gap| *gap < 10 * SECOND_US).map(|gap| gap + 2 * REACH_US)
        }
        (_, None) => since_anchor.filter(|_| opens_call && same_input),
    }
}

pub(super) struct Link {
    pub record: Entry,
    pub subject: i64,
    pub distance: Option<i64>,
}

impl Link {
    /// `anchors` are in order of time. Tells whether one of them was nearer.
    fn improve(&mut self, anchors: &[&Entry]) -> bool {
        let start =
            anchors.partition_point(|anchor| anchor.time_us < self.record.time_us - REACH_US);
        let end =
            anchors.partition_point(|anchor| anchor.time_us <= self.record.time_us + REACH_US);
        let candidates = anchors[start..end].iter();
        let nearest = candidates
            .filter_map(|anchor| Some((distance(&self.record, anchor)?, anchor.subject?)))
            .min();
        let current = self.distance.map(|distance| (distance, self.subject));
        let Some(nearest) = nearest.filter(|found| current.is_none_or(|current| *found < current))
        else {
            return false;
        };
        (self.distance, self.subject) = (Some(nearest.0), nearest.1);
        true
    }
}

/// Links the loose records among `fresh`, and moves older ones to nearer anchors among `fresh`.
/// Returns the groups that gained or lost a record. No record after `last_id` is an anchor yet.
pub(super) async fn update(
    db: &mut Db,
    fresh: &[Entry],
    last_id: i64,
    set_aside: &HashSet<i64>,
) -> sqlx::Result<BTreeSet<GroupKey>> {
    let mut touched = BTreeSet::new();
    let mut changed = Vec::new();
    let fresh_anchors = by_session(fresh.iter().filter(|entry| can_anchor(entry)));
    for mut link in links_near(db, &fresh_anchors).await? {
        let Some(session_id) = link.record.session_id else { continue };
        let before = link.subject;
        if link.improve(fresh_anchors.get(&session_id).map_or(&[], Vec::as_slice)) {
            touched.insert((session_id, before));
            changed.push(link);
        }
    }
    let fresh_loose = by_session(fresh.iter().filter(|entry| is_loose(entry)));
    let mut anchors = anchors_near(db, &fresh_loose, last_id).await?;
    anchors.retain(|entry| !set_aside.contains(&entry.id));
    let anchors = by_session(anchors.iter().filter(|entry| can_anchor(entry)));
    for (session_id, records) in fresh_loose {
        for loose in records {
            let mut link = Link { record: loose.clone(), subject: -loose.id, distance: None };
            link.improve(anchors.get(&session_id).map_or(&[], Vec::as_slice));
            changed.push(link);
        }
    }

    save(db, &changed).await?;
    touched.extend(changed.iter().filter_map(|link| Some((link.record.session_id?, link.subject))));
    Ok(touched)
}

pub(super) async fn save(db: &mut Db, links: &[Link]) -> sqlx::Result<()> {
    let mut upsert = Insert::into("links (record_id, session_id, subject, time_us, distance)")
        .on_conflict(
            "ON CONFLICT (record_id) DO UPDATE
             SET subject = excluded.subject, distance = excluded.distance",
        );
    for Link { record, subject, distance } in links {
        upsert.push(row![record.id, record.session_id, *subject, record.time_us, *distance]);
    }
    upsert.run(db).await
}

type BySession<'a> = BTreeMap<SessionId, Vec<&'a Entry>>;

fn by_session<'a>(entries: impl Iterator<Item = &'a Entry>) -> BySession<'a> {
    let mut sessions = BySession::new();
    for entry in entries {
        if let Some(session_id) = entry.session_id {
            sessions.entry(session_id).or_default().push(entry);
        }
    }
    sessions.values_mut().for_each(|entries| entries.sort_by_key(|entry| entry.time_us));
    sessions
}

/// Each session, with the earliest time that its entries can reach.
fn reach(sessions: &BySession) -> Sql {
    Sql::pairs(sessions.iter().map(|(id, entries)| (*id, entries[0].time_us - REACH_US)))
}

async fn links_near(db: &mut Db, anchors: &BySession<'_>) -> sqlx::Result<Vec<Link>> {
    if anchors.is_empty() {
        return Ok(Vec::new());
    }
    let query = sql!(
        "SELECT record_id, subject, distance FROM ? CROSS JOIN links
         WHERE session_id = wanted.a AND time_us >= wanted.b",
        reach(anchors),
    );
    let rows: Vec<(i64, i64, Option<i64>)> = db.all(query).await?;
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let rows: HashMap<_, _> =
        rows.into_iter().map(|(id, subject, far)| (id, (subject, far))).collect();
    let ids = Sql::in_ints(rows.keys().copied());
    let records = Entry::select(db, sql!("records r WHERE r.id ?", ids)).await?;
    let link =
        |record: Entry| Link { subject: rows[&record.id].0, distance: rows[&record.id].1, record };
    Ok(records.into_iter().filter(is_loose).map(link).collect())
}

async fn anchors_near(
    db: &mut Db,
    loose: &BySession<'_>,
    last_id: i64,
) -> sqlx::Result<Vec<Entry>> {
    let Some(latest_us) = loose.values().flatten().map(|entry| entry.time_us).max() else {
        return Ok(Vec::new());
    };
    let anchoring_events = |entry: &&Entry| match entry.facts.event.as_deref() {
        Some(event) if !entry.is_about(Phase::Permission) => vec![event.to_owned()],
        _ => Phase::names(&[Phase::BeforeTool]).into_iter().map(str::to_owned).collect(),
    };
    let events: BTreeSet<String> = loose.values().flatten().flat_map(anchoring_events).collect();
    // Adding 0 keeps the engines on the index by time.
    let from = sql!(
        "? CROSS JOIN records r WHERE r.session_id = wanted.a AND r.subject + 0 IS NOT NULL
           AND r.time_us BETWEEN wanted.b AND ? AND r.id + 0 <= ?
           AND (r.event ? OR r.kind = 'transcript' AND r.tool IS NOT NULL)",
        reach(loose),
        latest_us + REACH_US,
        last_id,
        Sql::in_texts(events),
    );
    Entry::select(db, from).await
}
