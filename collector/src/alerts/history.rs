//! Alerts that were raised: reading them, and how long they stay.

use std::time::Duration;

use axum::Json;
use axum::extract::{self, RawQuery};
use serde::Serialize;

use super::Alerts;
use super::outbox::GIVE_UP_US;
use super::rule::LONGEST_WINDOW_US;
use super::triggers::Occurrence;
use super::{Message, On};
use crate::base::clock::DAY_US;
use crate::identity::Caller;
use crate::sql;
use crate::store::{Db, Sql, Store};
use crate::triage::context::Context;
use crate::triage::listing::{Listing, Page};
use crate::triage::{List, Severity, State};
use crate::views::Gone;
use crate::web::WebError;
use crate::worker::{AtShutdown, Schedule, Step};
use std::sync::Arc;

const KEPT_US: i64 = 90 * DAY_US;
/// This also bounds the outbox.
const MAX_ALERTS: i64 = 100_000;
const PRUNE_EVERY: Duration = Duration::from_secs(600);
const PRUNED_AT_ONCE: i64 = 2_000;

#[derive(sqlx::FromRow)]
pub(super) struct Alert {
    pub id: i64,
    pub message_id: String,
    pub rule: String,
    #[sqlx(try_from = "String")]
    pub kind: On,
    #[sqlx(try_from = "String")]
    pub severity: Severity,
    #[sqlx(try_from = "String")]
    pub state: State,
    pub raised_us: i64,
    pub hits: i64,
    pub repeats: i64,
    #[sqlx(flatten)]
    pub occurrence: Occurrence,
    #[sqlx(flatten)]
    pub context: Context,
}

impl Alert {
    pub async fn by_id(db: &mut Db, id: i64) -> sqlx::Result<Option<Self>> {
        db.optional(sql!("? WHERE x.id = ?", Context::select("x.*", sql!("alerts")), id)).await
    }
}

#[derive(Serialize)]
pub(super) struct Item {
    #[serde(flatten)]
    pub message: Message,
    pub state: State,
    pub repeats: i64,
    pub deliveries: Vec<Delivery>,
    #[serde(skip)]
    pub raised_us: i64,
}

#[derive(Serialize, sqlx::FromRow)]
pub(super) struct Delivery {
    #[serde(skip)]
    alert_id: i64,
    pub channel: String,
    pub state: String,
    pub attempts: i64,
    pub error: Option<String>,
}

pub(super) async fn list(
    extract::State(alerts): extract::State<Arc<Alerts>>,
    caller: Caller,
    RawQuery(query): RawQuery,
) -> Result<Json<Page<Item>>, WebError> {
    page(&alerts, &Listing::read(List::Alerts, super::kinds(), query, &caller)?).await.map(Json)
}

pub(super) async fn page(alerts: &Alerts, listing: &Listing) -> Result<Page<Item>, WebError> {
    let select = Context::select("x.*", sql!("alerts"));
    let Page { items, next_cursor } =
        listing.page(&alerts.store, select, |it: &Alert| it.id).await?;
    let query = sql!(
        "SELECT * FROM alert_deliveries WHERE alert_id ? ORDER BY channel",
        Sql::in_ints(items.iter().map(|alert| alert.id)),
    );
    let mut deliveries: Vec<Delivery> = alerts.store.read().await?.all(query).await?;
    let items = items.into_iter().map(|alert| Item {
        state: alert.state,
        repeats: alert.repeats,
        raised_us: alert.raised_us,
        deliveries: deliveries.extract_if(.., |it| it.alert_id == alert.id).collect(),
        message: Message::new(alert, &alerts.public_url, true),
    });
    Ok(Page { items: items.collect(), next_cursor })
}

/// An alert goes with its record. Where only content goes, there is no copy here to remove.
pub async fn forget(db: &mut Db, gone: &Gone) -> sqlx::Result<()> {
    let mut conditions = Vec::new();
    if !gone.records.is_empty() {
        conditions.push(sql!("record_id ?", Sql::in_ints(gone.records.iter().copied())));
    }
    if let Some(person_id) = gone.person {
        conditions.push(sql!(
            "record_id IS NULL AND device_id IN (SELECT id FROM devices WHERE person_id = ?)",
            person_id
        ));
        db.run(sql!("DELETE FROM alert_addresses WHERE person_id = ?", person_id)).await?;
        db.run(sql!("DELETE FROM mutes WHERE person_id = ?", person_id)).await?;
    }
    for condition in conditions {
        db.run(sql!("DELETE FROM alerts WHERE ?", condition.clone())).await?;
        db.run(sql!("DELETE FROM alert_hits WHERE ?", condition)).await?;
    }
    Ok(())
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
    for (table, old) in [("alerts", old_alerts), ("alert_hits", old_hits)] {
        loop {
            let query =
                sql!("SELECT id FROM ? WHERE ? LIMIT ?", sql!(table), old.clone(), PRUNED_AT_ONCE);
            let ids: Vec<(i64,)> = store.read().await?.all(query).await?;
            if ids.is_empty() {
                break;
            }
            let ids = Sql::in_ints(ids.into_iter().map(|(id,)| id));
            store
                .write_each()
                .await?
                .run(sql!("DELETE FROM ? WHERE id ?", sql!(table), ids))
                .await?;
        }
    }
    let mut db = store.write_each().await?;
    db.run(sql!("DELETE FROM mutes WHERE until_us < ?", now_us)).await?;
    let abandoned = sql!(
        "UPDATE alert_deliveries SET state = 'failed', next_us = NULL,
           error = 'no collector has this channel' WHERE next_us < ?",
        now_us - GIVE_UP_US,
    );
    db.run(abandoned).await.map(drop)
}
