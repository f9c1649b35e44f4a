//! The alerts' tables. An alert goes with its record, and has no copy of its content.

pub(super) mod channels;
pub(super) mod hits;
pub(super) mod rewind;

use std::sync::Arc;
use std::time::Duration;

use super::Alerts;
use super::delivery::{DeliveryState, GIVE_UP_US, Outcome};
use super::rule::LONGEST_WINDOW_US;
use crate::base::clock::{self, DAY_US};
use crate::base::ids::PersonId;
use crate::sql;
use crate::store::{Change, Db, Sql, Store, Tables};
use crate::triage::{self, State};
use crate::worker::{AtShutdown, Schedule, Step};

const KEPT_US: i64 = 90 * DAY_US;
/// This also bounds the outbox.
const MAX_ALERTS: i64 = 100_000;
const PRUNE_EVERY: Duration = Duration::from_secs(600);
const PRUNED_AT_ONCE: i64 = 2_000;
/// A merge's note of each channel, with the merged person's address on it.
const ADDRESSES: &str = "addresses";

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &["alert_addresses"],
    impersonal: &[
        "alert_channels",
        "alert_deliveries",
        "alert_hits",
        "alert_pauses",
        "alert_tests",
        "alerts",
    ],
    apply: |db, change| Box::pin(apply(db, change)),
};

async fn apply(db: &mut Db, change: Change<'_>) -> sqlx::Result<()> {
    match change {
        Change::Expire(expired) => {
            remove_alerts(db, sql!("record_id ?", Sql::in_ints(expired.records.clone()))).await?;
        }
        Change::Erase(person) => {
            let devices = sql!("SELECT id FROM devices WHERE person_id = ?", person.id);
            remove_alerts(db, sql!("record_id IS NULL AND device_id IN (?)", devices)).await?;
            take_addresses(db, person.id).await?;
        }
        Change::Merge { from_id, into_id, notes } => {
            // Where both have an address, that of `into_id` stays.
            let addresses = take_addresses(db, from_id).await?;
            for (channel, address) in &addresses {
                let add = "INSERT INTO alert_addresses (person_id, channel, address)
                           VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
                db.run(sql!(add, into_id, channel, address)).await?;
            }
            notes.set(ADDRESSES, addresses);
        }
        Change::Unmerge { from_id, into_id, notes } => {
            for (channel, address) in notes.get::<Vec<(String, String)>>(ADDRESSES) {
                let take_back = "DELETE FROM alert_addresses
                                 WHERE person_id = ? AND channel = ? AND address = ?";
                db.run(sql!(take_back, into_id, &channel, &address)).await?;
                set_address(db, from_id, &channel, &address).await?;
            }
        }
        Change::DropSessions(_) | Change::Bridge { .. } | Change::Rebuild(_) => {}
    }
    Ok(())
}

/// Deliveries go with their alerts, by their foreign key.
async fn remove_alerts(db: &mut Db, which: Sql) -> sqlx::Result<()> {
    db.run(sql!("DELETE FROM alerts WHERE ?", which.clone())).await?;
    hits::remove(db, which).await
}

async fn take_addresses(db: &mut Db, person_id: PersonId) -> sqlx::Result<Vec<(String, String)>> {
    let delete = "DELETE FROM alert_addresses WHERE person_id = ? RETURNING channel, address";
    db.all(sql!(delete, person_id)).await
}

/// An empty address removes the person's own.
pub(super) async fn set_address(
    db: &mut Db,
    person_id: PersonId,
    channel: &str,
    address: &str,
) -> sqlx::Result<()> {
    let delete = "DELETE FROM alert_addresses WHERE person_id = ? AND channel = ?";
    let upsert = "INSERT INTO alert_addresses (person_id, channel, address) VALUES (?, ?, ?)
                  ON CONFLICT (person_id, channel) DO UPDATE SET address = excluded.address";
    let statement = match address {
        "" => sql!(delete, person_id, channel),
        _ => sql!(upsert, person_id, channel, address),
    };
    db.run(statement).await.map(drop)
}

pub(super) async fn acknowledge(db: &mut Db, id: i64) -> sqlx::Result<()> {
    let update = "UPDATE alerts SET state = ? WHERE id = ?";
    db.run(sql!(update, State::Acknowledged.as_str(), id)).await.map(drop)
}

pub(super) async fn enqueue(db: &mut Db, alert_id: i64, channels: &[String]) -> sqlx::Result<()> {
    for channel in channels {
        db.run(sql!(
            "INSERT INTO alert_deliveries (alert_id, channel, state, next_us)
             VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            alert_id,
            channel,
            DeliveryState::Pending.as_str(),
            clock::now_us(),
        ))
        .await?;
    }
    Ok(())
}

/// Takes a delivery that is still due at `due_us`, and returns its alert and the attempt's number.
pub(super) async fn lease(
    db: &mut Db,
    alert_id: i64,
    channel: &str,
    due_us: i64,
    until_us: i64,
    only_if: Sql,
) -> sqlx::Result<Option<(i64, i64)>> {
    let lease =
        "UPDATE alert_deliveries SET next_us = ?, attempts = attempts + 1, is_being_sent = TRUE
                 WHERE alert_id = ? AND channel = ? AND next_us = ? AND ?
                 RETURNING alert_id, attempts";
    db.optional(sql!(lease, until_us, alert_id, channel, due_us, only_if)).await
}

pub(super) async fn save_outcome(
    db: &mut Db,
    alert_id: i64,
    channel: &str,
    outcome: &Outcome,
) -> sqlx::Result<()> {
    let update = sql!(
        "UPDATE alert_deliveries SET state = ?, next_us = ?, tried_us = ?, error = ?,
           is_being_sent = FALSE WHERE alert_id = ? AND channel = ?",
        outcome.state.as_str(),
        outcome.next_us,
        clock::now_us(),
        outcome.error.as_ref(),
        alert_id,
        channel,
    );
    db.run(update).await?;

    if outcome.was_tried {
        channels::note_attempt(db, channel, outcome.error.as_deref()).await?;
    }
    if let Some(until_us) = outcome.pause_until_us {
        channels::pause(db, channel, until_us).await?;
    }
    if outcome.state == DeliveryState::Muted {
        mark_muted(db, &[alert_id]).await?;
    }
    Ok(())
}

/// Takes these alerts' messages out of a channel's queue, and returns how many were in it.
pub(super) async fn drop_muted(db: &mut Db, channel: &str, alert_ids: &[i64]) -> sqlx::Result<u64> {
    let update = sql!(
        "UPDATE alert_deliveries SET state = ?, next_us = NULL, error = NULL
         WHERE channel = ? AND alert_id ? AND next_us IS NOT NULL",
        DeliveryState::Muted.as_str(),
        channel,
        Sql::in_ints(alert_ids.iter().copied()),
    );
    let dropped = db.run(update).await?;

    mark_muted(db, alert_ids).await?;
    Ok(dropped)
}

/// An alert that has reached somebody stays open, since that person may be acting on it. One
/// that has not leaves its group, or its cool-down would outlast the mute.
async fn mark_muted(db: &mut Db, alert_ids: &[i64]) -> sqlx::Result<()> {
    let update = sql!(
        "UPDATE alerts SET state = ?, tally = '' WHERE id ? AND state = ? AND NOT EXISTS
           (SELECT 1 FROM alert_deliveries d WHERE d.alert_id = alerts.id AND d.state = ?)",
        State::Muted.as_str(),
        Sql::in_ints(alert_ids.iter().copied()),
        State::Open.as_str(),
        DeliveryState::Delivered.as_str(),
    );
    db.run(update).await.map(drop)
}

pub(super) fn keep_bounded(alerts: &Arc<Alerts>) {
    let (store, timekeeper) = (alerts.store.clone(), alerts.timekeeper.clone());
    let job = move || {
        let (store, now_us) = (store.clone(), timekeeper.glance().now_us());
        async move { Ok(prune(&store, now_us).await.map(|()| Step::Idle)?) }
    };
    let schedule = Schedule::every(PRUNE_EVERY).at_shutdown(AtShutdown::DropStep);
    alerts.workers.spawn("alert history", schedule, job);
}

pub async fn prune(store: &Store, now_us: i64) -> sqlx::Result<()> {
    let old_alerts = sql!(
        "raised_us < ? OR id <= (SELECT MAX(id) FROM alerts) - ?",
        now_us - KEPT_US,
        MAX_ALERTS,
    );
    // A device's hit stays for as long as its trouble does.
    let old_hits = sql!(
        "noticed_us < ? AND due_us IS NULL AND record_id IS NOT NULL",
        now_us - LONGEST_WINDOW_US,
    );
    for (select, delete) in [
        (sql!("SELECT id FROM alerts WHERE ?", old_alerts), "DELETE FROM alerts WHERE id ?"),
        (sql!("SELECT id FROM alert_hits WHERE ?", old_hits), "DELETE FROM alert_hits WHERE id ?"),
    ] {
        loop {
            let some = sql!("? LIMIT ?", select.clone(), PRUNED_AT_ONCE);
            let ids: Vec<i64> = store.read().await?.column(some).await?;
            if ids.is_empty() {
                break;
            }
            store.write_each().await?.run(sql!(delete, Sql::in_ints(ids))).await?;
        }
    }

    let mut db = store.write_each().await?;
    triage::tables::remove_ended_mutes(&mut db, now_us).await?;
    let abandoned = sql!(
        "UPDATE alert_deliveries SET state = ?, next_us = NULL,
           error = 'no collector has this channel' WHERE next_us < ?",
        DeliveryState::Failed.as_str(),
        now_us - GIVE_UP_US,
    );
    db.run(abandoned).await.map(drop)
}
