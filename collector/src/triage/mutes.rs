//! Mutes: a rule or a kind of finding is still listed, and sends nothing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Queue, Triage, tables};
use crate::base::ids::PersonId;
use crate::base::values::Span;
use crate::base::{Error, clock};
use crate::identity::{Caller, people};
use crate::log::Audit;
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
    let until_us = clock::now_us() + order.length.as_us();
    tables::set_mute(&mut db, list, &order.name, person_id, if lifts { 0 } else { until_us })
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
            "SELECT m.name, m.person_id, p.name AS person, m.until_us
             FROM mutes m LEFT JOIN people p ON p.id = m.person_id
             WHERE m.list = ? AND m.until_us > ? ORDER BY m.until_us",
            list.as_str(),
            clock::now_us(),
        );
        db.all(query).await.map(Self)
    }

    pub fn cover(&self, name: &str, person_id: Option<PersonId>) -> bool {
        let theirs =
            |mute: &Mute| mute.person_id == tables::EVERYONE || Some(mute.person_id) == person_id;
        self.0.iter().any(|mute| mute.name == name && theirs(mute))
    }
}
