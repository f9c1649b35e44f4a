//! Which turn of a session a moment belongs to. A turn runs from a prompt until the agent rests.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;

use super::entry::Entry;
use crate::log::{self, Signal};
use crate::query::filter::Target;
use crate::query::{Item, SessionItem};
use crate::sql;
use crate::store::{Db, Sql};

/// The events that can start or end a turn. A record's facts say whether one does.
const BOUNDARY: &str = "r.kind = 'event' AND r.subject IS NULL AND lower(r.event) IN
    ('userpromptsubmit', 'beforesubmitprompt', 'stop', 'stopfailure', 'interrupt', 'sessionstart',
     'sessionend')";

#[derive(Default)]
pub(super) struct Turns {
    /// The times of each session's prompts, in order.
    prompts: HashMap<i64, Vec<i64>>,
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
            sql!(BOUNDARY),
            wanted,
        );
        let ids: Vec<i64> = db.all(ending_here).await?.into_iter().map(|(id,)| id).collect();
        let sessions = SessionItem::load(db, &ids).await?;
        let sessions: HashMap<i64, _> = sessions.into_iter().map(|it| (it.id, it)).collect();
        let with_entries = entries.iter().filter_map(|entry| entry.body.origin()?.session_key);
        let all = Sql::in_ints(with_entries.chain(ids).collect::<BTreeSet<_>>());
        let from = sql!(
            "records r WHERE r.session_id ? AND ? ORDER BY r.session_id, r.time_us, r.id",
            all,
            sql!(BOUNDARY),
        );
        let mut boundaries = log::Entry::select(db, from).await?;
        boundaries.retain(|record| record.facts.signal.is_some());

        let mut turns = Self::default();
        for (index, prompt) in boundaries.iter().enumerate() {
            let (Some(id), Some(Signal::Prompted)) = (prompt.session_id, prompt.facts.signal)
            else {
                continue;
            };
            turns.prompts.entry(id).or_default().push(prompt.time_us);
            if let Some((session, end)) = sessions.get(&id).zip(boundaries.get(index + 1))
                && end.session_id == Some(id)
                && window.contains(&end.id.max(prompt.id))
            {
                turns.finished.push(Turn {
                    session: session.clone(),
                    started_us: prompt.time_us,
                    ended_us: ended_us(db, end).await?.max(prompt.time_us),
                    ending: end.facts.event.clone(),
                });
            }
        }
        Ok(turns)
    }

    /// When the latest turn that had begun by then began.
    pub fn start_of(&self, session_key: i64, time_us: i64) -> Option<i64> {
        let prompts = self.prompts.get(&session_key)?;
        prompts[..prompts.partition_point(|prompt_us| *prompt_us <= time_us)].last().copied()
    }
}

/// An interrupted turn has no Stop, and what comes next may come hours later.
async fn ended_us(db: &mut Db, end: &log::Entry) -> sqlx::Result<i64> {
    if end.facts.signal == Some(Signal::Rests) && !end.is_about("SessionStart") {
        return Ok(end.time_us);
    }
    db.value(sql!(
        "SELECT COALESCE(MAX(time_us), 0) FROM records
         WHERE session_id = ? AND time_us < ? AND kind = 'event'",
        end.session_id,
        end.time_us,
    ))
    .await
}
