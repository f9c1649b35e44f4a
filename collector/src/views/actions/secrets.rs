//! The secrets that were seen with a record, for whatever tells of that record.

use std::collections::HashMap;

use super::{Entity, EntityKind};
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::SUBJECT_OF_RECORD;

#[derive(sqlx::FromRow)]
struct Row {
    record_id: i64,
    #[sqlx(flatten)]
    secret: Entity,
}

/// Those of each record, or of the call that it is part of. `templates/parts/secrets.html` shows
/// their fingerprints.
pub async fn secrets_of(
    db: &mut Db,
    record_ids: &[i64],
) -> sqlx::Result<HashMap<i64, Vec<Entity>>> {
    let query = sql!(
        "SELECT r.id AS record_id, e.kind, e.name, e.detail
         FROM records r CROSS JOIN sightings x CROSS JOIN entities e
         WHERE r.id ? AND x.kind = ? AND e.id = x.entity_id AND x.item_id IN (-r.id,
           (SELECT c.id FROM tool_calls c WHERE c.session_id = r.session_id AND c.subject = ?))
         ORDER BY e.name",
        Sql::in_ints(record_ids.iter().copied()),
        EntityKind::Secret as i64,
        sql!(SUBJECT_OF_RECORD),
    );

    let mut secrets: HashMap<i64, Vec<Entity>> = HashMap::new();
    for Row { record_id, secret } in db.all(query).await? {
        secrets.entry(record_id).or_default().push(secret);
    }
    Ok(secrets)
}
