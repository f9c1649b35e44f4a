//! Makes the stored roster what a file says, all at once or not at all.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::file::LeftOut;
use super::{Entry, Listed, RosterFile};
use crate::fleet::{coverage, tables};
use crate::log::{self, Audit, AuditAction};
use crate::store::{Db, Store};

/// Of each kind of change, so many are named.
const MAX_NAMED: usize = 100;

/// What an import changes.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "RosterChanges")]
pub struct Changes {
    /// How many the roster lists afterwards.
    pub people: usize,
    pub added: Names,
    pub changed: Names,
    pub removed: Names,
    /// The columns that were read, and as what.
    pub columns: Vec<String>,
    /// Rows about a person whom an earlier row has named.
    pub repeated_rows: usize,
    pub left_out_rows: usize,
    /// The first hundred of those.
    pub left_out: Vec<LeftOut>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "RosterNames")]
pub struct Names {
    pub count: usize,
    /// The first hundred.
    pub names: Vec<String>,
}

struct Plan<'a> {
    added: Vec<&'a Entry>,
    changed: Vec<&'a Entry>,
    removed: Vec<Listed>,
}

impl<'a> Plan<'a> {
    async fn of(db: &mut Db, file: &'a RosterFile) -> sqlx::Result<Self> {
        let by_identifier = |listed: Listed| (listed.entry.identifier().to_owned(), listed);
        let mut stored: HashMap<_, _> =
            super::all(db).await?.into_iter().map(by_identifier).collect();

        let (mut added, mut changed) = (Vec::new(), Vec::new());
        for entry in &file.entries {
            match stored.remove(entry.identifier()) {
                None => added.push(entry),
                Some(listed) if listed.entry != *entry => changed.push(entry),
                Some(_) => {}
            }
        }

        let mut removed = Vec::from_iter(stored.into_values());
        removed.sort_by_key(|listed| -listed.id);
        Ok(Self { added, changed, removed })
    }

    fn describe(&self, file: &RosterFile) -> Changes {
        Changes {
            people: file.entries.len(),
            added: Names::of(self.added.iter().copied()),
            changed: Names::of(self.changed.iter().copied()),
            removed: Names::of(self.removed.iter().map(|listed| &listed.entry)),
            columns: file.columns.clone(),
            repeated_rows: file.repeated_rows,
            left_out_rows: file.left_out_rows,
            left_out: file.left_out.clone(),
        }
    }
}

impl Names {
    fn of<'a>(entries: impl ExactSizeIterator<Item = &'a Entry>) -> Self {
        Self { count: entries.len(), names: entries.take(MAX_NAMED).map(Entry::label).collect() }
    }
}

impl Changes {
    pub fn is_nothing(&self) -> bool {
        self.kinds().iter().all(|(_, names)| names.count == 0)
    }

    /// Removals come first, since they are what a wrong file shows by.
    pub fn kinds(&self) -> [(&'static str, &Names); 3] {
        [("Removed", &self.removed), ("Added", &self.added), ("Changed", &self.changed)]
    }
}

pub async fn preview(store: &Store, file: &RosterFile) -> sqlx::Result<Changes> {
    Ok(Plan::of(&mut store.read().await?, file).await?.describe(file))
}

/// Whoever is not in the file leaves the roster.
pub async fn import(store: &Store, file: &RosterFile, actor: &str) -> sqlx::Result<Changes> {
    let mut db = log::begin_change(store).await?;
    let plan = Plan::of(&mut db, file).await?;
    let changes = plan.describe(file);
    if changes.is_nothing() {
        return Ok(changes);
    }

    tables::remove_entries(&mut db, plan.removed.iter().map(|listed| listed.id).collect()).await?;
    // Lists show the newest row first, which keeps the order of the file this way.
    tables::put_entries(&mut db, plan.added.iter().rev().chain(&plan.changed).copied().collect())
        .await?;

    // The log keeps no names, so that a person who leaves the roster leaves no trace of it.
    let details = json!({
        "people": changes.people,
        "added": changes.added.count,
        "changed": changes.changed.count,
        "removed": changes.removed.count,
    });
    Audit { action: AuditAction::RosterImported, actor, details }.append(&mut db).await?;
    db.commit().await?;

    if let Err(error) = coverage::refresh(store).await {
        tracing::warn!(%error, "the roster is stored, and its coverage will follow");
    }
    Ok(changes)
}

/// Returns how many people it had.
pub async fn clear(store: &Store, actor: &str) -> sqlx::Result<usize> {
    Ok(import(store, &RosterFile::default(), actor).await?.removed.count)
}
