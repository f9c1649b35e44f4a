//! The roster, what was last worked out from it, and the gaps that somebody has looked at.

use super::coverage::Standing;
use super::roster::{self, Entry};
use crate::base::clock;
use crate::identity::people;
use crate::store::{Change, Db, ErasedPerson, Insert, Sql, Tables};
use crate::views::device_health::Loss;
use crate::{row, sql};

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &["roster"],
    impersonal: &["acknowledged_gaps", "coverage"],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Erase(person) => erase(db, person).await,
        // The roster goes by aliases and not by ids, and coverage is worked out anew by itself.
        Change::Expire(_)
        | Change::DropSessions(_)
        | Change::Bridge { .. }
        | Change::Merge { .. }
        | Change::Unmerge { .. }
        | Change::Rebuild(_) => Ok(()),
    }
}

/// `ana@example.com` goes with `ana` too, unless it is known to be another person.
async fn erase(db: &mut Db, person: &ErasedPerson) -> sqlx::Result<()> {
    let is_theirs = |name: &str| person.names.0.iter().any(|alias| alias == name);
    let mut ids = Vec::new();
    for listed in roster::all(db).await? {
        let is_named = listed.entry.names().any(is_theirs);
        let is_alike = listed.entry.mailboxes().any(is_theirs);
        if is_named || (is_alike && !is_a_person(db, &listed.entry).await?) {
            ids.push(listed.id);
        }
    }

    remove_entries(db, ids).await?;
    db.run(sql!("DELETE FROM coverage WHERE person_id = ?", person.id)).await.map(drop)
}

async fn is_a_person(db: &mut Db, entry: &Entry) -> sqlx::Result<bool> {
    for name in Vec::from_iter(entry.names()) {
        if people::find(db, name).await?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) async fn put_entries(db: &mut Db, entries: Vec<&Entry>) -> sqlx::Result<()> {
    let mut insert = Insert::into("roster (identifier, name, team, email, accounts, hosts)")
        .on_conflict(
            "ON CONFLICT (identifier) DO UPDATE SET name = excluded.name, team = excluded.team,
               email = excluded.email, accounts = excluded.accounts, hosts = excluded.hosts",
        );
    for entry in entries {
        let Entry { name, team, email, accounts, hosts } = entry;
        let (accounts, hosts) = (accounts.join("\n"), hosts.join("\n"));
        insert.push(row![entry.identifier(), name, team, email.as_deref(), accounts, hosts]);
    }
    insert.run(db).await
}

pub(super) async fn remove_entries(db: &mut Db, ids: Vec<i64>) -> sqlx::Result<()> {
    let ids = Sql::in_ints(ids);
    db.run(sql!("DELETE FROM coverage WHERE roster_id ?", ids.clone())).await?;
    db.run(sql!("DELETE FROM roster WHERE id ?", ids)).await.map(drop)
}

pub(super) async fn put_standings(
    db: &mut Db,
    changed: &[Standing],
    gone: Vec<i64>,
) -> sqlx::Result<()> {
    let mut insert =
        Insert::into("coverage (id, roster_id, person_id, state, machines, noticed_us)")
            .on_conflict(
                "ON CONFLICT (id) DO UPDATE SET person_id = excluded.person_id,
                   state = excluded.state, machines = excluded.machines,
                   noticed_us = CASE WHEN coverage.state = excluded.state
                                     THEN coverage.noticed_us ELSE excluded.noticed_us END",
            );
    let now_us = clock::now_us();
    for Standing { id, roster_id, person_id, state, machines } in changed {
        insert.push(row![*id, *roster_id, *person_id, state.as_str(), machines, now_us]);
    }

    insert.run(db).await?;
    db.run(sql!("DELETE FROM coverage WHERE id ?", Sql::in_ints(gone))).await.map(drop)
}

pub(super) async fn acknowledge_gaps(db: &mut Db, losses: &[Loss]) -> sqlx::Result<()> {
    let mut insert = Insert::into("acknowledged_gaps (device_id, dropped, unparsed, missing)")
        .on_conflict(
            "ON CONFLICT (device_id) DO UPDATE SET dropped = excluded.dropped,
               unparsed = excluded.unparsed, missing = excluded.missing",
        );
    for loss in losses {
        insert.push(row![loss.id, loss.dropped, loss.unparsed, loss.missing]);
    }
    insert.run(db).await
}
