//! The records of a session around one event, from which waits and turns are worked out.

use hooktrail_core::dialects::Phase;

use super::pairing;
use crate::base::ids::SessionId;
use crate::log::{Entry, Kind, in_phases};
use crate::sql;
use crate::store::Db;

/// Records after the event. A turn's end and a wait's answer are much nearer than this.
const AHEAD: usize = 100;
/// How far the main thread is looked for among the records of subagents.
const FAR_AHEAD: usize = 10_000;
/// The most events of a whole session.
const MAX_EVENTS: i64 = 150_000;

pub struct Window {
    /// Those around an event are in order of arrival.
    pub entries: Vec<Entry>,
    has_own_events: bool,
}

impl Window {
    pub fn new(entries: Vec<Entry>) -> Self {
        let has_own_events =
            entries.iter().any(|entry| entry.kind == Kind::Event && entry.verified());
        Self { entries, has_own_events }
    }

    /// From `behind` records back, and with the prompt however far back that is. The main thread
    /// has a reach of its own, so that a background subagent cannot crowd it out. What happened
    /// after `until_us` is left out.
    pub async fn around(
        db: &mut Db,
        session_id: SessionId,
        record_id: i64,
        behind: i64,
        until_us: i64,
    ) -> sqlx::Result<Self> {
        let time_us = || sql!("(SELECT time_us FROM records WHERE id = ?)", record_id);
        let nearest = |rest| sql!("records r WHERE r.session_id = ? AND ?", session_id, rest);
        // Adding 0 keeps the engines on the index by time.
        let before = |only, limit: i64| {
            nearest(sql!(
                "r.time_us <= ? AND (r.time_us < ? OR r.id + 0 <= ?) AND ?
                 ORDER BY r.time_us DESC, r.id DESC LIMIT ?",
                time_us(),
                time_us(),
                record_id,
                only,
                limit,
            ))
        };
        let after = |limit| {
            nearest(sql!(
                "r.time_us >= ? AND (r.time_us > ? OR r.id + 0 > ?) ORDER BY r.time_us, r.id LIMIT ?",
                time_us(),
                time_us(),
                record_id,
                limit as i64,
            ))
        };

        let prompt = sql!("r.kind = 'event' AND r.event ?", in_phases(&[Phase::Prompt]));
        let mut entries = Entry::select(db, before(prompt, 1)).await?;
        entries.extend(Entry::select(db, before(sql!("TRUE"), behind)).await?);

        // A transcript's times need not be the events', so its rows are taken by arrival too.
        for side in [
            sql!("r.id < ? ORDER BY r.id DESC LIMIT ?", record_id, behind),
            sql!("r.id > ? ORDER BY r.id LIMIT ?", record_id, AHEAD as i64),
        ] {
            let rows = nearest(sql!("r.kind = 'transcript' AND ?", side));
            entries.extend(Entry::select(db, rows).await?);
        }

        let next = Entry::select(db, after(AHEAD)).await?;
        let of_main_thread = |entry: &Entry| entry.facts.subagent.is_none();
        if next.len() == AHEAD && !next.iter().all(of_main_thread) {
            let further = Entry::select(db, after(FAR_AHEAD)).await?;
            entries.extend(further.into_iter().filter(of_main_thread).take(AHEAD));
        }
        entries.extend(next);

        entries.retain(|entry| entry.time_us <= until_us);
        entries.sort_by_key(|entry| entry.id);
        entries.dedup_by_key(|entry| entry.id);
        Self::of(db, entries).await
    }

    /// A session's events, in order of time.
    pub async fn of_session(db: &mut Db, session_id: SessionId) -> sqlx::Result<Self> {
        let from = sql!(
            "records r WHERE session_id = ? AND kind = 'event' ORDER BY time_us, id LIMIT ?",
            session_id,
            MAX_EVENTS,
        );
        let events = Entry::select(db, from).await?;
        Self::of(db, events).await
    }

    async fn of(db: &mut Db, mut entries: Vec<Entry>) -> sqlx::Result<Self> {
        pairing::fill_subjects(db, &mut entries).await?;
        Ok(Self::new(entries))
    }

    /// An HTTP hook's copies count only where no shim reports the session.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        let trusted =
            |entry: &&Entry| entry.kind == Kind::Event && entry.verified() == self.has_own_events;
        self.entries.iter().filter(trusted)
    }

    pub fn transcript(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.entries.iter().filter(|entry| entry.kind == Kind::Transcript)
    }
}
