//! The table of required hooks, which is an admin's word and derived from nothing.

use super::Requirement;
use crate::base::clock;
use crate::sql;
use crate::store::{Change, Db, Sql, Tables};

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
    db.run(sql!("DELETE FROM required_hooks WHERE ?", same_as(requirement))).await?;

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

/// The condition on the required hook whose place this one takes.
pub(super) fn same_as(Requirement { name, agent, event, .. }: &Requirement) -> Sql {
    sql!("name = ? AND agent = ? AND lower(event) = lower(?)", name, agent, event)
}

/// Tells its name, if it was there.
pub(super) async fn remove(db: &mut Db, id: i64) -> sqlx::Result<Option<String>> {
    Ok(db.column(sql!("DELETE FROM required_hooks WHERE id = ? RETURNING name", id)).await?.pop())
}
