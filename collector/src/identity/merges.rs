//! Makes two people one, and two again.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::owners::{Basis, Machine, Owner};
use super::people;
use crate::base::ids::{DeviceId, PersonId, SessionId, TokenId};
use crate::base::{Error, text};
use crate::log::{self, Audit, AuditAction};
use crate::sql;
use crate::store::{Change, Db, MergeNotes, Schema, Sql, Store};

/// What the merged person had. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Moved {
    pub aliases: Vec<String>,
    pub devices: Vec<DeviceId>,
    pub tokens: Vec<TokenId>,
    /// Those that have no device.
    pub sessions: Vec<SessionId>,
    #[serde(flatten)]
    pub notes: MergeNotes,
}

/// A merge that can be undone.
#[derive(sqlx::FromRow)]
pub struct Merge {
    pub name: String,
    pub into_name: String,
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

/// An alias that nobody has yet is only added.
pub async fn merge(
    store: &Store,
    schema: Schema,
    from: &str,
    into: &str,
    actor: &str,
) -> Result<(), Error> {
    let (from, into) = (text::name(from.trim()), text::name(into.trim()));
    if from.is_empty() {
        return Err(Error::Refused("the alias to merge is empty".to_owned()));
    }

    let mut db = log::begin_change(store).await?;
    let into_id = people::find(&mut db, &into).await?;
    let into_id = into_id.ok_or_else(|| Error::Refused(format!("nobody is called {into}")))?;
    join(&mut db, schema, &from, (into_id, &into), actor).await?;
    Ok(db.commit().await?)
}

/// As [`merge`], under the chain's lock.
pub async fn join(
    db: &mut Db,
    schema: Schema,
    from: &str,
    (into_id, into): (PersonId, &str),
    actor: &str,
) -> sqlx::Result<()> {
    match people::find(db, from).await? {
        None => people::add_alias(db, from, (into_id, into), actor).await,
        Some(from_id) if from_id == into_id => Ok(()),
        Some(from_id) => absorb(db, schema, from_id, into_id, actor).await,
    }
}

/// Gives `into_id` the aliases, machines, sessions and accounts of `from_id`. A machine that only
/// claims one of the aliases stays nobody's.
async fn absorb(
    db: &mut Db,
    schema: Schema,
    from_id: PersonId,
    into_id: PersonId,
    actor: &str,
) -> sqlx::Result<()> {
    let (from, into) = (people::name(db, from_id).await?, people::name(db, into_id).await?);
    let details = json!({"from": from, "into": into, "from_id": from_id, "into_id": into_id});
    Audit { action: AuditAction::PeopleMerged, actor, details }.append(db).await?;

    let mut moved = Moved { aliases: people::aliases(db, from_id).await?, ..Moved::default() };
    schema.apply(db, Change::Merge { from_id, into_id, notes: &moved.notes }).await?;

    for machine in Machine::select(db, sql!("person_id = ?", from_id)).await? {
        machine.give(db, Owner { person_id: into_id, basis: machine.basis }, actor).await?;
        moved.devices.push(machine.id);
    }
    let tokens = "UPDATE tokens SET person_id = ? WHERE person_id = ? RETURNING id";
    moved.tokens = db.column(sql!(tokens, into_id, from_id)).await?;
    moved.sessions =
        log::tables::give_sessions(db, into_id, sql!("person_id = ?", from_id)).await?;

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
pub async fn unmerge(store: &Store, schema: Schema, name: &str, actor: &str) -> Result<(), Error> {
    let mut db = log::begin_change(store).await?;
    undo(&mut db, schema, name, actor).await?;
    Ok(db.commit().await?)
}

async fn undo(db: &mut Db, schema: Schema, name: &str, actor: &str) -> Result<(), Error> {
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
    let Moved { mut aliases, devices, tokens, sessions, notes } = moved;
    aliases.push(alias);

    let from_id = people::insert(db, &name).await?;
    let details = json!({"from": name, "into": into, "from_id": from_id, "into_id": into_id});
    Audit { action: AuditAction::PeopleUnmerged, actor, details }.append(db).await?;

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

    let update = "UPDATE aliases SET person_id = ? WHERE person_id = ? AND alias ?";
    db.run(sql!(update, from_id, into_id, Sql::in_texts(aliases))).await?;
    let update = "UPDATE tokens SET person_id = ? WHERE person_id = ? AND id ?";
    db.run(sql!(update, from_id, into_id, Sql::in_ints(tokens))).await?;
    let theirs =
        sql!("person_id = ? AND device_id IS NULL AND id ?", into_id, Sql::in_ints(sessions));
    log::tables::give_sessions(db, from_id, theirs).await?;

    // Either of the two may have made the code.
    db.run(sql!("DELETE FROM claim_codes WHERE person_id = ?", into_id)).await?;
    Ok(schema.apply(db, Change::Unmerge { from_id, into_id, notes: &notes }).await?)
}
