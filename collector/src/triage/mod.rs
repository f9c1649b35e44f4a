//! What alerts and findings share: severities, their lists, and acknowledging and muting, both of
//! which are audited.

pub mod context;
pub mod listing;
pub mod tables;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{self, Path};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Redirect;
use hooktrail_core::words;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::clock;
use crate::base::values::Span;
use crate::identity::{Caller, people};
use crate::log::Audit;
use crate::sql;
use crate::store::{Db, Sql, Store};
use crate::web::{Access, Form, Routes, WebError};
use listing::Page;

words! {
    pub enum Severity {
        Low = "low",
        Medium = "medium",
        High = "high",
        Critical = "critical",
    }
}

words! {
    pub enum State {
        Open = "open",
        Acknowledged = "acknowledged",
        Muted = "muted",
    }
}

words! {
    /// The words are also the tables' names.
    pub enum List {
        Alerts = "alerts",
        Findings = "findings",
    }
}

impl List {
    pub fn path(self) -> &'static str {
        self.pick("/alerts", "/findings")
    }

    /// What a mute names.
    pub fn name_column(self) -> &'static str {
        self.pick("rule", "kind")
    }

    fn pick(self, alerts: &'static str, findings: &'static str) -> &'static str {
        if self == Self::Alerts { alerts } else { findings }
    }
}

/// What the routes of one list need.
#[derive(Clone)]
pub struct Triage {
    pub store: Store,
    /// What can be muted: the rules of alerts, or the kinds of finding.
    pub names: Vec<String>,
    /// The statement that sets an item's state, from the module that owns its table.
    pub set_state: fn(i64, State) -> Sql,
}

pub(crate) fn routes(list: List) -> Routes<Triage> {
    type Shared = extract::State<Triage>;
    Routes::default()
        .post(
            list.pick("/api/v1/alerts/{id}/acknowledge", "/api/v1/findings/{id}/acknowledge"),
            Access::ADMIN,
            async move |triage: Shared, caller: Caller, id: Path<String>| {
                acknowledge(&triage, &caller, list, &id).await.map(|()| StatusCode::NO_CONTENT)
            },
        )
        .post(
            list.pick("/alerts/{id}/acknowledge", "/findings/{id}/acknowledge"),
            Access::ADMIN,
            async move |triage: Shared, caller: Caller, id: Path<String>, headers: HeaderMap| {
                acknowledge(&triage, &caller, list, &id).await.map(|()| back(list, &headers))
            },
        )
        .get(
            list.pick("/api/v1/alerts/mutes", "/api/v1/findings/mutes"),
            Access::AUDIT,
            async move |triage: Shared| {
                let Mutes(items) = Mutes::load(&mut triage.store.read().await?, list).await?;
                Ok::<_, WebError>(Json(Page { items, next_cursor: None }))
            },
        )
        .post(
            list.pick("/api/v1/alerts/mutes", "/api/v1/findings/mutes"),
            Access::ADMIN,
            async move |triage: Shared, caller: Caller, body: Bytes| {
                let order = serde_json::from_slice(&body);
                let order = order.map_err(|error| WebError::bad_request(error.to_string()))?;
                mute(&triage, &caller, list, order).await.map(|()| StatusCode::NO_CONTENT)
            },
        )
        .post(
            list.pick("/alerts/mutes", "/findings/mutes"),
            Access::ADMIN,
            async move |triage: Shared, caller: Caller, headers: HeaderMap, order: Form<Order>| {
                mute(&triage, &caller, list, order.0).await.map(|()| back(list, &headers))
            },
        )
}

/// To the list as it was filtered.
fn back(list: List, headers: &HeaderMap) -> Redirect {
    let from = headers.get(header::REFERER).and_then(|it| url::Url::parse(it.to_str().ok()?).ok());
    let query = from.as_ref().filter(|url| url.path() == list.path()).and_then(url::Url::query);
    Redirect::to(&format!(
        "{}{}",
        list.path(),
        query.map(|it| format!("?{it}")).unwrap_or_default()
    ))
}

async fn acknowledge(
    triage: &Triage,
    caller: &Caller,
    list: List,
    id: &str,
) -> Result<(), WebError> {
    let id: i64 = id.parse().map_err(|_| WebError::not_found())?;
    let table = sql!(list.as_str());
    let mut db = triage.store.write().await?;
    let query = sql!("SELECT state FROM ? WHERE id = ?", table, id);
    let (state,): (String,) = db.optional(query).await?.ok_or_else(WebError::not_found)?;
    if state != State::Acknowledged.as_str() {
        db.run((triage.set_state)(id, State::Acknowledged)).await?;
        let action = list.pick("alert.acknowledged", "finding.acknowledged");
        Audit { action, actor: &caller.name, details: json!({"id": id}) }.append(&mut db).await?;
    }
    Ok(db.commit().await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Order {
    name: String,
    /// Empty for everyone.
    #[serde(default)]
    user: String,
    /// Zero lifts the mute.
    #[serde(rename = "for")]
    length: Span,
}

async fn mute(triage: &Triage, caller: &Caller, list: List, order: Order) -> Result<(), WebError> {
    let (names, lifts) = (&triage.names, order.length.0.is_zero());
    if !names.contains(&order.name) && !lifts {
        return Err(WebError::bad_request(format!("name: expected one of: {}", names.join(", "))));
    }
    let mut db = triage.store.write().await?;
    let person_id = match order.user.trim() {
        "" => None,
        user => Some(person(&mut db, user).await?),
    };
    let until_us = clock::now_us() + order.length.as_us();
    db.run(sql!(
        "INSERT INTO mutes (list, name, person_id, until_us) VALUES (?, ?, ?, ?)
         ON CONFLICT (list, name, person_id) DO UPDATE SET until_us = excluded.until_us",
        list.as_str(),
        &order.name,
        person_id.unwrap_or(tables::EVERYONE),
        if lifts { 0 } else { until_us },
    ))
    .await?;
    let action = match lifts {
        true => list.pick("alert.unmuted", "finding.unmuted"),
        false => list.pick("alert.muted", "finding.muted"),
    };
    let details =
        json!({"name": order.name, "person_id": person_id, "until": clock::rfc3339(until_us)});
    Audit { action, actor: &caller.name, details }.append(&mut db).await?;
    Ok(db.commit().await?)
}

pub async fn person(db: &mut Db, user: &str) -> Result<i64, WebError> {
    let found = people::find(db, user).await?;
    found.ok_or_else(|| WebError::bad_request(format!("user: nobody is called {user:?}")))
}

#[derive(Serialize, sqlx::FromRow)]
pub(crate) struct Mute {
    pub name: String,
    #[serde(skip)]
    person_id: i64,
    #[sqlx(rename = "person")]
    pub user: Option<String>,
    #[serde(rename = "until", serialize_with = "as_time")]
    pub until_us: i64,
}

pub(crate) fn as_time<S: serde::Serializer>(time_us: &i64, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&clock::rfc3339(*time_us))
}

/// Those in force.
#[derive(Default)]
pub(crate) struct Mutes(pub Vec<Mute>);

impl Mutes {
    pub async fn load(db: &mut Db, list: List) -> sqlx::Result<Self> {
        let query = sql!(
            "SELECT m.name, m.person_id, p.name AS person, m.until_us
             FROM mutes m LEFT JOIN people p ON p.id = m.person_id
             WHERE m.list = ? AND m.until_us > ? ORDER BY m.until_us",
            list.as_str(),
            clock::now_us(),
        );
        db.all(query).await.map(Self)
    }

    pub fn cover(&self, name: &str, person_id: Option<i64>) -> bool {
        let theirs =
            |mute: &Mute| mute.person_id == tables::EVERYONE || Some(mute.person_id) == person_id;
        self.0.iter().any(|mute| mute.name == name && theirs(mute))
    }
}
