//! Writes entities and their sightings. Whoever calls this has locked the views' cursor.

use std::collections::{BTreeSet, HashMap};

use super::Entity;
use crate::base::ids::SessionId;
use crate::base::text;
use crate::store::{Db, Insert, Sql};
use crate::{row, sql};

/// A call, or under its negative id a record that is part of none.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Item {
    pub id: i64,
    pub time_us: i64,
    pub session_id: SessionId,
}

pub(super) type Sightings<'a> = BTreeSet<(Item, &'a Entity)>;

#[derive(sqlx::FromRow)]
struct Known {
    id: i64,
    #[sqlx(flatten)]
    entity: Entity,
}

/// Removes the sightings of the outdated items, and adds these.
pub(super) async fn replace(
    db: &mut Db,
    outdated: Vec<i64>,
    sightings: &Sightings<'_>,
) -> sqlx::Result<()> {
    let mut lost = BTreeSet::new();
    if !outdated.is_empty() {
        lost = remove_sightings(db, Sql::in_ints(outdated)).await?;
    }

    let entities: BTreeSet<&Entity> = sightings.iter().map(|(_, entity)| *entity).collect();
    let ids = intern(db, Vec::from_iter(entities)).await?;
    let mut insert = Insert::into("sightings (item_id, kind, entity_id, time_us, session_id)")
        .on_conflict("ON CONFLICT DO NOTHING");
    for (item, entity) in sightings {
        insert.push(row![item.id, entity.kind as i64, ids[*entity], item.time_us, item.session_id]);
    }
    insert.run(db).await?;

    remove_unseen(db, lost).await
}

/// `items` is `IN (…)`.
pub async fn remove(db: &mut Db, items: Sql) -> sqlx::Result<()> {
    let lost = remove_sightings(db, items).await?;
    remove_unseen(db, lost).await
}

/// Returns the entities that have lost a sighting.
async fn remove_sightings(db: &mut Db, items: Sql) -> sqlx::Result<BTreeSet<i64>> {
    let delete = sql!("DELETE FROM sightings WHERE item_id ? RETURNING entity_id", items);
    Ok(db.column(delete).await?.into_iter().collect())
}

async fn remove_unseen(db: &mut Db, entity_ids: BTreeSet<i64>) -> sqlx::Result<()> {
    if entity_ids.is_empty() {
        return Ok(());
    }
    let unseen = "DELETE FROM entities WHERE id ?
                  AND NOT EXISTS (SELECT 1 FROM sightings WHERE entity_id = entities.id)";
    db.run(sql!(unseen, Sql::in_ints(entity_ids))).await.map(drop)
}

/// The ids of these entities, which are in order. Those that are new are added.
async fn intern(db: &mut Db, entities: Vec<&Entity>) -> sqlx::Result<HashMap<Entity, i64>> {
    let mut ids = HashMap::new();
    let kinds: Vec<&[&Entity]> = entities.chunk_by(|one, next| one.kind == next.kind).collect();
    for of_kind in kinds {
        let names = Sql::in_texts(of_kind.iter().map(|entity| entity.name.as_str()));
        let query = "SELECT id, kind, name, detail FROM entities WHERE kind = ? AND name ?";
        let known: Vec<Known> = db.all(sql!(query, of_kind[0].kind as i64, names)).await?;
        ids.extend(known.into_iter().map(|known| (known.entity, known.id)));
    }

    let new = Vec::from_iter(entities.into_iter().filter(|entity| !ids.contains_key(*entity)));
    if new.is_empty() {
        return Ok(ids);
    }

    let last_id: i64 = db.value(sql!("SELECT COALESCE(MAX(id), 0) FROM entities")).await?;
    let mut insert = Insert::into("entities (id, kind, name, detail, folded)");
    for (id, entity) in (last_id + 1..).zip(new) {
        let folded = text::folded_column(&[Some(&entity.name)]);
        insert.push(row![id, entity.kind as i64, &entity.name, &entity.detail, folded]);
        ids.insert(entity.clone(), id);
    }
    insert.run(db).await?;
    Ok(ids)
}

/// For when every record has been analysed again.
pub async fn end_backlog(db: &mut Db) -> sqlx::Result<()> {
    db.run(sql!("UPDATE analysis_progress SET backlog_end = 0")).await.map(drop)
}

/// Notes a step of the views. If an older release has made steps since the last one, as in a
/// rolling upgrade, its records join the backlog.
pub async fn follow(db: &mut Db, from: i64, to: i64) -> sqlx::Result<()> {
    let update = "UPDATE analysis_progress SET followed_to = ?,
                    backlog_end = CASE WHEN followed_to < ? THEN ? ELSE backlog_end END";
    db.run(sql!(update, to, from, from)).await.map(drop)
}

/// Tells whether the backlog still ended at `from`.
pub(super) async fn shorten_backlog(db: &mut Db, from: i64, to: i64) -> sqlx::Result<bool> {
    let update = "UPDATE analysis_progress SET backlog_end = ? WHERE backlog_end = ?";
    Ok(db.run(sql!(update, to, from)).await? == 1)
}
