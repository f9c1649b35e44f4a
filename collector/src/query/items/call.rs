//! A tool call, as all its evidence resolves it.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Item, Origin, Time, as_time, length, milliseconds, select, sources};
use crate::base::ids::SessionId;
use crate::log::DecidedBy;
use crate::query::filter::Target;
use crate::sql;
use crate::store::Db;
use crate::views::{Outcome, Source};

/// A call as all its evidence resolves it. Its summary is its command, path or URL as it ran.
#[derive(Clone, Debug, Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "ToolCall")]
pub struct CallItem {
    pub id: i64,
    #[serde(rename = "time", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub time_us: i64,
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub origin: Origin,
    pub tool_use_id: String,
    pub tool: Option<String>,
    pub summary: Option<String>,
    #[sqlx(try_from = "String")]
    pub outcome: Outcome,
    #[sqlx(try_from = "String")]
    pub decided_by: DecidedBy,
    pub reason: Option<String>,
    pub hook: Option<String>,
    pub rewritten: bool,
    /// A guard crashed or timed out, and nothing else stopped the action.
    pub failed_open: bool,
    #[serde(rename = "ended", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub ended_us: Option<i64>,
    #[serde(rename = "duration_ms", serialize_with = "milliseconds")]
    #[schemars(with = "Option<f64>")]
    pub duration_us: Option<i64>,
    pub exit_code: Option<i64>,
    #[serde(rename = "permission_mode")]
    pub mode: Option<String>,
    pub subagent: Option<String>,
    #[serde(serialize_with = "sources")]
    #[schemars(with = "Vec<Source>")]
    pub evidence: i64,
    /// False if it rests on evidence sent under a shared token.
    pub verified: bool,
    /// It had a summary or a reason, which retention has removed.
    pub expired: bool,
    /// When a person was asked about it.
    #[serde(rename = "asked", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub asked_us: Option<i64>,
    /// How long they took to answer, without the time that the call ran. Null if that is not known.
    #[serde(rename = "wait_ms", serialize_with = "milliseconds")]
    #[schemars(with = "Option<f64>")]
    pub wait_us: Option<i64>,
    /// With the session, what its records and runs have in common.
    #[serde(skip)]
    pub subject: i64,
}

impl CallItem {
    pub fn sources(&self) -> Vec<Source> {
        Source::all_in(self.evidence)
    }
}

impl Item for CallItem {
    const TARGET: Target = Target::Calls;
    const LIST: &'static str = "tool-calls";
    const NOUN: &'static str = "tool call";
    const LOADED_AT_ONCE: usize = 100;

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let columns = sql!(
            "c.id, c.time_us, c.tool_use_id, c.tool, c.summary, c.outcome, c.decided_by, c.reason,
             c.hook, c.rewritten, c.failed_open, c.ended_us, c.duration_us, c.exit_code, c.mode,
             c.subagent, c.evidence, c.verified, c.subject, c.asked_us, c.wait_us,
             (c.summary IS NULL AND c.summary_record IS NOT NULL)
               OR (c.reason IS NULL AND c.reason_record IS NOT NULL) AS expired"
        );
        db.all(select::<Self>(columns, "", ids)).await
    }

    fn session(&self) -> Option<SessionId> {
        self.origin.session_row
    }

    fn id(&self) -> i64 {
        self.id
    }

    fn text_bytes(&self) -> usize {
        length(&self.summary) + length(&self.reason)
    }
}
