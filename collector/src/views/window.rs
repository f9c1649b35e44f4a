//! The records of a session around one event, from which waits and turns are worked out.

use hooktrail_core::dialects::Phase;

use super::pairing;
use crate::base::ids::SessionId;
use crate::log::{Entry, Kind, in_phases};
use crate::sql;
use crate::store::{Db, Sql};

/// The records after the event that are read at once. Most often they are all that is needed.
const FIRST_AHEAD: usize = 8;
/// Records after the event. A turn's end and a wait's answer are much nearer than this.
const AHEAD: usize = 100;
/// How far the main thread is looked for among the records of subagents.
const FAR_AHEAD: usize = 10_000;
/// The most events of a whole session.
const MAX_EVENTS: i64 = 150_000;

/// The event that a window is around.
#[derive(Clone, Copy)]
pub struct Centre {
    pub session_id: SessionId,
    pub record_id: i64,
    pub time_us: i64,
}

#[derive(Clone, Copy)]
pub struct Reach {
    /// How many earlier records are read.
    pub behind: usize,
    /// Nothing that comes after the next prompt matters.
    pub ends_at_prompt: bool,
}

impl Centre {
    fn rows(self, condition: Sql, order: &'static str, limit: usize) -> Sql {
        sql!(
            "SELECT * FROM (SELECT * FROM records WHERE session_id = ? AND ?
                            ORDER BY ? LIMIT ?) AS part",
            self.session_id,
            condition,
            sql!(order),
            limit as i64,
        )
    }

    // Adding 0 keeps the engines on the index by time.

    fn up_to(self, only: Sql, limit: usize) -> Sql {
        let Self { record_id, time_us, .. } = self;
        let earlier = "time_us <= ? AND (time_us < ? OR id + 0 <= ?) AND ?";
        self.rows(sql!(earlier, time_us, time_us, record_id, only), "time_us DESC, id DESC", limit)
    }

    fn after(self, limit: usize) -> Sql {
        let Self { record_id, time_us, .. } = self;
        let later = "time_us >= ? AND (time_us > ? OR id + 0 > ?)";
        self.rows(sql!(later, time_us, time_us, record_id), "time_us, id", limit)
    }

    fn is_before(self, entry: &Entry) -> bool {
        (self.time_us, self.record_id) < (entry.time_us, entry.id)
    }
}

async fn read(db: &mut Db, parts: impl IntoIterator<Item = Sql>) -> sqlx::Result<Vec<Entry>> {
    Entry::select(db, sql!("(?) AS r", Sql::join(parts, " UNION ALL "))).await
}

/// The main thread has a reach of its own, so that a background subagent cannot crowd it out.
async fn read_ahead(db: &mut Db, centre: Centre) -> sqlx::Result<Vec<Entry>> {
    let mut next = read(db, [centre.after(AHEAD)]).await?;
    let of_main_thread = |entry: &Entry| entry.facts.subagent.is_none();
    if next.len() == AHEAD && !next.iter().all(of_main_thread) {
        let mut further = read(db, [centre.after(FAR_AHEAD)]).await?;
        further.sort_by_key(|entry| (entry.time_us, entry.id));
        next.extend(further.into_iter().filter(of_main_thread).take(AHEAD));
    }
    Ok(next)
}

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

    /// It has the prompt, however far back that is. What happened after `until_us` is left out.
    pub async fn around(
        db: &mut Db,
        centre: Centre,
        reach: Reach,
        until_us: i64,
    ) -> sqlx::Result<Self> {
        let prompt = sql!("kind = 'event' AND event ?", in_phases(&[Phase::Prompt]));
        // A transcript's times need not be the events', so its rows are taken by arrival too.
        let arrived = |side| sql!("kind = 'transcript' AND id ? ?", sql!(side), centre.record_id);
        let parts = [
            centre.up_to(prompt, 1),
            centre.up_to(sql!("TRUE"), reach.behind),
            centre.after(FIRST_AHEAD),
            centre.rows(arrived("<"), "id DESC", reach.behind),
            centre.rows(arrived(">"), "id", AHEAD),
        ];
        let mut entries = read(db, parts).await?;

        let later = || entries.iter().filter(|entry| centre.is_before(entry));
        let is_next_prompt = |entry: &Entry| {
            entry.is_event(Phase::Prompt) && entry.verified() && entry.facts.subagent.is_none()
        };
        let has_enough = reach.ends_at_prompt && later().any(is_next_prompt);
        if later().count() >= FIRST_AHEAD && !has_enough {
            entries.extend(read_ahead(db, centre).await?);
        }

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
