//! One run of a hook.

use hooktrail_core::words::Verdict;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Item, Origin, Time, as_time, length, milliseconds, select, sources};
use crate::agents::MAX_RUNS;
use crate::base::ids::SessionId;
use crate::query::filter::Target;
use crate::sql;
use crate::store::Db;
use crate::views::Source;

/// One run of a hook.
#[derive(Clone, Debug, Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "HookRun")]
pub struct RunItem {
    pub id: i64,
    #[serde(rename = "time", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub time_us: i64,
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub origin: Origin,
    /// The id in /tool-calls of the call that it is about.
    pub call_id: Option<i64>,
    pub tool_use_id: Option<String>,
    pub tool: Option<String>,
    pub hook: Option<String>,
    pub event: String,
    #[serde(rename = "duration_ms", serialize_with = "milliseconds")]
    #[schemars(with = "Option<f64>")]
    pub duration_us: Option<i64>,
    #[sqlx(try_from = "String")]
    pub verdict: Verdict,
    pub exit_code: Option<i64>,
    pub reason: Option<String>,
    /// A guard crashed or timed out, and nothing else stopped the action.
    pub failed_open: bool,
    #[serde(serialize_with = "sources")]
    #[schemars(with = "Vec<Source>")]
    pub evidence: i64,
    /// False if it rests on evidence sent under a shared token.
    pub verified: bool,
    /// It had a reason, which retention has removed.
    pub expired: bool,
    #[serde(skip)]
    pub subject: i64,
}

impl RunItem {
    pub fn sources(&self) -> Vec<Source> {
        Source::all_in(self.evidence)
    }
}

impl Item for RunItem {
    const TARGET: Target = Target::Runs;
    const LIST: &'static str = "hook-runs";
    const NOUN: &'static str = "hook run";
    const LOADED_AT_ONCE: usize = 1_000;

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let columns = sql!(
            "h.id, h.time_us, c.id AS call_id, c.tool_use_id, c.tool, h.hook, h.event,
             h.duration_us, h.verdict, h.exit_code, h.reason, h.failed_open, h.evidence, h.subject,
             NOT EXISTS (SELECT 1 FROM records r WHERE r.id = h.id / ? AND r.device_id IS NULL)
               AS verified,
             h.reason IS NULL AND h.reason_record IS NOT NULL AS expired",
            MAX_RUNS as i64,
        );
        let call =
            "LEFT JOIN tool_calls c ON c.session_id = h.session_id AND c.subject = h.subject";
        db.all(select::<Self>(columns, call, ids)).await
    }

    fn session(&self) -> Option<SessionId> {
        self.origin.session_row
    }

    fn id(&self) -> i64 {
        self.id
    }

    fn text_bytes(&self) -> usize {
        length(&self.reason)
    }
}
