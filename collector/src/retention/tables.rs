//! The holds, and how far the sweeps have come.

use super::holds::Hold;
use crate::base::{clock, random};
use crate::identity::ERASED_ACCOUNT;
use crate::store::{Change, Db, Insert, Sql, Tables};
use crate::{row, sql};

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &["holds"],
    impersonal: &["retention_sweeps"],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Erase(person) => {
            let mut names: Vec<String> = db.column(sql!("SELECT placed_by FROM holds")).await?;
            names.retain(|name| person.names.occur_in(name));
            let blank = "UPDATE holds SET placed_by = ? WHERE placed_by ?";
            db.run(sql!(blank, ERASED_ACCOUNT, Sql::in_texts(names))).await?;
        }
        Change::Expire(_)
        | Change::DropSessions(_)
        | Change::Bridge { .. }
        | Change::Merge { .. }
        | Change::Unmerge { .. }
        | Change::Rebuild(_) => {}
    }
    Ok(())
}

pub(super) async fn add_hold(
    db: &mut Db,
    id: i64,
    target: &str,
    reason: &str,
    actor: &str,
) -> sqlx::Result<Hold> {
    let insert = "INSERT INTO holds (id, target, reason, placed_by, placed_us, salt)
                  VALUES (?, ?, ?, ?, ?, ?) RETURNING *";
    let salt = hex::encode(random::bytes::<16>());
    db.one(sql!(insert, id, target, reason, actor, clock::now_us(), salt)).await
}

pub(super) async fn remove_hold(db: &mut Db, id: i64) -> sqlx::Result<Option<Hold>> {
    db.optional(sql!("DELETE FROM holds WHERE id = ? RETURNING *", id)).await
}

/// `positions` has each lifetime, with the last record looked at for it.
pub(super) async fn save_sweeps(
    db: &mut Db,
    basis: &str,
    positions: Vec<(i64, i64)>,
) -> sqlx::Result<()> {
    db.run(sql!("DELETE FROM retention_sweeps")).await?;
    let mut insert = Insert::into("retention_sweeps (lifetime_us, basis, position)");
    for (lifetime_us, position) in positions {
        insert.push(row![lifetime_us, basis, position]);
    }
    insert.run(db).await
}
