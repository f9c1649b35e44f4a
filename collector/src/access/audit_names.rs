//! Names for the numbers in the audit log's entries.

use std::collections::HashMap;

use crate::identity::tokens;
use crate::log::{self, AuditAction};
use crate::sql;
use crate::store::{Db, Sql};

/// Of these people, who are named in entries from `first_entry` on.
pub(super) async fn of_people(
    db: &mut Db,
    ids: &[i64],
    first_entry: i64,
) -> sqlx::Result<HashMap<i64, String>> {
    let query = sql!("SELECT id, name FROM people WHERE id ?", Sql::in_ints(ids.iter().copied()));
    let mut names: HashMap<i64, String> = db.all(query).await?.into_iter().collect();
    if ids.iter().all(|id| names.contains_key(id)) {
        return Ok(names);
    }

    // Somebody who was merged has no row. The merge's entry has the name, until it is erased.
    let query = "SELECT id FROM records WHERE kind = 'audit' AND event = ? AND id > ?";
    let merged = AuditAction::PeopleMerged.as_str();
    let merges: Vec<i64> = db.column(sql!(query, merged, first_entry)).await?;

    for record in log::contents(db, merges).await?.into_values() {
        let merge = &record.body["details"];
        if let (Some(id), Some(from), Some(into)) =
            (merge["from_id"].as_i64(), merge["from"].as_str(), merge["into"].as_str())
        {
            names.entry(id).or_insert(format!("{from} (later merged into {into})"));
        }
    }
    Ok(names)
}

/// Of those among these tokens that were given no name, and were once known by their role alone.
pub(super) async fn of_unnamed_tokens(
    db: &mut Db,
    ids: Vec<i64>,
) -> sqlx::Result<HashMap<i64, String>> {
    let query = sql!("SELECT id, role, name FROM tokens WHERE id ?", Sql::in_ints(ids));
    let all = db.all::<(i64, String, String)>(query).await?.into_iter();

    let unnamed = all.filter(|(id, role, name)| *name == tokens::numbered(role, *id));
    Ok(unnamed.map(|(id, _, name)| (id, name)).collect())
}
