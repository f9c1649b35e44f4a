//! A session, with its state and totals.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Item, Origin, Time, as_time, length, milliseconds, select};
use crate::base::clock;
use crate::base::ids::SessionId;
use crate::query::filter::Target;
use crate::sql;
use crate::store::Db;
use crate::views::{IS_IMPORTED, SessionState, TranscriptState};

/// A session with its state and totals.
#[derive(Clone, Debug, Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "Session")]
pub struct SessionItem {
    pub id: SessionId,
    #[serde(rename = "started", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub started_us: i64,
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub origin: Origin,
    /// The start of the first prompt.
    pub title: Option<String>,
    /// A `silent` one has not been heard from since it was last active.
    #[sqlx(try_from = "String")]
    pub state: SessionState,
    #[serde(rename = "last_active", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub last_us: i64,
    #[serde(rename = "waiting_since", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub waiting_since_us: Option<i64>,
    pub prompts: i64,
    pub calls: i64,
    pub blocks: i64,
    pub hook_runs: i64,
    #[serde(rename = "hook_ms", serialize_with = "milliseconds")]
    #[schemars(with = "f64")]
    pub hook_us: i64,
    /// Missing if no source has told of any. /api/v1/usage has them by class, and their cost.
    pub tokens: Option<i64>,
    pub model: Option<String>,
    pub agent_version: Option<String>,
    #[sqlx(try_from = "String")]
    pub transcript: TranscriptState,
    /// False if it rests on evidence sent under a shared token.
    pub verified: bool,
    /// All or part of it was read from a transcript, after the fact.
    pub imported: bool,
    /// It had a title, which retention has removed.
    pub expired: bool,
}

impl Item for SessionItem {
    const TARGET: Target = Target::Sessions;
    const LIST: &'static str = "sessions";
    const NOUN: &'static str = "session";
    const LOADED_AT_ONCE: usize = 1_000;

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let now_us = clock::now_us();
        let columns = sql!(
            "s.id, ss.started_us, substr(m.text, 1, 200) AS title, ? AS state, ss.last_us,
             CASE WHEN ss.silent_from_us > ? THEN ss.waiting_since_us END AS waiting_since_us,
             ss.prompts, ss.calls, ss.blocks, ss.hook_runs, ss.hook_us,
             (SELECT CAST(SUM(input + output + cache_read + cache_write + cache_write_1h) AS BIGINT)
              FROM usage_totals WHERE session_id = s.id AND counted) AS tokens,
             ss.model, ss.agent_version, ss.transcript, s.device_id IS NOT NULL AS verified,
             m.record_id IS NULL AND ss.title_record IS NOT NULL AS expired, ? AS imported",
            SessionState::column(now_us),
            now_us,
            sql!(IS_IMPORTED),
        );
        let title = "LEFT JOIN messages m ON m.record_id = ss.title_record";
        db.all(select::<Self>(columns, title, ids)).await
    }

    fn session(&self) -> Option<SessionId> {
        self.origin.session_row
    }

    fn id(&self) -> i64 {
        self.id.0
    }

    fn text_bytes(&self) -> usize {
        length(&self.title)
    }
}
