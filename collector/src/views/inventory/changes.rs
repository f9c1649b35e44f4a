//! One change to one item, as the rules are shown it.

use std::collections::HashMap;

use hooktrail_core::words;

use crate::sql;
use crate::store::{Db, Sql};

words! {
    pub enum ChangeKind {
        Added = "added",
        Changed = "changed",
        Removed = "removed",
        /// It was in a project when the device first worked there.
        FirstSeen = "first-seen",
    }
}

#[derive(sqlx::FromRow)]
pub struct ItemChange {
    pub record_id: i64,
    pub change: String,
    pub kind: String,
    pub name: String,
    pub scope: String,
    pub project: Option<String>,
    pub file: String,
    pub detail: String,
    pub digest: String,
    pub earlier_detail: Option<String>,
    pub traits: String,
    pub gained: String,
}

impl ItemChange {
    /// By the record that told of them.
    pub async fn of_records(db: &mut Db, ids: Vec<i64>) -> sqlx::Result<HashMap<i64, Vec<Self>>> {
        let mut by_record: HashMap<i64, Vec<Self>> = HashMap::new();
        if ids.is_empty() {
            return Ok(by_record);
        }

        let query = "SELECT * FROM inventory_changes WHERE record_id ? ORDER BY id";
        for change in db.all::<Self>(sql!(query, Sql::in_ints(ids))).await? {
            by_record.entry(change.record_id).or_default().push(change);
        }
        Ok(by_record)
    }

    /// What may outlive content: a permission rule's pattern may not.
    pub fn lasting_name(&self) -> &str {
        self.name.split('(').next().unwrap_or_default()
    }
}
