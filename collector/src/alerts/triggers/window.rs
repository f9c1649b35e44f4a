//! The records of a session around one event, from which waits and turns are worked out.

use crate::log::{Entry, Kind};
use crate::sql;
use crate::store::Db;

/// Records after the event. A turn's end and a wait's answer are much nearer than this.
const AHEAD: i64 = 100;

pub(super) struct Window {
    /// In order of arrival.
    pub entries: Vec<Entry>,
    has_own_events: bool,
}

impl Window {
    pub fn new(entries: Vec<Entry>) -> Self {
        let has_own_events = entries.iter().any(|it| it.kind == Kind::Event && it.verified());
        Self { entries, has_own_events }
    }

    /// From `behind` records back, and with the prompt however far back that is. The main thread
    /// has a reach of its own, so that a background subagent cannot crowd it out. What happened
    /// after `until_us` is left out.
    pub async fn around(
        db: &mut Db,
        session_id: i64,
        record_id: i64,
        behind: i64,
        until_us: i64,
    ) -> sqlx::Result<Self> {
        // Adding 0 keeps the engines on the session's index, and off the whole log's.
        let part = |rest| {
            sql!(
                "SELECT id FROM (SELECT id FROM records WHERE session_id = ? AND ?) AS part",
                session_id,
                rest
            )
        };
        let before = |only, limit: i64| {
            part(sql!("id + 0 <= ? AND ? ORDER BY id + 0 DESC LIMIT ?", record_id, only, limit))
        };
        let after =
            |only| part(sql!("id + 0 > ? AND ? ORDER BY id + 0 LIMIT ?", record_id, only, AHEAD));
        let from = sql!(
            "records r WHERE r.id IN (? UNION ? UNION ? UNION ?) AND r.time_us <= ? ORDER BY r.id",
            before(sql!("TRUE"), behind),
            before(sql!("event = 'UserPromptSubmit' AND kind = 'event'"), 1),
            after(sql!("TRUE")),
            after(sql!("facts NOT LIKE '%\"subagent\":%'")),
            until_us,
        );
        Ok(Self::new(Entry::select(db, from).await?))
    }

    /// An HTTP hook's copies count only where no shim reports the session.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        let trusted = |it: &&Entry| it.kind == Kind::Event && it.verified() == self.has_own_events;
        self.entries.iter().filter(trusted)
    }

    pub fn transcript(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.entries.iter().filter(|entry| entry.kind == Kind::Transcript)
    }
}
