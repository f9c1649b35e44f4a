//! The hooks that blocked a call. They run side by side, so several can.

use hooktrail_core::dialects::Phase;

use crate::base::ids::SessionId;
use crate::log::in_phases;
use crate::query::CallItem;
use crate::sql;
use crate::store::{Db, Sql};

#[derive(sqlx::FromRow)]
pub struct Guard {
    session_id: SessionId,
    subject: i64,
    pub hook: Option<String>,
    pub reason: Option<String>,
}

impl Guard {
    pub async fn of_each(db: &mut Db, calls: &[CallItem]) -> sqlx::Result<Vec<Vec<Self>>> {
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        let key = |call: &CallItem| Some((call.origin.session_key?, call.subject));
        // Joining an empty text keeps the engines off the index of all blocks ever.
        let query = sql!(
            "SELECT h.session_id, h.subject, h.hook, h.reason FROM ? CROSS JOIN hook_runs h
             WHERE h.session_id = wanted.a AND h.subject = wanted.b
               AND h.verdict || '' = 'block' AND h.event ? ORDER BY h.hook",
            Sql::pairs(calls.iter().filter_map(key)),
            in_phases(&[Phase::BeforeTool, Phase::Permission]),
        );

        let mut guards: Vec<Self> = db.all(query).await?;
        let of_call = |call| {
            guards
                .extract_if(.., |guard| Some((guard.session_id, guard.subject)) == key(call))
                .collect()
        };
        Ok(calls.iter().map(of_call).collect())
    }
}
