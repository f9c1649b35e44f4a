//! Who, where and what, for a finding or an alert, as the views have it now.
//!
//! The SQL here is about a row `x` with `record_id`, `session_id`, `subject`, `device_id` and `name`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::ids::{DeviceId, PersonId, SessionId};
use crate::query::filter::{Filter, FilterError, Target};
use crate::sql;
use crate::store::Sql;

#[derive(Clone, Debug, Default, Serialize, JsonSchema, sqlx::FromRow)]
pub struct Context {
    /// The agent's own id.
    #[sqlx(rename = "external_id")]
    pub session_id: Option<String>,
    pub session_key: Option<SessionId>,
    #[sqlx(rename = "device_key")]
    pub device_id: Option<DeviceId>,
    #[serde(skip)]
    pub person_id: Option<PersonId>,
    #[sqlx(rename = "person")]
    pub user: Option<String>,
    pub host: Option<String>,
    pub project: Option<String>,
    pub agent: Option<String>,
    #[serde(skip)]
    call_key: Option<i64>,
    /// Its record, if that is a report of the inventory.
    #[serde(skip)]
    report_id: Option<i64>,
    pub tool_use_id: Option<String>,
    pub tool: Option<String>,
    pub summary: Option<String>,
    pub outcome: Option<String>,
    pub decided_by: Option<String>,
    pub hook: Option<String>,
    pub reason: Option<String>,
    #[serde(skip)]
    pub hook_reason: Option<String>,
    /// A prompt, a notification or the agent's last message.
    pub message: Option<String>,
}

const PERSON: &str = "COALESCE(s.person_id, d.person_id)";

impl Context {
    /// `columns` of `table`, and the context's. Texts are cut to 1,000 characters.
    pub fn select(columns: &'static str, table: Sql) -> Sql {
        sql!(
            "SELECT ?, NULLIF(s.external_id, '') AS external_id, s.id AS session_key,
               COALESCE(s.device_id, d.id) AS device_key, p.id AS person_id, p.name AS person,
               COALESCE(s.host, d.host) AS host, s.project, s.agent, c.id AS call_key,
               (SELECT id FROM records WHERE id = x.record_id AND kind = 'inventory') AS report_id,
               c.tool_use_id,
               COALESCE(c.tool, (SELECT tool FROM records WHERE id = x.record_id)) AS tool,
               substr(c.summary, 1, 1000) AS summary, c.outcome, c.decided_by, c.hook,
               substr(c.reason, 1, 1000) AS reason,
               (SELECT substr(h.reason, 1, 1000) FROM hook_runs h
                WHERE h.session_id = x.session_id AND h.reason IS NOT NULL
                  AND (x.name IS NULL OR h.hook = x.name) AND h.subject =
                    COALESCE((SELECT subject FROM links WHERE record_id = x.record_id), x.subject)
                LIMIT 1) AS hook_reason,
               (SELECT substr(text, 1, 1000) FROM messages WHERE record_id = x.record_id) AS message
             FROM ? x
             LEFT JOIN sessions s ON s.id = x.session_id
             LEFT JOIN devices d ON d.id = x.device_id
             LEFT JOIN people p ON p.id = ?
             LEFT JOIN tool_calls c ON c.session_id = x.session_id AND c.subject = x.subject",
            sql!(columns),
            table,
            sql!(PERSON),
        )
    }

    /// For a row that is joined to its session `s` and its device `d`.
    pub fn of_person(person_id: Option<PersonId>) -> Sql {
        sql!("? = ?", sql!(PERSON), person_id)
    }

    /// Whether the row's record matches; for a row about a device, any session of that device.
    pub fn matches(filter: &Filter, now_us: i64) -> Result<Sql, FilterError> {
        if filter.is_empty() {
            return Ok(sql!("TRUE"));
        }
        let record = filter.condition(Target::Records, now_us)?;
        Ok(Self::record_or_device_meets(record, filter.condition(Target::Sessions, now_us)?))
    }

    pub fn record_meets(condition: Sql) -> Sql {
        let records = Target::Records.tables();
        sql!("EXISTS (SELECT 1 FROM ? WHERE r.id = x.record_id AND ?)", records, condition)
    }

    pub fn record_or_device_meets(on_record: Sql, on_session: Sql) -> Sql {
        sql!(
            "(? OR x.record_id IS NULL AND EXISTS (SELECT 1 FROM ? WHERE s.device_id = x.device_id
                AND s.person_id = (SELECT person_id FROM devices WHERE id = x.device_id) AND ?))",
            Self::record_meets(on_record),
            Target::Sessions.tables(),
            on_session,
        )
    }

    pub fn path(&self) -> String {
        if let Some(id) = self.report_id {
            return format!("/inventory/changes?q=record:{id}");
        }
        match (self.session_key, self.call_key) {
            (Some(key), Some(call)) => format!("/sessions/{key}?call={call}#call-{call}"),
            (Some(key), None) => format!("/sessions/{key}"),
            (None, _) => {
                self.device_id.map_or("/devices".to_owned(), |id| format!("/devices/{id}"))
            }
        }
    }

    /// What became of the call, in the words that a finding needs.
    pub fn fate(&self) -> Option<&'static str> {
        Some(match self.outcome.as_deref()? {
            "succeeded" => "ran",
            "failed" => "ran and failed",
            "blocked" => "was blocked",
            "pending" => "has not ended",
            _ => "may have run",
        })
    }
}
