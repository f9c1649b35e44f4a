//! Reads records' content and analyses it. This needs no lock.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hooktrail_core::dialects::Phase;

use super::reading::{self, Stored};
use super::{Entity, EntityKind};
use crate::log::{Kind, content, cursor};
use crate::sql;
use crate::store::{Db, Sql, Store};
use crate::worker::LogRange;

/// A few at a time, because a record may be a megabyte and its entities are a small part of it.
const CONTENTS_AT_ONCE: usize = 256;

/// The entities of each record that has been analysed.
#[derive(Default)]
pub struct Analysed(HashMap<i64, Vec<Entity>>);

#[derive(sqlx::FromRow)]
struct Row {
    id: i64,
    kind: String,
    event: Option<String>,
    tool: Option<String>,
    body: Vec<u8>,
}

impl Analysed {
    /// Leaves out the records that the views have set aside.
    pub async fn of_range(store: &Store, range: LogRange) -> sqlx::Result<Self> {
        let mut db = store.read().await?;
        let ids = sql!(
            "SELECT r.id FROM records r WHERE ? AND r.session_id IS NOT NULL
               AND r.id NOT IN (SELECT record_id FROM set_aside WHERE follower = ?)",
            range.holds("r.id"),
            cursor::VIEWS.0,
        );
        let ids = db.column(ids).await?;

        let mut analysed = Self::default();
        analysed.complete(&mut db, ids).await?;
        Ok(analysed)
    }

    /// Analyses those of these records that have not been yet.
    pub async fn complete(&mut self, db: &mut Db, mut ids: Vec<i64>) -> sqlx::Result<()> {
        ids.retain(|id| !self.0.contains_key(id));

        for ids in ids.chunks(CONTENTS_AT_ONCE) {
            let query = sql!(
                "SELECT r.id, r.kind, r.event, r.tool, c.body
                 FROM records r JOIN contents c ON c.record_id = r.id WHERE r.id ?",
                Sql::in_ints(ids.iter().copied()),
            );
            for row in db.all::<Row>(query).await? {
                self.0.insert(row.id, row.entities());
                // Only here can a step that takes too long be stopped.
                tokio::task::coop::consume_budget().await;
            }
        }
        Ok(())
    }

    pub(super) fn of(&self, record_id: i64) -> &[Entity] {
        self.0.get(&record_id).map_or(&[], Vec::as_slice)
    }
}

impl Row {
    /// A fault in the analysis costs a call its actions, but not its row.
    fn entities(&self) -> Vec<Entity> {
        let read = catch_unwind(AssertUnwindSafe(|| self.read()));
        read.unwrap_or_else(|_| Some(vec![Entity::new(EntityKind::Gap, reading::FAILED)]))
            .unwrap_or_default()
    }

    fn read(&self) -> Option<Vec<Entity>> {
        let json = String::from_utf8(content::unpack(&self.body).ok()?.json).ok()?;
        Some(reading::entities(&Stored {
            kind: self.kind.parse().unwrap_or(Kind::Other),
            phase: self.event.as_deref().map_or(Phase::Other, Phase::of),
            tool: self.tool.as_deref(),
            record: &serde_json::from_str(&json).ok()?,
            json: &json,
        }))
    }
}
