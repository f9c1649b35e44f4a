//! Mutes: a rule or a kind of finding is still listed, and sends nothing.
//!
//! Whoever mutes findings means those that they have seen, so a graver one still comes through.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Queue, Severity, Triage, tables};
use crate::base::ids::PersonId;
use crate::base::values::Span;
use crate::base::{Error, clock};
use crate::identity::{Caller, people};
use crate::log::{Audit, AuditAction};
use crate::query::{Time, as_time};
use crate::sql;
use crate::store::Db;

/// Mutes a rule or kind for a length of time such as 1d. 0s lifts the mute.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MuteOrder {
    name: String,
    /// Empty for everyone.
    #[serde(default)]
    user: String,
    /// The gravest that it covers. For a kind of finding, that of the latest one by default.
    #[serde(default)]
    severity: String,
    #[serde(rename = "for")]
    #[schemars(with = "String")]
    length: Span,
}

pub(super) async fn mute(
    triage: &Triage,
    caller: &Caller,
    list: Queue,
    order: MuteOrder,
) -> Result<(), Error> {
    let (names, lifts) = (&triage.names, order.length.0.is_zero());
    if !names.contains(&order.name) && !lifts {
        return Err(Error::refused(format!("name: expected one of: {}", names.join(", "))));
    }
    let mut db = triage.site.store.write().await?;
    let person_id = match order.user.trim() {
        "" => None,
        user => Some(person(&mut db, user).await?),
    };
    let severity = match (order.severity.as_str(), list) {
        ("", Queue::Alerts) => None,
        ("", Queue::Findings) => Some(latest_severity(&mut db, &order.name, person_id).await?),
        (word, _) => {
            Some(word.parse().map_err(|error| Error::Refused(format!("severity: {error}")))?)
        }
    };
    let until_us = clock::now_us() + order.length.as_us();
    let kept_until_us = if lifts { 0 } else { until_us };
    tables::set_mute(&mut db, list, &order.name, person_id, severity, kept_until_us).await?;

    let action = match lifts {
        true => list.pick(AuditAction::AlertUnmuted, AuditAction::FindingUnmuted),
        false => list.pick(AuditAction::AlertMuted, AuditAction::FindingMuted),
    };
    let details = json!({
        "name": order.name, "person_id": person_id, "severity": severity,
        "until": clock::rfc3339(until_us),
    });
    Audit { action, actor: &caller.name, details }.append(&mut db).await?;
    Ok(db.commit().await?)
}

/// Of a kind of finding. Where there has been none, only a critical one is taken to be graver.
async fn latest_severity(
    db: &mut Db,
    kind: &str,
    person_id: Option<PersonId>,
) -> sqlx::Result<Severity> {
    let theirs = match person_id {
        Some(id) => sql!("session_id IN (SELECT id FROM sessions WHERE person_id = ?)", id),
        None => sql!("TRUE"),
    };
    let query = "SELECT severity FROM findings WHERE kind = ? AND NOT hidden AND ?
                 ORDER BY time_us DESC, id DESC LIMIT 1";
    let latest: Vec<String> = db.column(sql!(query, kind, theirs)).await?;
    Ok(latest.first().and_then(|word| word.parse().ok()).unwrap_or(Severity::High))
}

pub async fn person(db: &mut Db, user: &str) -> Result<PersonId, Error> {
    let found = people::find(db, user).await?;
    found.ok_or_else(|| Error::refused(format!("user: nobody is called {user:?}")))
}

/// A mute in force.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub(crate) struct Mute {
    pub name: String,
    #[serde(skip)]
    person_id: PersonId,
    #[sqlx(rename = "person")]
    pub user: Option<String>,
    /// It covers nothing graver.
    pub severity: Option<String>,
    #[serde(skip)]
    pub since_us: i64,
    #[serde(rename = "until", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub until_us: i64,
}

/// Those in force.
#[derive(Default)]
pub(crate) struct Mutes(pub Vec<Mute>);

impl Mutes {
    pub async fn load(db: &mut Db, list: Queue) -> sqlx::Result<Self> {
        let query = sql!(
            "SELECT m.name, m.person_id, p.name AS person, m.severity, m.since_us, m.until_us
             FROM mutes m LEFT JOIN people p ON p.id = m.person_id
             WHERE m.list = ? AND m.until_us > ? ORDER BY m.until_us",
            list.as_str(),
            clock::now_us(),
        );
        db.all(query).await.map(Self)
    }

    /// The mute that covers such an alert or finding, if there is one.
    pub fn covering(
        &self,
        name: &str,
        person_id: Option<PersonId>,
        severity: Severity,
    ) -> Option<&Mute> {
        self.0.iter().find(|mute| {
            let gravest = mute.severity.as_deref().and_then(|word| word.parse::<Severity>().ok());
            mute.name == name
                && (mute.person_id == tables::EVERYONE || Some(mute.person_id) == person_id)
                && gravest.is_none_or(|gravest| severity <= gravest)
        })
    }
}
