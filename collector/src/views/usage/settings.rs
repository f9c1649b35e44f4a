//! The model, the agent's version and the sandbox, which can all change within a session.
//!
//! Only a few records of a turn name them. What happened at some moment ran under what was named
//! last before it, or, if nothing was, under what was named first after it.

use hooktrail_core::wire::UsageBasis;

use super::requests;
use crate::log::Entry;
use crate::store::{Db, Insert, Sql};
use crate::views::turns;
use crate::{row, sql};

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Model,
    Version,
    Sandbox,
}

/// What came under a shared token counts only where no device reports the session.
const IS_TRUSTED: &str =
    "(g.verified OR (SELECT device_id FROM sessions WHERE id = g.session_id) IS NULL)";

pub(super) async fn take_in(db: &mut Db, fresh: &[Entry]) -> sqlx::Result<()> {
    let mut insert = Insert::into(
        "session_settings (session_id, subagent, time_us, record_id, verified, is_prompt, model,
                           version, sandbox)",
    )
    .on_conflict("ON CONFLICT DO NOTHING");

    for entry in fresh {
        let facts = &entry.facts;
        let steps = facts.usage.as_deref().filter(|usage| usage.basis == UsageBasis::Step);
        let model = steps.map(|usage| &usage.model).or(facts.model.as_ref());
        let names_any = model.is_some() || facts.version.is_some() || facts.sandbox.is_some();
        let is_prompt = turns::is_prompt(entry);
        let Some(session_id) = entry.session_id.filter(|_| names_any || is_prompt) else {
            continue;
        };

        let first_request_us = requests::reports_in(entry).iter().map(|told| told.time_us).min();
        insert.push(row![
            session_id,
            facts.subagent.as_deref().unwrap_or_default(),
            first_request_us.unwrap_or(entry.time_us),
            entry.id,
            entry.verified(),
            is_prompt,
            model,
            facts.version.as_ref(),
            facts.sandbox.as_ref(),
        ]);
    }
    insert.run(db).await
}

impl Setting {
    /// In `session_settings g`.
    pub fn column(self) -> &'static str {
        match self {
            Self::Model => "g.model",
            Self::Version => "g.version",
            Self::Sandbox => "g.sandbox",
        }
    }

    /// A condition on `session_settings g`: it tells of this setting.
    pub fn is_told(self) -> Sql {
        sql!("? IS NOT NULL AND ?", sql!(self.column()), sql!(IS_TRUSTED))
    }

    /// Selects the ids of the sessions in which it ever met a condition on [`Self::column`].
    pub fn sessions_where(self, condition: Sql) -> Sql {
        sql!("SELECT g.session_id FROM session_settings g WHERE ? AND ?", condition, self.is_told())
    }

    /// Its value, or null. A subagent that never names its own has the session's.
    pub fn at(self, session: Sql, time: Sql, subagent: Option<Sql>) -> Sql {
        let threads = subagent.into_iter().chain([sql!("''")]);
        let lookups = threads.map(|thread| {
            let among = sql!("g.session_id = ? AND g.subagent = ?", session.clone(), thread);
            nearest(self.column(), sql!("? AND ?", among, self.is_told()), time.clone())
        });
        sql!("COALESCE(?)", Sql::join(lookups, ", "))
    }
}

/// The id of the record of the prompt that the agent was working on, or null.
pub fn prompt_at(session: Sql, time: Sql) -> Sql {
    let among = sql!(
        "g.session_id = ? AND g.subagent = '' AND g.is_prompt AND ?",
        session,
        sql!(IS_TRUSTED),
    );
    sql!("COALESCE(?)", nearest("g.record_id", among, time))
}

/// Two arguments for `COALESCE`: the last one before the time, and the first of all.
fn nearest(column: &'static str, among: Sql, time: Sql) -> Sql {
    let select = sql!("SELECT ? FROM session_settings g WHERE ?", sql!(column), among);
    sql!(
        "(? AND g.time_us <= ? ORDER BY g.time_us DESC, g.record_id DESC LIMIT 1),
         (? ORDER BY g.time_us, g.record_id LIMIT 1)",
        select.clone(),
        time,
        select,
    )
}
