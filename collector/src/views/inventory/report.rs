//! Compares a device's report of one source with what was known of it.

use std::collections::{BTreeMap, HashMap};

use hooktrail_core::wire::{
    Flaw, Inventory, InventoryItem, ItemScope, MAX_ITEMS, Occasion, Record, SourceState,
};
use serde_json::Value;

use super::ChangeKind;
use crate::base::ids::DeviceId;
use crate::base::text;
use crate::log::Entry;
use crate::store::{Db, Insert, Sql};
use crate::{row, sql};

/// A report that would take a device past one of these counts as partly read.
const MAX_ITEMS_OF_DEVICE: usize = 50_000;
const MAX_HOOKS_OF_DEVICE: usize = 2_000;
/// Reports of further sources stay in the log only.
const MAX_SOURCES_OF_DEVICE: i64 = 5_000;
const MAX_TEXT_BYTES: usize = 700;
const DIGEST_DIGITS: usize = 64;
/// A trait of the collector's own.
const GUARD: &str = "guard";

pub(super) struct Report {
    record_id: i64,
    time_us: i64,
    /// When the source became what it is.
    since_us: i64,
    device_id: DeviceId,
    agent: String,
    source: String,
    file: String,
    scope: ItemScope,
    project: Option<String>,
    state: SourceState,
    occasion: Occasion,
    /// By their keys.
    items: BTreeMap<String, InventoryItem>,
}

#[derive(sqlx::FromRow)]
struct KnownSource {
    record_id: i64,
    reported_us: i64,
}

/// An item as it is stored.
#[derive(Clone, PartialEq, sqlx::FromRow)]
struct Item {
    item_key: String,
    kind: String,
    name: String,
    scope: String,
    project: Option<String>,
    detail: String,
    digest: String,
    local_digest: String,
    traits: String,
    added_us: Option<i64>,
    changed_us: i64,
}

#[derive(sqlx::FromRow)]
struct KnownHook {
    id: i64,
    item_key: String,
    digest: String,
    matcher: String,
    is_timed: bool,
    reported_flaw: Option<String>,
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
        let changed = self.save_items(db, source_id, known.is_some()).await?;
        self.save_hooks(db, source_id, &changed).await?;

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

    /// Returns the keys of those that have changed.
    async fn save_items(
        &self,
        db: &mut Db,
        source_id: i64,
        was_known: bool,
    ) -> sqlx::Result<Vec<String>> {
        let known =
            db.all::<Item>(sql!("SELECT * FROM inventory_items WHERE source_id = ?", source_id));
        let mut known =
            BTreeMap::from_iter(known.await?.into_iter().map(|item| (item.item_key.clone(), item)));
        let arrival = match self.occasion {
            Occasion::Baseline if !was_known => None,
            Occasion::NewProject if !was_known => Some(ChangeKind::FirstSeen),
            _ => Some(ChangeKind::Added),
        };

        let (mut items, mut changes) = (new_items(), new_changes());
        let mut changed = Vec::new();
        for reported in self.items.values() {
            let earlier = known.remove(&reported.key);
            let mut item = self.stored_form(reported);
            let change = match &earlier {
                None => arrival,
                Some(earlier) => self.has_changed(earlier, &item).then_some(ChangeKind::Changed),
            };
            if change == Some(ChangeKind::Changed) {
                changed.push(reported.key.clone());
            }

            item.added_us =
                earlier.as_ref().map_or(arrival.map(|_| self.time_us), |was| was.added_us);
            match (change, &earlier) {
                (Some(change), _) => self.note(&mut changes, change, &item, earlier.as_ref()),
                (None, Some(earlier)) => item.changed_us = earlier.changed_us,
                (None, None) => {}
            }
            if earlier.as_ref() != Some(&item) {
                item.add_to(&mut items, source_id);
            }
        }

        if self.state.is_complete() && !known.is_empty() {
            for item in known.values().filter(|_| self.state != SourceState::Forgotten) {
                self.note(&mut changes, ChangeKind::Removed, item, Some(item));
            }
            let delete = "DELETE FROM inventory_items WHERE source_id = ? AND item_key ?";
            db.run(sql!(delete, source_id, Sql::in_texts(known.into_keys()))).await?;
        }
        items.run(db).await?;
        changes.run(db).await?;
        Ok(changed)
    }

    /// A device that starts afresh has another key for its own digests.
    fn has_changed(&self, earlier: &Item, item: &Item) -> bool {
        earlier.digest != item.digest
            || self.occasion == Occasion::Later && earlier.local_digest != item.local_digest
    }

    fn stored_form(&self, item: &InventoryItem) -> Item {
        let is_guard = item.hook.as_ref().is_some_and(|hook| hook.is_guard);
        let traits = item.traits.iter().map(|told| told.as_str()).chain(is_guard.then_some(GUARD));
        let scope = if item.project.is_some() { ItemScope::Project } else { self.scope };

        Item {
            item_key: item.key.clone(),
            kind: item.kind.to_string(),
            name: item.name.clone(),
            scope: scope.to_string(),
            project: item.project.clone().or_else(|| self.project.clone()),
            detail: item.detail.clone(),
            digest: item.digest.clone(),
            local_digest: item.local_digest.clone(),
            traits: between_blanks(traits),
            added_us: None,
            changed_us: self.time_us,
        }
    }

    fn note(&self, changes: &mut Insert, change: ChangeKind, item: &Item, earlier: Option<&Item>) {
        let had =
            |word: &str| earlier.is_some_and(|was| was.traits.split(' ').any(|had| had == word));
        let gained = between_blanks(item.traits.split_whitespace().filter(|word| !had(word)));
        let earlier = earlier.filter(|_| change == ChangeKind::Changed);

        changes.push(row![
            self.record_id,
            self.time_us,
            self.device_id,
            &self.agent,
            change.as_str(),
            &item.kind,
            &item.name,
            &item.scope,
            item.project.as_ref(),
            &self.file,
            &item.detail,
            &item.digest,
            earlier.map(|was| &was.detail),
            earlier.map(|was| &was.digest),
            &item.traits,
            gained,
        ]);
    }

    /// Whatever could change how a hook runs starts a version, so that old runs prove nothing of it.
    async fn save_hooks(
        &self,
        db: &mut Db,
        source_id: i64,
        changed: &[String],
    ) -> sqlx::Result<()> {
        let in_use = "SELECT * FROM hook_versions WHERE source_id = ? AND until_us IS NULL";
        let known = db.all::<KnownHook>(sql!(in_use, source_id)).await?.into_iter();
        let mut known: HashMap<_, _> = known.map(|hook| (hook.item_key.clone(), hook)).collect();

        let (mut versions, mut ended) = (new_versions(), Vec::new());
        for item in self.items.values() {
            let Some(hook) = &item.hook else { continue };
            let flaw = hook.flaw.map(|flaw| flaw.as_str());
            if let Some(known) = known.remove(&item.key) {
                // A decision clears the doubt about one command, and not about the next.
                let is_in_new_doubt =
                    hook.flaw == Some(Flaw::AlteredCommand) && changed.contains(&item.key);
                if !is_in_new_doubt
                    && (&known.digest, &known.matcher) == (&item.digest, &hook.matcher)
                    && (known.is_timed, known.reported_flaw.as_deref()) == (hook.is_timed, flaw)
                {
                    continue;
                }
                ended.push(known.id);
            }

            versions.push(row![
                self.device_id,
                source_id,
                &item.key,
                &self.agent,
                self.project.as_ref(),
                &item.name,
                &hook.event,
                &hook.matcher,
                &item.digest,
                hook.is_guard,
                hook.is_timed,
                flaw,
                flaw,
                self.since_us,
            ]);
        }

        ended.extend(known.values().filter(|_| self.state.is_complete()).map(|hook| hook.id));
        if !ended.is_empty() {
            let end = "UPDATE hook_versions SET until_us = ?, ended_by = ? WHERE id ?";
            db.run(sql!(end, self.since_us, self.record_id, Sql::in_ints(ended))).await?;
        }
        versions.run(db).await
    }
}

impl Item {
    fn add_to(self, items: &mut Insert, source_id: i64) {
        items.push(row![
            source_id,
            self.item_key,
            self.kind,
            self.name,
            self.scope,
            self.project,
            self.detail,
            self.digest,
            self.local_digest,
            self.traits,
            self.added_us,
            self.changed_us,
        ]);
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

fn between_blanks<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.fold(" ".to_owned(), |text, word| text + word + " ")
}

fn new_items() -> Insert {
    Insert::into(
        "inventory_items (source_id, item_key, kind, name, scope, project, detail, digest,
                          local_digest, traits, added_us, changed_us)",
    )
    .on_conflict(
        "ON CONFLICT (source_id, item_key) DO UPDATE SET
           name = excluded.name, project = excluded.project, detail = excluded.detail,
           digest = excluded.digest, local_digest = excluded.local_digest, traits = excluded.traits,
           changed_us = excluded.changed_us",
    )
}

fn new_changes() -> Insert {
    Insert::into(
        "inventory_changes (record_id, time_us, device_id, agent, change, kind, name, scope, project,
                            file, detail, digest, earlier_detail, earlier_digest, traits, gained)",
    )
}

fn new_versions() -> Insert {
    Insert::into(
        "hook_versions (device_id, source_id, item_key, agent, project, name, event, matcher, digest,
                        is_guard, is_timed, reported_flaw, flaw, since_us)",
    )
}
