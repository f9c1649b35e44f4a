//! What the lists hold. As JSON these are a public format: fields may be added, never changed.

mod call;
mod record;
mod run;
mod session;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

pub use call::CallItem;
pub use record::{EventItem, RecordItem};
pub use run::RunItem;
pub use session::SessionItem;

use super::filter::{ListField, Pattern, Target};
use crate::base::clock::{self, MILLISECOND_US};
use crate::base::ids::{DeviceId, SessionId};
use crate::identity::Scope;
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::Source;

/// What a list holds. Its type is also its part of the API's description, and the columns of a CSV.
pub trait Item: Serialize + JsonSchema + Sized + Send + Sync + 'static {
    const TARGET: Target;
    /// The list's name in routes and file names.
    const LIST: &'static str;
    /// What one item is called.
    const NOUN: &'static str;
    /// Few enough to fit in memory when each is as large as it can be.
    const LOADED_AT_ONCE: usize;

    /// How many of these, from the first on, may be loaded at once. Needed only where the sizes of
    /// items can be had cheaply, and are mostly far below the largest.
    fn fitting(_db: &mut Db, ids: &[i64]) -> impl Future<Output = sqlx::Result<usize>> + Send {
        async { Ok(ids.len().min(Self::LOADED_AT_ONCE)) }
    }

    /// In any order and with no regard to scope.
    fn load(db: &mut Db, ids: &[i64]) -> impl Future<Output = sqlx::Result<Vec<Self>>> + Send;

    fn id(&self) -> i64;

    /// The session that a reader of it sees into, for the audit log. By default that is the
    /// `session_key` of its JSON, which a long list does well to give directly.
    fn session(&self) -> Option<SessionId> {
        serde_json::to_value(self).ok()?["session_key"].as_i64().map(SessionId)
    }

    /// Needed only where an item sums up the work of several people.
    fn keep_to(
        _db: &mut Db,
        _scope: Scope,
        _items: &mut Vec<Self>,
    ) -> impl Future<Output = sqlx::Result<()>> + Send {
        async { Ok(()) }
    }

    /// Needed only where texts can be long.
    fn text_bytes(&self) -> usize {
        0
    }

    /// Needed only for fields that are scanned.
    fn holds(&self, _field: &ListField, _pattern: &Pattern) -> bool {
        false
    }

    /// Likewise. An item that has none in a scanned field has lost its content.
    fn value_of(&self, _field: &ListField) -> Option<String> {
        None
    }

    /// Needed only where an item has a link to the dashboard.
    fn link_from(&mut self, _public_url: &str) {}
}

/// What [`as_time`] writes, for `#[schemars(with = …)]`.
pub type Time = chrono::DateTime<chrono::Utc>;

/// Whose an item is. All of it is missing for the collector's own records.
#[derive(Clone, Debug, Serialize, JsonSchema, sqlx::FromRow)]
pub struct Origin {
    pub agent: Option<String>,
    pub user: Option<String>,
    pub host: Option<String>,
    pub project: Option<String>,
    /// The agent's own id. Missing for what was sent outside any session.
    pub session_id: Option<String>,
    /// The id in /sessions. It tells apart two devices' sessions with one `session_id`.
    pub session_key: Option<SessionId>,
    pub device_id: Option<DeviceId>,
    /// The row of `sessions`, which what was sent outside any session has too.
    #[serde(skip)]
    pub session_row: Option<SessionId>,
}

/// `joins` may add tables to the target's.
fn select<T: Item>(columns: Sql, joins: &'static str, ids: &[i64]) -> Sql {
    sql!(
        r#"SELECT ?, s.agent, p.name AS "user", s.host, s.project, s.device_id,
                  s.id AS session_row,
                  NULLIF(s.external_id, '') AS session_id,
                  CASE WHEN s.external_id <> '' THEN s.id END AS session_key
           FROM ? LEFT JOIN people p ON p.id = s.person_id ? WHERE ? ?"#,
        columns,
        T::TARGET.tables(),
        sql!(joins),
        T::TARGET.id_column(),
        Sql::in_ints(ids.iter().copied()),
    )
}

fn length(text: &Option<String>) -> usize {
    text.as_ref().map_or(0, String::len)
}

/// For `serialize_with`: RFC 3339.
pub fn as_time<S: Serializer>(
    us: &(impl Into<Option<i64>> + Copy),
    out: S,
) -> Result<S::Ok, S::Error> {
    (*us).into().map(clock::rfc3339).serialize(out)
}

pub fn milliseconds<S: Serializer>(
    us: &(impl Into<Option<i64>> + Copy),
    out: S,
) -> Result<S::Ok, S::Error> {
    match (*us).into() {
        Some(us) if us % MILLISECOND_US == 0 => out.serialize_i64(us / MILLISECOND_US),
        Some(us) => out.serialize_f64(us as f64 / MILLISECOND_US as f64),
        None => out.serialize_none(),
    }
}

fn sources<S: Serializer>(evidence: &i64, out: S) -> Result<S::Ok, S::Error> {
    Source::all_in(*evidence).serialize(out)
}
