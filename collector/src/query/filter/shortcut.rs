//! Finds the rows of a rare entity by its index.
//!
//! A filter's condition looks at one row after another, which fills a page quickly only if many
//! rows match. No planner knows how common an entity is, so that is looked up first.

use std::collections::BTreeSet;

use super::compile::actions::sightings;
use super::syntax::{Node, Term};
use super::{Field, Filter, Target, entities};
use crate::base::ids::SessionId;
use crate::sql;
use crate::store::{Db, Engine, Sql};
use crate::views::actions::{self, EntityKind};

const MAX_SIGHTINGS: usize = 10_000;
const MAX_ENTITY_IDS: usize = 200;
/// For the targets that must look at every row of each session.
const MAX_SESSIONS: usize = 300;

#[derive(sqlx::FromRow)]
struct Sighting {
    item_id: i64,
    session_id: SessionId,
}

impl Filter {
    /// Postgres knows how common an entity is only by its id. Given a name, it takes `git` for as
    /// rare as any other, and sorts all of its calls to fill one page.
    pub async fn with_entity_ids(&self, db: &mut Db) -> sqlx::Result<Self> {
        let mut filter = self.clone();
        if db.engine() != Engine::Postgres {
            return Ok(filter);
        }

        for clause in &mut filter.clauses {
            let Node::Term(term) = clause else { continue };
            let Some((kinds, named)) = entities_of(term) else { continue };
            let query = sql!(
                "SELECT e.id FROM entities e WHERE ? AND ? LIMIT ?",
                EntityKind::among("e.kind", kinds),
                named,
                MAX_ENTITY_IDS as i64 + 1,
            );
            term.entity_ids =
                Some(db.column(query).await?).filter(|ids| ids.len() <= MAX_ENTITY_IDS);
        }
        Ok(filter)
    }

    /// A condition that every match meets anyway, and that an index can answer.
    pub async fn shortcut(&self, db: &mut Db, target: Target) -> sqlx::Result<Option<Sql>> {
        if matches!(target, Target::Declared(_)) {
            return Ok(None);
        }

        for clause in &self.clauses {
            let Some(found) = few_sightings(db, clause).await? else { continue };
            if target == Target::Calls {
                return Ok(Some(sql!(
                    "c.id ?",
                    Sql::in_ints(found.iter().map(|seen| seen.item_id))
                )));
            }

            let sessions = BTreeSet::from_iter(found.iter().map(|seen| seen.session_id));
            if target == Target::Sessions || sessions.len() <= MAX_SESSIONS {
                return Ok(Some(sql!("? ?", target.session_column(), Sql::in_ints(sessions))));
            }
        }
        Ok(None)
    }
}

/// Missing if the clause asks for anything but entities, or for common ones.
async fn few_sightings(db: &mut Db, clause: &Node) -> sqlx::Result<Option<Vec<Sighting>>> {
    let choices = match clause {
        Node::Any(nodes) => nodes.as_slice(),
        _ => std::slice::from_ref(clause),
    };
    let queries: Option<Vec<Sql>> = choices.iter().map(sightings_of).collect();
    let Some(queries) = queries else { return Ok(None) };

    // The paths of calls that are yet to be analysed are only in their own rows.
    let asks_for_file = clause.terms().iter().any(|term| term.field == Some(Field::File));
    if asks_for_file && actions::has_backlog(db).await? {
        return Ok(None);
    }

    let query = sql!("? LIMIT ?", Sql::join(queries, " UNION ALL "), MAX_SIGHTINGS as i64 + 1);
    let found: Vec<Sighting> = db.all(query).await?;
    Ok((found.len() <= MAX_SIGHTINGS).then_some(found))
}

fn sightings_of(node: &Node) -> Option<Sql> {
    let Node::Term(term) = node else { return None };
    let (kinds, named) = entities_of(term)?;
    Some(sql!("SELECT x.item_id, x.session_id ?", sightings(kinds, named)))
}

/// The kinds of entity that a term asks for, and its condition on `entities e`.
fn entities_of(term: &Term) -> Option<(&'static [EntityKind], Sql)> {
    let field = term.field.filter(|field| field.names_entities())?;
    let named = match &term.entity_ids {
        Some(ids) => sql!("e.id ?", Sql::in_ints(ids.iter().copied())),
        None => entities::condition(field, &term.written).ok()?,
    };
    Some((field.entity_kinds(), named))
}
