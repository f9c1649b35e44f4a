//! Which turn of a session a moment belongs to.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;

use super::entry::Entry;
use crate::base::ids::SessionId;
use crate::log;
use crate::query::filter::Target;
use crate::query::{Item, SessionItem};
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::turns;

#[derive(Default)]
pub(super) struct Turns {
    /// The times of each session's prompts, in order.
    prompts: HashMap<SessionId, Vec<i64>>,
    /// The turns that end in the window.
    pub finished: Vec<Turn>,
}

pub(super) struct Turn {
    pub session: SessionItem,
    pub started_us: i64,
    pub ended_us: i64,
    /// The event that ended it.
    pub ending: Option<String>,
}

impl Turns {
    /// Turns finish only in the sessions that meet `wanted`.
    pub async fn read(
        db: &mut Db,
        window: RangeInclusive<i64>,
        entries: &[Entry],
        wanted: Sql,
    ) -> sqlx::Result<Self> {
        let ending_here = sql!(
            "SELECT s.id FROM ? WHERE ss.session_id IN
               (SELECT r.session_id FROM records r WHERE r.id BETWEEN ? AND ? AND ?) AND ?",
            Target::Sessions.tables(),
            *window.start(),
            *window.end(),
            turns::may_be_boundary(),
            wanted,
        );
        let ids: Vec<i64> = db.all(ending_here).await?.into_iter().map(|(id,)| id).collect();
        let sessions = SessionItem::load(db, &ids).await?;
        let sessions: HashMap<SessionId, _> =
            sessions.into_iter().map(|session| (session.id, session)).collect();
        let with_entries = entries.iter().filter_map(|entry| entry.body.origin()?.session_key);
        let all =
            Sql::in_ints(with_entries.chain(sessions.keys().copied()).collect::<BTreeSet<_>>());
        let from = sql!(
            "records r WHERE r.session_id ? AND ? ORDER BY r.session_id, r.time_us, r.id",
            all,
            turns::may_be_boundary(),
        );
        let events = log::Entry::select(db, from).await?;

        let by_session = events.chunk_by(|a, b| a.session_id == b.session_id);
        let mut found = Self::default();
        for turn in Vec::from_iter(by_session.flat_map(turns::split)) {
            let Some(id) = turn.prompt.session_id else { continue };
            let started_us = turn.prompt.time_us;
            found.prompts.entry(id).or_default().push(started_us);

            if let Some((session, end)) = sessions.get(&id).zip(turn.end)
                && window.contains(&end.id.max(turn.prompt.id))
            {
                found.finished.push(Turn {
                    session: session.clone(),
                    started_us,
                    ended_us: turns::ended_us(db, end).await?.max(started_us),
                    ending: end.facts.event.clone(),
                });
            }
        }
        Ok(found)
    }

    /// When the latest turn that had begun by then began.
    pub fn start_of(&self, session_key: SessionId, time_us: i64) -> Option<i64> {
        let prompts = self.prompts.get(&session_key)?;
        prompts[..prompts.partition_point(|prompt_us| *prompt_us <= time_us)].last().copied()
    }
}
