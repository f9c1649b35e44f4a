//! Each table is written by one module, which says here what becomes of it when something happens
//! to all tables. So whoever expires, erases, merges or rebuilds writes no other module's table.

use std::sync::{Mutex, PoisonError};

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Db, Sql};
use crate::base::ids::{PersonId, SessionId};
use crate::base::text::Names;
use crate::sql;

/// One module's tables, as its `tables.rs` declares them.
pub struct Tables {
    /// Always `module_path!()`.
    pub owner: &'static str,
    /// Those that can hold a person's name, or text that their agent sent.
    pub personal: &'static [&'static str],
    /// Those that hold only ids, codes, digests and times.
    pub impersonal: &'static [&'static str],
    /// It matches every change by name, so that a new kind of change cannot be overlooked.
    pub apply: for<'a> fn(&'a mut Db, Change<'a>) -> BoxFuture<'a, sqlx::Result<()>>,
}

/// The tables of all modules, the highest layer first. So a module still finds the rows that its
/// own refer to.
#[derive(Clone, Copy)]
pub struct Schema(pub &'static [Tables]);

#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// These have just left the log, by a rule, the cap on size or an erasure.
    Expire(&'a Expired),
    /// No record is left of these sessions.
    DropSessions(&'a [SessionId]),
    /// The batches in this range are about to give way to a bridge.
    Bridge { first_record: i64, last_record: i64 },
    /// Their content has expired already. Now their name goes.
    Erase(&'a ErasedPerson),
    /// Two people become one.
    Merge { from_id: PersonId, into_id: PersonId, notes: &'a MergeNotes },
    /// They become two again. `from_id` is a new person.
    Unmerge { from_id: PersonId, into_id: PersonId, notes: &'a MergeNotes },
    /// The views are about to take in the records of these sessions again, in this transaction.
    Rebuild(SessionRange),
}

/// The sessions whose ids are above `after`, up to and with `last`.
#[derive(Clone, Copy)]
pub struct SessionRange {
    pub after: i64,
    pub last: i64,
}

#[derive(Debug, Default)]
pub struct Expired {
    /// Records whose content has gone, those in `records` among them.
    pub contents: Vec<i64>,
    /// Records that have gone altogether.
    pub records: Vec<i64>,
    /// The session and subject of each call or firing that one of `contents` names.
    pub subjects: Vec<(SessionId, i64)>,
    /// The sessions of `records`.
    pub sessions: Vec<SessionId>,
}

pub struct ErasedPerson {
    pub id: PersonId,
    pub names: Names,
    /// Aliases that a hold is on. They are other people's, and must stay known.
    pub held_aliases: Vec<String>,
}

/// What modules note at a merge, in order to undo it. It is stored with the merge.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MergeNotes(Mutex<Map<String, Value>>);

impl SessionRange {
    /// A condition on the column `session_id`.
    pub fn holds_row(self) -> Sql {
        sql!("session_id > ? AND session_id <= ?", self.after, self.last)
    }
}

impl Schema {
    pub async fn apply(self, db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
        for tables in self.0 {
            (tables.apply)(db, change).await?;
        }
        Ok(())
    }
}

impl MergeNotes {
    pub fn set(&self, name: &str, note: impl Serialize) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned(), json!(note));
    }

    pub fn get<T: DeserializeOwned + Default>(&self, name: &str) -> T {
        let notes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        notes.get(name).and_then(|note| T::deserialize(note).ok()).unwrap_or_default()
    }
}
