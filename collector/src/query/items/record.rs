//! Records of the log: hook events, and for auditors every kind.
//!
//! Content stays JSON text, which is a fraction of the size of a parsed tree.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Item, Origin, Time, as_time, select};
use crate::base::ids::SessionId;
use crate::log::{Facts, content};
use crate::query::filter::Target;
use crate::sql;
use crate::store::{Db, Sql};
use crate::worker::set_aside;

/// One hook event.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Event")]
pub struct EventItem {
    pub id: i64,
    #[serde(rename = "time", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub time_us: i64,
    #[serde(flatten)]
    pub origin: Origin,
    pub event: Option<String>,
    pub tool: Option<String>,
    pub tool_use_id: Option<String>,
    #[serde(rename = "permission_mode")]
    pub mode: Option<String>,
    pub subagent: Option<String>,
    /// The start of its call's summary, or of its prompt or message.
    pub summary: Option<String>,
    /// False if it rests on evidence sent under a shared token.
    pub verified: bool,
    /// Retention has removed its content.
    pub expired: bool,
    /// The hook's input, redacted. Null once it has expired.
    pub payload: Option<Box<RawValue>>,
    /// The followers that have set it aside, such as `findings`.
    pub not_analysed: Vec<String>,
}

/// A record of the log, of any kind.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Record")]
pub struct RecordItem {
    pub id: i64,
    #[serde(rename = "time", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub time_us: i64,
    #[serde(flatten)]
    pub origin: Origin,
    #[serde(rename = "received", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub received_us: Option<i64>,
    pub kind: String,
    pub event: Option<String>,
    pub tool: Option<String>,
    #[serde(rename = "permission_mode")]
    pub mode: Option<String>,
    /// False if it rests on evidence sent under a shared token.
    pub verified: bool,
    /// Retention has removed its content.
    pub expired: bool,
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub facts: Option<Box<RawValue>>,
    pub content_digest: String,
    /// The whole record, as it was stored. Null once it has expired.
    pub content: Option<Box<RawValue>>,
    /// The followers that have set it aside, such as `findings`.
    pub not_analysed: Vec<String>,
}

#[derive(sqlx::FromRow)]
struct Stored {
    id: i64,
    time_us: i64,
    #[sqlx(flatten)]
    origin: Origin,
    kind: String,
    event: Option<String>,
    tool: Option<String>,
    mode: Option<String>,
    facts: String,
    content_digest: Vec<u8>,
    verified: bool,
    body: Option<Vec<u8>>,
    set_aside_by: Option<String>,
    #[sqlx(default)]
    summary: Option<String>,
    #[sqlx(default)]
    received_us: Option<i64>,
}

const COLUMNS: &str = "r.id, r.time_us, r.kind, r.event, r.tool, r.mode, r.facts, r.content_digest,
    r.device_id IS NOT NULL OR r.kind = 'audit' AS verified,
    (SELECT body FROM contents WHERE record_id = r.id) AS body";

fn columns() -> Sql {
    sql!("?, ? AS set_aside_by", sql!(COLUMNS), set_aside::followers_of_record())
}

impl Stored {
    fn not_analysed(&self) -> Vec<String> {
        self.set_aside_by.iter().flat_map(|names| names.split(',')).map(str::to_owned).collect()
    }

    /// Damaged content is missing without having expired; it is `verify` that reports it.
    fn content<T: for<'a> Deserialize<'a>>(&self) -> Option<T> {
        serde_json::from_slice(&content::unpack(self.body.as_ref()?).ok()?.json).ok()
    }
}

/// A record may be a megabyte.
const LARGEST_AT_ONCE: usize = 20;

/// Most records are small, and planning a query costs Postgres more than loading twenty of them.
async fn fitting(db: &mut Db, ids: &[i64]) -> sqlx::Result<usize> {
    const MOST: usize = 500;
    const BYTES: usize = 4 << 20;
    if ids.len() <= LARGEST_AT_ONCE {
        return Ok(ids.len());
    }

    let ids = &ids[..ids.len().min(MOST)];
    let heads = sql!(
        "SELECT record_id, substr(body, 1, CAST(? AS INTEGER)) FROM contents WHERE record_id ?",
        content::HEAD_BYTES as i64,
        Sql::in_ints(ids.iter().copied()),
    );
    let heads: HashMap<i64, Vec<u8>> = db.all(heads).await?.into_iter().collect();

    let mut bytes = 0;
    let fits = |id: &&i64| {
        bytes += heads.get(id).and_then(|head| content::unpacked_size(head)).unwrap_or(0);
        bytes <= BYTES
    };
    Ok(ids.iter().take_while(fits).count().max(LARGEST_AT_ONCE))
}

fn raw_length(json: &Option<Box<RawValue>>) -> usize {
    json.as_ref().map_or(0, |json| json.get().len())
}

impl Item for EventItem {
    const TARGET: Target = Target::Events;
    const LIST: &'static str = "events";
    const NOUN: &'static str = "hook event";
    const LOADED_AT_ONCE: usize = LARGEST_AT_ONCE;

    async fn fitting(db: &mut Db, ids: &[i64]) -> sqlx::Result<usize> {
        fitting(db, ids).await
    }

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let columns = sql!("?, substr(COALESCE(c.summary, m.text), 1, 200) AS summary", columns());
        let texts =
            "LEFT JOIN tool_calls c ON c.session_id = r.session_id AND c.subject = r.subject
                     LEFT JOIN messages m ON m.record_id = r.id";
        let rows: Vec<Stored> = db.all(select::<Self>(columns, texts, ids)).await?;
        Ok(rows.into_iter().map(Self::from).collect())
    }

    fn session(&self) -> Option<SessionId> {
        self.origin.session_row
    }

    fn id(&self) -> i64 {
        self.id
    }

    fn text_bytes(&self) -> usize {
        raw_length(&self.payload)
    }
}

impl From<Stored> for EventItem {
    fn from(stored: Stored) -> Self {
        #[derive(Deserialize)]
        struct Envelope {
            body: Box<RawValue>,
        }
        let facts: Facts = serde_json::from_str(&stored.facts).unwrap_or_default();
        Self {
            not_analysed: stored.not_analysed(),
            payload: stored.content().map(|Envelope { body }| body),
            expired: stored.body.is_none(),
            id: stored.id,
            time_us: stored.time_us,
            origin: stored.origin,
            event: stored.event,
            tool: stored.tool,
            tool_use_id: facts.call,
            mode: stored.mode,
            subagent: facts.subagent,
            summary: stored.summary,
            verified: stored.verified,
        }
    }
}

impl Item for RecordItem {
    const TARGET: Target = Target::Records;
    const LIST: &'static str = "records";
    const NOUN: &'static str = "record";
    const LOADED_AT_ONCE: usize = LARGEST_AT_ONCE;

    async fn fitting(db: &mut Db, ids: &[i64]) -> sqlx::Result<usize> {
        fitting(db, ids).await
    }

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let columns = sql!(
            "?, (SELECT received_us FROM batches WHERE first_record <= r.id
                 ORDER BY first_record DESC LIMIT 1) AS received_us",
            columns(),
        );
        let rows: Vec<Stored> = db.all(select::<Self>(columns, "", ids)).await?;
        Ok(rows.into_iter().map(Self::from).collect())
    }

    fn session(&self) -> Option<SessionId> {
        self.origin.session_row
    }

    fn id(&self) -> i64 {
        self.id
    }

    fn text_bytes(&self) -> usize {
        raw_length(&self.content)
    }
}

impl From<Stored> for RecordItem {
    fn from(stored: Stored) -> Self {
        Self {
            not_analysed: stored.not_analysed(),
            content: stored.content(),
            expired: stored.body.is_none(),
            id: stored.id,
            time_us: stored.time_us,
            origin: stored.origin,
            received_us: stored.received_us,
            kind: stored.kind,
            event: stored.event,
            tool: stored.tool,
            mode: stored.mode,
            verified: stored.verified,
            facts: RawValue::from_string(stored.facts).ok(),
            content_digest: hex::encode(stored.content_digest),
        }
    }
}
