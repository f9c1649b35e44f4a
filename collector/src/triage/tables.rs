//! The table of mutes.

use super::{Queue, Severity};
use crate::base::clock;
use crate::base::ids::PersonId;
use crate::sql;
use crate::store::{Change, Db, Tables};

/// The person of a mute for everyone. The column is part of the key, so it cannot be null.
pub(super) const EVERYONE: PersonId = PersonId(0);

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &[],
    impersonal: &["mutes"],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Erase(person) => remove_mutes(db, person.id).await?,
        Change::Merge { from_id, into_id, .. } => {
            // Where both have a mute, that of `into_id` stays.
            let copy = "INSERT INTO mutes (person_id, list, name, severity, since_us, until_us)
                        SELECT ?, list, name, severity, since_us, until_us FROM mutes
                        WHERE person_id = ? ON CONFLICT DO NOTHING";
            db.run(sql!(copy, into_id, from_id)).await?;
            remove_mutes(db, from_id).await?;
        }
        Change::Expire(_)
        | Change::DropSessions(_)
        | Change::Bridge { .. }
        | Change::Unmerge { .. }
        | Change::Rebuild(_) => {}
    }
    Ok(())
}

pub(super) async fn set_mute(
    db: &mut Db,
    list: Queue,
    name: &str,
    person_id: Option<PersonId>,
    severity: Option<Severity>,
    until_us: i64,
) -> sqlx::Result<()> {
    let upsert = sql!(
        "INSERT INTO mutes (list, name, person_id, severity, since_us, until_us)
         VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (list, name, person_id) DO UPDATE SET
           severity = excluded.severity, since_us = excluded.since_us, until_us = excluded.until_us",
        list.as_str(),
        name,
        person_id.unwrap_or(EVERYONE),
        severity.map(Severity::as_str),
        clock::now_us(),
        until_us,
    );
    db.run(upsert).await.map(drop)
}

async fn remove_mutes(db: &mut Db, person_id: PersonId) -> sqlx::Result<()> {
    db.run(sql!("DELETE FROM mutes WHERE person_id = ?", person_id)).await.map(drop)
}

pub async fn remove_ended_mutes(db: &mut Db, now_us: i64) -> sqlx::Result<()> {
    db.run(sql!("DELETE FROM mutes WHERE until_us < ?", now_us)).await.map(drop)
}
