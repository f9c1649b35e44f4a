//! Makes two people one, and two again.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::owners::{Basis, Machine, Owner};
use super::{MERGED, UNMERGED, people};
use crate::base::{Error, text};
use crate::log::Audit;
use crate::sql;
use crate::store::{Db, Sql};

/// What the merged person had. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Moved {
    pub aliases: Vec<String>,
    pub devices: Vec<i64>,
    pub tokens: Vec<i64>,
    /// Those that have no device.
    pub sessions: Vec<i64>,
    pub addresses: Addresses,
}

/// Each alert channel, with the person's address on it.
pub type Addresses = Vec<(String, String)>;

/// A merge that can be undone.
#[derive(sqlx::FromRow)]
pub struct Merge {
    pub name: String,
    pub into_name: String,
}

/// What an undone merge leaves for the alerts to put back.
pub struct Parted {
    pub from_id: i64,
    pub into_id: i64,
    pub addresses: Addresses,
}

/// The latest first.
pub async fn latest(db: &mut Db, limit: i64) -> sqlx::Result<Vec<Merge>> {
    db.all(sql!(
        "SELECT m.name, p.name AS into_name FROM merges m
         JOIN aliases a ON a.alias = m.alias JOIN people p ON p.id = a.person_id
         ORDER BY m.id DESC LIMIT ?",
        limit
    ))
    .await
}

/// Gives `into_id` the aliases, machines, sessions and accounts of `from_id`. A machine that only
/// claims one of the aliases stays nobody's.
pub async fn merge(
    db: &mut Db,
    from_id: i64,
    into_id: i64,
    addresses: Addresses,
    actor: &str,
) -> sqlx::Result<()> {
    let (from, into) = (people::name(db, from_id).await?, people::name(db, into_id).await?);
    let details = json!({"from": from, "into": into, "from_id": from_id, "into_id": into_id});
    Audit { action: MERGED, actor, details }.append(db).await?;

    let mut moved =
        Moved { aliases: people::aliases(db, from_id).await?, addresses, ..Moved::default() };
    for machine in Machine::select(db, sql!("person_id = ?", from_id)).await? {
        machine.give(db, Owner { person_id: into_id, basis: machine.basis }, actor).await?;
        moved.devices.push(machine.id);
    }
    for (table, ids) in [("tokens", &mut moved.tokens), ("sessions", &mut moved.sessions)] {
        let update = "UPDATE ? SET person_id = ? WHERE person_id = ? RETURNING id";
        let rows: Vec<(i64,)> = db.all(sql!(update, sql!(table), into_id, from_id)).await?;
        ids.extend(rows.into_iter().map(|(id,)| id));
    }

    db.run(sql!("UPDATE aliases SET person_id = ? WHERE person_id = ?", into_id, from_id)).await?;
    db.run(sql!("DELETE FROM claim_codes WHERE person_id = ?", from_id)).await?;
    db.run(sql!("DELETE FROM people WHERE id = ?", from_id)).await?;
    remember(db, &from, &moved).await
}

pub(super) async fn remember(db: &mut Db, name: &str, moved: &Moved) -> sqlx::Result<()> {
    let insert = "INSERT INTO merges (name, alias, moved) VALUES (?, ?, ?)";
    db.run(sql!(insert, name, text::fold(name), json!(moved).to_string())).await.map(drop)
}

/// Makes `name` a person of their own again, with what they brought and has not moved on since.
pub async fn undo(db: &mut Db, name: &str, actor: &str) -> Result<Parted, Error> {
    let name = text::name(name.trim());
    let alias = text::fold(&name);
    let into_id = people::find(db, &name).await?;
    let into_id = into_id.ok_or_else(|| Error::Refused(format!("nobody is called {name}")))?;
    let into = people::name(db, into_id).await?;
    if text::fold(&into) == alias {
        return Err(Error::Refused(format!("{name} was not merged into anybody")));
    }

    let delete = sql!("DELETE FROM merges WHERE alias = ? RETURNING name, moved", &alias);
    let (name, moved) = match db.optional::<(String, String)>(delete).await? {
        Some((name, moved)) => (name, serde_json::from_str(&moved).unwrap_or_default()),
        // The alias was only added.
        None => (name, Moved::default()),
    };
    let Moved { mut aliases, devices, tokens, sessions, addresses } = moved;
    aliases.push(alias);

    let from_id = people::insert(db, &name).await?;
    let details = json!({"from": name, "into": into, "from_id": from_id, "into_id": into_id});
    Audit { action: UNMERGED, actor, details }.append(db).await?;

    // A managed machine that came later was given to the person by one of these names.
    let theirs = sql!(
        "person_id = ? AND (id ? OR (basis = ? AND filed_as ?))",
        into_id,
        Sql::in_ints(devices),
        Basis::Managed.as_str(),
        Sql::in_texts(&aliases),
    );
    for machine in Machine::select(db, theirs).await? {
        machine.give(db, Owner { person_id: from_id, basis: machine.basis }, actor).await?;
    }
    for (table, rows) in [
        ("aliases", sql!("alias ?", Sql::in_texts(aliases))),
        ("tokens", sql!("id ?", Sql::in_ints(tokens))),
        ("sessions", sql!("device_id IS NULL AND id ?", Sql::in_ints(sessions))),
    ] {
        let update = "UPDATE ? SET person_id = ? WHERE person_id = ? AND ?";
        db.run(sql!(update, sql!(table), from_id, into_id, rows)).await?;
    }

    // Either of the two may have made the code.
    db.run(sql!("DELETE FROM claim_codes WHERE person_id = ?", into_id)).await?;
    Ok(Parted { from_id, into_id, addresses })
}
