//! One view or download in the audit log: a single entry, and every session that it went on to show.

use serde_json::Value;
use tokio::sync::Mutex;

use super::sessions::SessionSet;
use super::{MAX_QUERY_BYTES, query, tables};
use crate::base::text;
use crate::identity::AccessKey;
use crate::log::{self, Appended, Audit, AuditAction};
use crate::query::filter::Fields;
use crate::query::shown::Sessions;
use crate::store::Store;

/// The detail of an entry that lists sessions.
pub const SESSION_KEYS: &str = "session_keys";
/// A longer list is left to `upkeep`, which logs it in parts.
const MAX_LIST_BYTES: usize = 8 << 10;

/// Who is reading what.
pub struct Reading {
    pub action: AuditAction,
    pub actor: String,
    pub details: Value,
    /// As they were given. They are masked before they are logged.
    pub parameters: Vec<(String, String)>,
    /// Those that the filter among the parameters can have.
    pub fields: Fields,
}

pub struct Trail {
    store: Store,
    state: Mutex<State>,
}

struct State {
    entry: Entry,
    noted: SessionSet,
    /// Shown, and not yet stored. After a failure they go with the next ones.
    pending: SessionSet,
}

enum Entry {
    Unwritten(Box<Reading>),
    Written { record_id: i64 },
}

impl Trail {
    pub fn new(store: &Store, reading: Reading) -> Self {
        let entry = Entry::Unwritten(Box::new(reading));
        let state = State { entry, noted: SessionSet::default(), pending: SessionSet::default() };
        Self { store: store.clone(), state: Mutex::new(state) }
    }

    /// Call it before the reader gets these sessions. The first call writes the entry.
    pub async fn note(&self, sessions: Sessions) -> sqlx::Result<()> {
        let mut state = self.state.lock().await;
        let State { entry, noted, pending } = &mut *state;
        pending.extend(sessions.into_iter().filter(|id| !noted.contains(*id)));

        match entry {
            Entry::Unwritten(reading) => {
                *entry = Entry::Written { record_id: self.write(reading, pending).await? };
            }
            Entry::Written { .. } if pending.count() == 0 => {}
            Entry::Written { record_id } => {
                let mut db = log::begin_change(&self.store).await?;
                tables::add_views(&mut db, *record_id, pending, false).await?;
                db.commit().await?;
            }
        }
        noted.extend(std::mem::take(pending).ids());
        Ok(())
    }

    async fn write(&self, reading: &Reading, sessions: &SessionSet) -> sqlx::Result<i64> {
        let mut details = reading.details.clone();
        details["query"] = self.masked_query(reading).await?.into();

        let list = sessions.to_string();
        let is_chained = list.len() <= MAX_LIST_BYTES;
        // Even an empty list is written. Without one, the sessions would be guessed from the address.
        details[SESSION_KEYS] = if is_chained { list } else { String::new() }.into();

        let batch = Audit { action: reading.action, actor: &reading.actor, details }.into_batch();
        let mut db = self.store.write().await?;
        let appended = log::append(&mut db, vec![batch]).await?.pop();
        let Some(Appended::Stored { first_record }) = appended else {
            return Err(sqlx::Error::RowNotFound);
        };
        tables::add_views(&mut db, first_record, sessions, is_chained).await?;
        db.commit().await?;
        Ok(first_record)
    }

    async fn masked_query(&self, reading: &Reading) -> sqlx::Result<String> {
        if reading.parameters.is_empty() {
            return Ok(String::new());
        }
        let key = AccessKey::load_or_create(&self.store).await?;
        let query = query::describe(&self.store, &key, reading.fields, &reading.parameters).await;
        Ok(text::shorten(&query, MAX_QUERY_BYTES))
    }
}
