//! Alerts that were raised: reading them.

use axum::Json;
use axum::extract::{self, RawQuery};
use serde::Serialize;

use super::Alerts;
use super::triggers::Occurrence;
use super::{Message, On};
use crate::identity::Caller;
use crate::sql;
use crate::store::{Db, Sql};
use crate::triage::context::Context;
use crate::triage::listing::{Listing, Page};
use crate::triage::{List, Severity, State};
use crate::web::WebError;
use std::sync::Arc;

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
