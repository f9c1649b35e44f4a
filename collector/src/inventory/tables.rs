//! The table of required hooks, which is an admin's word and derived from nothing.

use super::Requirement;
use crate::base::clock;
use crate::sql;
use crate::store::{Change, Db, Tables};

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &[],
    impersonal: &["required_hooks"],
    apply: |_, change| Box::pin(apply(change)),
};

async fn apply(change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Expire(_)
        | Change::DropSessions(_)
        | Change::Bridge { .. }
        | Change::Erase(_)
        | Change::Merge { .. }
        | Change::Unmerge { .. }
        | Change::Rebuild(_) => Ok(()),
    }
}

pub(super) async fn set(db: &mut Db, requirement: &Requirement) -> sqlx::Result<i64> {
    let Requirement { name, agent, event, matcher, digests } = requirement;
    let same =
        "DELETE FROM required_hooks WHERE name = ? AND agent = ? AND lower(event) = lower(?)";
    db.run(sql!(same, name, agent, event)).await?;

    db.value(sql!(
        "INSERT INTO required_hooks (name, agent, event, matcher, digests, created_us)
         VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
        name,
        agent,
        event,
        matcher,
        digests.join(" "),
        clock::now_us(),
    ))
    .await
}

/// Tells its name, if it was there.
pub(super) async fn remove(db: &mut Db, id: i64) -> sqlx::Result<Option<String>> {
    Ok(db.column(sql!("DELETE FROM required_hooks WHERE id = ? RETURNING name", id)).await?.pop())
}
