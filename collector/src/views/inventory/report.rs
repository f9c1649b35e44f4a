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
    id: i64,
    #[sqlx(try_from = "String")]
    state: SourceState,
    is_gone: bool,
    record_id: i64,
    reported_us: i64,
    listed_us: i64,
}

impl KnownSource {
    fn was_there_at(&self, time_us: i64) -> bool {
        !self.is_gone && (self.listed_us > 0 || self.reported_us <= time_us)
    }

    /// By when any item that it does not have is known to have been removed.
    fn complete_us(&self) -> Option<i64> {
        let leaves_some_out = matches!(self.state, SourceState::Partial | SourceState::Forgotten);
        (!leaves_some_out).then_some(self.listed_us)
    }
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

    /// A batch that was held back can arrive after a later one. So the source's state is that of
    /// its latest report, and its items are those of the latest that told of any.
    pub async fn apply(mut self, db: &mut Db) -> sqlx::Result<()> {
        let known = "SELECT * FROM inventory_sources WHERE device_id = ? AND source = ?";
        let known: Option<KnownSource> =
            db.optional(sql!(known, self.device_id, &self.source)).await?;
        let is_wanted = match &known {
            Some(known) => known.record_id < self.record_id,
            None => self.make_room(db).await?,
        };
        if !is_wanted {
            return Ok(());
        }
        if let Some(known) = known.as_ref().filter(|known| known.listed_us > self.time_us) {
            return items::note_passing(db, &self, known.id, known.complete_us()).await;
        }

        self.keep_within_limits(db).await?;
        let source_id = match &known {
            Some(known) if known.reported_us > self.time_us => known.id,
            _ => self.save_source(db).await?,
        };
        if !self.state.is_complete() && self.items.is_empty() {
            return Ok(());
        }

        let listed = "UPDATE inventory_sources SET listed_us = ? WHERE id = ?";
        db.run(sql!(listed, self.time_us, source_id)).await?;

        let was_known = known.is_some_and(|known| known.was_there_at(self.time_us));
        let changed = items::save(db, &self, source_id, was_known).await?;
        hook_versions::save(db, &self, source_id, &changed).await
    }

    /// Whether the device may have one more source. The one that is gone for longest gives way.
    async fn make_room(&self, db: &mut Db) -> sqlx::Result<bool> {
        let count = "SELECT COUNT(*) FROM inventory_sources WHERE device_id = ?";
        if db.value::<i64>(sql!(count, self.device_id)).await? < MAX_SOURCES_OF_DEVICE {
            return Ok(true);
        }

        let oldest = sql!(
            "DELETE FROM inventory_sources WHERE id IN (
               SELECT id FROM inventory_sources WHERE device_id = ? AND is_gone
               ORDER BY reported_us LIMIT 1)",
            self.device_id,
        );
        Ok(db.run(oldest).await? > 0)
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

    /// A source that is gone keeps no text, since its row outlives the report's content.
    async fn save_source(&self, db: &mut Db) -> sqlx::Result<i64> {
        let is_gone = self.state.is_complete() && self.items.is_empty();
        db.value(sql!(
            "INSERT INTO inventory_sources
               (device_id, source, agent, scope, project, file, state, is_gone, record_id, reported_us,
                is_expired)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, FALSE)
             ON CONFLICT (device_id, source) DO UPDATE SET
               project = excluded.project, file = excluded.file, state = excluded.state,
               is_gone = excluded.is_gone, record_id = excluded.record_id,
               reported_us = excluded.reported_us, is_expired = FALSE
             RETURNING id",
            self.device_id,
            &self.source,
            &self.agent,
            self.scope.as_str(),
            self.project.as_ref().filter(|_| !is_gone),
            if is_gone { "" } else { self.file.as_str() },
            self.state.as_str(),
            is_gone,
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
