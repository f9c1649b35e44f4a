//! What rules keep in the database: how each describes itself, the hits that correlations weigh,
//! and the records that were not checked whole.

use hooktrail_detection::{Rule, RuleSet};

use super::correlate::{PlacedHit, key_of, key_of_rule};
use crate::base::clock::DAY_US;
use crate::store::{Change, Db, Insert, Sql, Store, Tables};
use crate::{row, sql};

/// A hit is kept for this long beyond its correlation's reach, for a device that uploads late.
const LATE_US: i64 = 7 * DAY_US;
/// A record that was not checked whole is listed for this long.
const UNCHECKED_US: i64 = 7 * DAY_US;
const REMOVED_AT_ONCE: i64 = 5_000;

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &[],
    impersonal: &["correlation_hits", "rules", "unchecked_records"],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Expire(expired) => {
            // A hit's digest could confirm a guess at a path, so it goes with the content.
            let contents = Sql::in_ints(expired.contents.clone());
            db.run(sql!("DELETE FROM correlation_hits WHERE record_id ?", contents)).await?;

            let records = Sql::in_ints(expired.records.clone());
            db.run(sql!("DELETE FROM unchecked_records WHERE record_id ?", records)).await?;
        }
        Change::DropSessions(_)
        | Change::Bridge { .. }
        | Change::Erase(_)
        | Change::Merge { .. }
        | Change::Unmerge { .. }
        | Change::Rebuild(_) => {}
    }
    Ok(())
}

/// A rule that has left the set stays in the table, for the sake of its findings.
pub(in crate::findings) async fn describe(db: &mut Db, rules: &RuleSet) -> sqlx::Result<()> {
    let mut insert = Insert::into("rules (id, title, author, description, tags)").on_conflict(
        "ON CONFLICT (id) DO UPDATE SET title = excluded.title, author = excluded.author,
           description = excluded.description, tags = excluded.tags",
    );

    // In one order, so that collectors that start together cannot deadlock.
    let mut rules: Vec<&Rule> = rules.rules().collect();
    rules.sort_by_key(|rule| &rule.id);
    for rule in rules {
        let tags = rule.tags.join(" ");
        insert.push(row![&rule.id, &rule.title, &rule.author, &rule.description, tags]);
    }
    insert.run(db).await
}

pub(super) struct NewHits(pub Insert);

impl NewHits {
    pub fn new() -> Self {
        let insert = Insert::into(
            "correlation_hits (record_id, group_key, rule_key, value_key, time_us, session_id,
                               subject, expires_us)",
        );
        Self(insert.on_conflict("ON CONFLICT DO NOTHING"))
    }

    /// `reach_ends_us` is when the correlation would lose sight of a hit that happened now.
    pub fn add(&mut self, PlacedHit { hit, place, .. }: &PlacedHit, reach_ends_us: i64) {
        self.0.push(row![
            hit.record,
            key_of(&hit.group),
            key_of_rule(&hit.rule),
            key_of(&hit.value),
            hit.time_us,
            place.session_id,
            place.subject,
            reach_ends_us + LATE_US,
        ]);
    }
}

/// Each is a record and the id of a rule that was skipped there, which is empty if the record
/// itself went past a limit.
pub(in crate::findings) fn new_unchecked<'set>(
    unchecked: impl IntoIterator<Item = &'set (i64, &'set str)>,
    now_us: i64,
) -> Insert {
    let mut insert = Insert::into("unchecked_records (record_id, rule, expires_us)")
        .on_conflict("ON CONFLICT DO NOTHING");
    for &(record_id, rule) in unchecked {
        insert.push(row![record_id, rule, now_us + UNCHECKED_US]);
    }
    insert
}

pub async fn prune(store: &Store, now_us: i64) -> sqlx::Result<()> {
    for (table, delete) in [
        ("correlation_hits", "DELETE FROM correlation_hits WHERE record_id ? AND expires_us < ?"),
        ("unchecked_records", "DELETE FROM unchecked_records WHERE record_id ? AND expires_us < ?"),
    ] {
        loop {
            let expired = sql!(
                "SELECT record_id FROM ? WHERE expires_us < ? LIMIT ?",
                sql!(table),
                now_us,
                REMOVED_AT_ONCE,
            );
            let records: Vec<i64> = store.read().await?.column(expired).await?;
            if records.is_empty() {
                break;
            }
            store.write_each().await?.run(sql!(delete, Sql::in_ints(records), now_us)).await?;
        }
    }
    Ok(())
}
