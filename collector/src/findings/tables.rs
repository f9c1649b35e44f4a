//! The findings' tables. A finding goes with its record, and has no copy of its content.

use crate::sql;
use crate::store::{Change, Db, Insert, Sql, Tables};

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &[],
    impersonal: &["findings", "mcp_servers"],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Expire(expired) => {
            let records = Sql::in_ints(expired.records.clone());
            db.run(sql!("DELETE FROM findings WHERE record_id ?", records)).await?;
        }
        Change::DropSessions(_)
        | Change::Bridge { .. }
        | Change::Erase(_)
        | Change::Merge { .. }
        | Change::Unmerge { .. }
        | Change::Rebuild(_) => {}
    }
    Ok(())
}

/// What was found before is left as it is.
pub(super) fn new_findings() -> Insert {
    Insert::into(
        "findings (time_us, record_id, session_id, subject, once_per, kind, sign, name, severity,
                   hidden, state, rule)",
    )
    .on_conflict("ON CONFLICT DO NOTHING")
}

pub(super) fn new_servers() -> Insert {
    Insert::into("mcp_servers (digest)").on_conflict("ON CONFLICT DO NOTHING")
}
