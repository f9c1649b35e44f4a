//! Reading records back.

use std::collections::HashMap;

use hooktrail_core::dialects::Phase;
use hooktrail_core::wire::Record;

use super::{Facts, Kind, content};
use crate::base::ids::{DeviceId, SessionId};
use crate::sql;
use crate::store::{Db, Sql};

/// A record without its content.
#[derive(Clone, Debug)]
pub struct Entry {
    pub id: i64,
    pub time_us: i64,
    pub session_id: Option<SessionId>,
    pub device_id: Option<DeviceId>,
    pub subject: Option<i64>,
    pub kind: Kind,
    pub facts: Facts,
}

#[derive(sqlx::FromRow)]
struct EntryRow {
    id: i64,
    time_us: i64,
    session_id: Option<SessionId>,
    device_id: Option<DeviceId>,
    subject: Option<i64>,
    kind: String,
    event: Option<String>,
    tool: Option<String>,
    mode: Option<String>,
    facts: String,
}

impl Entry {
    /// `rest` is everything after `FROM`, and calls the table of records `r`.
    pub async fn select(db: &mut Db, rest: Sql) -> sqlx::Result<Vec<Self>> {
        let query = sql!(
            "SELECT r.id, r.time_us, r.session_id, r.device_id, r.subject, r.kind, r.event, r.tool,
                    r.mode, r.facts FROM ?",
            rest
        );
        Ok(db.all(query).await?.into_iter().map(Self::from_row).collect())
    }

    /// The next records after `position`, in order.
    pub async fn after(db: &mut Db, position: i64, limit: i64) -> sqlx::Result<Vec<Self>> {
        Self::select(db, sql!("records r WHERE r.id > ? ORDER BY r.id LIMIT ?", position, limit))
            .await
    }

    /// A row that somebody has damaged says nothing here; it is `verify` that reports it.
    fn from_row(row: EntryRow) -> Self {
        let EntryRow {
            id,
            time_us,
            session_id,
            device_id,
            subject,
            kind,
            event,
            tool,
            mode,
            facts,
        } = row;
        let facts = Facts { event, tool, mode, ..serde_json::from_str(&facts).unwrap_or_default() };
        let kind = kind.parse().unwrap_or(Kind::Other);
        Self { id, time_us, session_id, device_id, subject, kind, facts }
    }

    /// It came under a device's own token.
    pub fn verified(&self) -> bool {
        self.device_id.is_some()
    }

    pub fn is_event(&self, phase: Phase) -> bool {
        self.kind == Kind::Event && self.is_about(phase)
    }

    pub fn is_about(&self, phase: Phase) -> bool {
        self.facts.phase() == phase
    }
}

/// The content of these records. One that has expired or is damaged is left out.
pub async fn contents(
    db: &mut Db,
    ids: impl IntoIterator<Item = i64>,
) -> sqlx::Result<HashMap<i64, Record>> {
    let query = sql!("SELECT record_id, body FROM contents WHERE record_id ?", Sql::in_ints(ids));
    let rows: Vec<(i64, Vec<u8>)> = db.all(query).await?;
    Ok(rows.into_iter().filter_map(|(id, body)| Some((id, decode(&body)?))).collect())
}

/// One value of `contents.body`.
pub fn decode(body: &[u8]) -> Option<Record> {
    serde_json::from_slice(&content::unpack(body).ok()?.json).ok()
}

/// No record received at or after `time_us` has a lower id than this. A record's own time is
/// never later than its receipt, so the same holds for records that happened since then.
pub fn first_received_since(time_us: i64) -> Sql {
    sql!(
        "COALESCE((SELECT first_record FROM batches WHERE received_us >= ?
                   ORDER BY received_us, first_record LIMIT 1),
                  (SELECT last_record + 1 FROM chain_head))",
        time_us
    )
}

/// `IN (…)` for a column of events: whatever any agent calls these phases.
pub fn in_phases(phases: &[Phase]) -> Sql {
    Sql::in_texts(Phase::names(phases))
}
