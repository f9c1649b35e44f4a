//! A device's report of one source: made fit to keep, and taken in if it is the latest.

use std::collections::BTreeMap;

use hooktrail_core::wire::{
    Inventory, InventoryItem, ItemScope, MAX_ITEMS, Occasion, Record, SourceState,
};
use serde_json::Value;

use super::{hook_versions, items};
use crate::base::ids::DeviceId;
use crate::base::text;
use crate::log::Entry;
use crate::sql;
use crate::store::Db;

/// A report that would take a device past one of these counts as partly read.
const MAX_ITEMS_OF_DEVICE: usize = 50_000;
const MAX_HOOKS_OF_DEVICE: usize = 2_000;
/// Reports of further sources stay in the log only.
const MAX_SOURCES_OF_DEVICE: i64 = 5_000;
const MAX_TEXT_BYTES: usize = 700;
const DIGEST_DIGITS: usize = 64;

pub(super) struct Report {
    pub record_id: i64,
    pub time_us: i64,
    /// When the source became what it is.
    pub since_us: i64,
    pub device_id: DeviceId,
    pub agent: String,
    source: String,
    pub file: String,
    pub scope: ItemScope,
    pub project: Option<String>,
    pub state: SourceState,
    pub occasion: Occasion,
    /// By their keys.
    pub items: BTreeMap<String, InventoryItem>,
}

#[derive(sqlx::FromRow)]
struct KnownSource {
    record_id: i64,
    reported_us: i64,
}

#[derive(sqlx::FromRow)]
struct Elsewhere {
    items: i64,
    hooks: i64,
}

impl Report {
    /// An item that cannot be read leaves the report partial, so that it does not count as removed.
    pub fn read(entry: &Entry, record: Record) -> Option<Self> {
        let body: Inventory<Value> = serde_json::from_value(record.body).ok()?;
        let listed = body.items.len();
        let items = body.items.into_iter().take(MAX_ITEMS).filter_map(tidy_item);
        let items = BTreeMap::from_iter(items.map(|item| (item.key.clone(), item)));

        Some(Self {
            record_id: entry.id,
            time_us: entry.time_us,
            since_us: entry.time_us - body.age_us.clamp(0, entry.time_us),
            device_id: entry.device_id?,
            agent: text::name(&record.agent),
            source: text::name(&body.source),
            file: text::shorten(&body.file, MAX_TEXT_BYTES),
            scope: body.scope,
            project: body.project.as_deref().map(text::name),
            state: if items.len() < listed { SourceState::Partial } else { body.state },
            occasion: body.occasion,
            items,
        })
    }

    pub async fn apply(mut self, db: &mut Db) -> sqlx::Result<()> {
        let known = "SELECT record_id, reported_us FROM inventory_sources WHERE device_id = ? AND source = ?";
        let known: Option<KnownSource> =
            db.optional(sql!(known, self.device_id, &self.source)).await?;
        let is_wanted = match &known {
            // A batch that was held back can arrive after a later one.
            Some(known) => known.record_id < self.record_id && known.reported_us <= self.time_us,
            None => {
                let count = "SELECT COUNT(*) FROM inventory_sources WHERE device_id = ?";
                db.value::<i64>(sql!(count, self.device_id)).await? < MAX_SOURCES_OF_DEVICE
            }
        };
        if !is_wanted {
            return Ok(());
        }

        self.keep_within_limits(db).await?;
        let source_id = self.save_source(db).await?;
        let changed = items::save(db, &self, source_id, known.is_some()).await?;
        hook_versions::save(db, &self, source_id, &changed).await?;

        if self.state.is_complete() && self.items.is_empty() {
            db.run(sql!("DELETE FROM inventory_sources WHERE id = ?", source_id)).await?;
        }
        Ok(())
    }

    async fn keep_within_limits(&mut self, db: &mut Db) -> sqlx::Result<()> {
        let others = sql!(
            "SELECT COUNT(*) AS items, COUNT(CASE WHEN x.kind = 'hook' THEN 1 END) AS hooks
             FROM inventory_sources f JOIN inventory_items x ON x.source_id = f.id
             WHERE f.device_id = ? AND (f.source <> ? OR ?)",
            self.device_id,
            &self.source,
            // What a partial report leaves out stays, and so takes up room too.
            !self.state.is_complete(),
        );
        let others: Elsewhere = db.one(others).await?;

        let hooks = self.items.values().filter(|item| item.hook.is_some()).count();
        if others.items as usize + self.items.len() > MAX_ITEMS_OF_DEVICE
            || others.hooks as usize + hooks > MAX_HOOKS_OF_DEVICE
        {
            self.items.clear();
            self.state = SourceState::Partial;
        }
        Ok(())
    }

    async fn save_source(&self, db: &mut Db) -> sqlx::Result<i64> {
        db.value(sql!(
            "INSERT INTO inventory_sources
               (device_id, source, agent, scope, project, file, state, record_id, reported_us, is_expired)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, FALSE)
             ON CONFLICT (device_id, source) DO UPDATE SET
               project = excluded.project, file = excluded.file, state = excluded.state,
               record_id = excluded.record_id, reported_us = excluded.reported_us, is_expired = FALSE
             RETURNING id",
            self.device_id,
            &self.source,
            &self.agent,
            self.scope.as_str(),
            self.project.as_ref(),
            &self.file,
            self.state.as_str(),
            self.record_id,
            self.time_us,
        ))
        .await
    }
}

fn tidy_item(listed: Value) -> Option<InventoryItem> {
    let mut item: InventoryItem = serde_json::from_value(listed).ok()?;
    let is_digest = item.digest.len() == DIGEST_DIGITS
        && item.digest.bytes().all(|byte| byte.is_ascii_hexdigit());

    for name in [&mut item.key, &mut item.local_digest].into_iter().chain(&mut item.project) {
        *name = text::name(name);
    }
    for words in [&mut item.name, &mut item.detail] {
        *words = text::shorten(words, MAX_TEXT_BYTES);
    }
    if let Some(hook) = &mut item.hook {
        hook.event = text::name(&hook.event);
        hook.matcher = text::shorten(&hook.matcher, MAX_TEXT_BYTES);
    }

    item.traits.sort_unstable();
    item.traits.dedup();
    (is_digest && !item.key.contains('\0')).then_some(item)
}
