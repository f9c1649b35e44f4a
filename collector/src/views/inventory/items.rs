//! Compares the items of a report with those that were known, and notes each change.

use std::collections::{BTreeMap, BTreeSet};

use hooktrail_core::wire::{InventoryItem, ItemScope, Occasion, SourceState};

use super::ChangeKind;
use super::report::Report;
use crate::store::{Db, Insert, Sql};
use crate::{row, sql};

/// A trait of the collector's own.
pub const GUARD: &str = "guard";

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

/// Returns the keys of those that have changed.
pub(super) async fn save(
    db: &mut Db,
    report: &Report,
    source_id: i64,
    was_known: bool,
) -> sqlx::Result<Vec<String>> {
    let known =
        db.all::<Item>(sql!("SELECT * FROM inventory_items WHERE source_id = ?", source_id));
    let mut known =
        BTreeMap::from_iter(known.await?.into_iter().map(|item| (item.item_key.clone(), item)));
    let arrival = if was_known { Some(ChangeKind::Added) } else { first_arrival(report) };

    let (mut items, mut changes) = (new_items(), new_changes());
    let mut changed = Vec::new();
    for reported in report.items.values() {
        let earlier = known.remove(&reported.key);
        let mut item = stored_form(report, reported);
        let change = match &earlier {
            None => arrival,
            Some(earlier) => has_changed(report, earlier, &item).then_some(ChangeKind::Changed),
        };
        if change == Some(ChangeKind::Changed) {
            changed.push(reported.key.clone());
        }

        item.added_us =
            earlier.as_ref().map_or(arrival.map(|_| report.time_us), |was| was.added_us);
        match (change, &earlier) {
            (Some(change), _) => {
                note_change(report, &mut changes, report.time_us, change, &item, earlier.as_ref());
            }
            (None, Some(earlier)) => item.changed_us = earlier.changed_us,
            (None, None) => {}
        }
        if earlier.as_ref() != Some(&item) {
            item.add_to(&mut items, source_id);
        }
    }

    if report.state.is_complete() && !known.is_empty() {
        for item in known.values().filter(|_| report.state != SourceState::Forgotten) {
            note_change(
                report,
                &mut changes,
                report.time_us,
                ChangeKind::Removed,
                item,
                Some(item),
            );
        }
        let delete = "DELETE FROM inventory_items WHERE source_id = ? AND item_key ?";
        db.run(sql!(delete, source_id, Sql::in_texts(known.into_keys()))).await?;
    }
    items.run(db).await?;
    changes.run(db).await?;
    Ok(changed)
}

/// For a report that a later one has overtaken. What no other report has told of was there for a
/// while, until `removed_us` at the latest, and the rules must still see it.
pub(super) async fn note_passing(
    db: &mut Db,
    report: &Report,
    source_id: i64,
    removed_us: Option<i64>,
) -> sqlx::Result<()> {
    let told = sql!(
        "SELECT digest FROM inventory_items WHERE source_id = ?
         UNION SELECT COALESCE(earlier_digest, digest) FROM inventory_changes
           WHERE device_id = ? AND time_us > ? AND agent = ? AND file = ?
             AND (? OR project = ?) AND COALESCE(earlier_digest, digest) ?",
        source_id,
        report.device_id,
        report.time_us,
        &report.agent,
        &report.file,
        report.project.is_none(),
        report.project.as_ref(),
        Sql::in_texts(report.items.values().map(|item| item.digest.as_str())),
    );
    let told = BTreeSet::from_iter(db.column::<String>(told).await?);

    let mut changes = new_changes();
    for reported in report.items.values().filter(|item| !told.contains(&item.digest)) {
        let item = stored_form(report, reported);
        if let Some(arrival) = first_arrival(report) {
            note_change(report, &mut changes, report.time_us, arrival, &item, None);
        }
        if let Some(time_us) = removed_us {
            note_change(report, &mut changes, time_us, ChangeKind::Removed, &item, Some(&item));
        }
    }
    changes.run(db).await
}

/// What a new item counts as, if nothing was known of its source before.
fn first_arrival(report: &Report) -> Option<ChangeKind> {
    match report.occasion {
        Occasion::Baseline => None,
        Occasion::NewProject => Some(ChangeKind::FirstSeen),
        Occasion::Later => Some(ChangeKind::Added),
    }
}

/// A device that starts afresh has another key for its own digests.
fn has_changed(report: &Report, earlier: &Item, item: &Item) -> bool {
    earlier.digest != item.digest
        || report.occasion == Occasion::Later && earlier.local_digest != item.local_digest
}

fn stored_form(report: &Report, item: &InventoryItem) -> Item {
    let is_guard = item.hook.as_ref().is_some_and(|hook| hook.is_guard);
    let traits = item.traits.iter().map(|told| told.as_str()).chain(is_guard.then_some(GUARD));
    let scope = if item.project.is_some() { ItemScope::Project } else { report.scope };

    Item {
        item_key: item.key.clone(),
        kind: item.kind.to_string(),
        name: item.name.clone(),
        scope: scope.to_string(),
        project: item.project.clone().or_else(|| report.project.clone()),
        detail: item.detail.clone(),
        digest: item.digest.clone(),
        local_digest: item.local_digest.clone(),
        traits: between_blanks(traits),
        added_us: None,
        changed_us: report.time_us,
    }
}

fn note_change(
    report: &Report,
    changes: &mut Insert,
    time_us: i64,
    change: ChangeKind,
    item: &Item,
    earlier: Option<&Item>,
) {
    let had = |word: &str| earlier.is_some_and(|was| was.traits.split(' ').any(|had| had == word));
    let gained = between_blanks(item.traits.split_whitespace().filter(|word| !had(word)));
    let earlier = earlier.filter(|_| change == ChangeKind::Changed);

    changes.push(row![
        report.record_id,
        time_us,
        report.device_id,
        &report.agent,
        change.as_str(),
        &item.kind,
        &item.name,
        &item.scope,
        item.project.as_ref(),
        &report.file,
        &item.detail,
        &item.digest,
        earlier.map(|was| &was.detail),
        earlier.map(|was| &was.digest),
        &item.traits,
        gained,
    ]);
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
