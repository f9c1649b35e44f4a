//! The list of the log's entries about the collector itself.

use std::collections::HashMap;
use std::sync::Arc;

use hooktrail_core::words;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::identity::AccessKey;
use crate::query::filter::{Field, Fields, ListField, Pattern, Rows, Target, Values};
use crate::query::{Item, Time, as_time};
use crate::store::{Db, Sql};
use crate::web::audit::mark;
use crate::{log, sql};

pub const TOPIC: ListField = ListField::new("topic", Values::Cases(Topic::WORDS, is_about))
    .also_parameter("Only the entries about this.");
/// Names and details are compressed content, so a search reads entries one by one.
pub const ACTOR: ListField = ListField::new("actor", Values::Scanned);

static AUDIT_LOG: Rows = Rows {
    tables: |_, _| sql!("records r"),
    // The collector signs checkpoints by itself, all day.
    always: "r.kind = 'audit' AND r.event <> 'checkpoint'",
    of_person: |_| sql!("FALSE"),
    id_column: "r.id",
    time_column: "r.time_us",
    ordered_by_time: false,
    fields: Fields {
        own: &[ListField::new("action", Values::Text("r.event")), ACTOR, TOPIC],
        common: &[Field::Since, Field::Until],
        text: Some(&ListField::new("text", Values::Scanned)),
    },
    activity: None,
};

words! {
    pub enum Topic {
        All = "all",
        SignIns = "sign-ins",
        Views = "views",
        Downloads = "downloads",
        Changes = "changes",
    }
}

fn is_about(topic: &str) -> Sql {
    sql!(match topic.parse().unwrap_or(Topic::All) {
        Topic::All => "TRUE",
        Topic::SignIns => "r.event LIKE 'sign_in.%'",
        Topic::Views => "r.event LIKE 'content.viewed%'",
        Topic::Downloads => "r.event = 'content.downloaded'",
        Topic::Changes => {
            "r.event NOT LIKE 'sign_in.%' AND r.event NOT LIKE 'content.viewed%'
             AND r.event <> 'content.downloaded'"
        }
    })
}

/// Something that was done to the collector.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "AuditRecord")]
pub struct AuditItem {
    /// The id in /records.
    pub id: i64,
    #[serde(rename = "time", serialize_with = "as_time")]
    #[schemars(with = "Time")]
    pub time_us: i64,
    pub action: String,
    /// Null once the content has expired.
    pub actor: Option<String>,
    /// They depend on the action. Beside a `person_id` stands the name of that `person`.
    details: Map<String, Value>,
    /// What the marks of hidden values were made with.
    #[serde(skip)]
    key: Arc<AccessKey>,
}

#[derive(sqlx::FromRow)]
struct Stored {
    id: i64,
    time_us: i64,
    action: String,
    body: Option<Vec<u8>>,
}

impl AuditItem {
    fn read(stored: Stored, key: Arc<AccessKey>) -> Self {
        let record = stored.body.and_then(|body| log::decode(&body));
        let body = record.map(|record| record.body).unwrap_or_default();
        Self {
            id: stored.id,
            time_us: stored.time_us,
            action: stored.action,
            actor: body["actor"].as_str().map(str::to_owned),
            details: body["details"].as_object().cloned().unwrap_or_default(),
            key,
        }
    }

    fn person_id(&self) -> Option<i64> {
        self.details.get("person_id")?.as_i64()
    }

    /// The details that say something, as a person reads them.
    pub fn shown_details(&self) -> Vec<(&str, String)> {
        let is_named = self.details.contains_key("person");
        let shown = self.details.iter().filter_map(|(name, value)| match value {
            Value::Null => None,
            Value::Number(_) if is_named && name == "person_id" => None,
            Value::String(text) => (!text.is_empty()).then(|| (name.as_str(), text.clone())),
            other => Some((name.as_str(), other.to_string())),
        });
        shown.collect()
    }
}

impl Item for AuditItem {
    const TARGET: Target = Target::Declared(&AUDIT_LOG);
    const LIST: &'static str = "audit";
    const NOUN: &'static str = "audit record";
    const LOADED_AT_ONCE: usize = 200;

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let key = Arc::new(AccessKey::load(db).await?);
        let query = sql!(
            "SELECT id, time_us, event AS action,
               (SELECT body FROM contents WHERE record_id = id) AS body
             FROM records WHERE id ?",
            Sql::in_ints(ids.iter().copied()),
        );
        let rows = db.all::<Stored>(query).await?.into_iter();
        let mut entries = Vec::from_iter(rows.map(|row| Self::read(row, key.clone())));
        name_people(db, &mut entries).await?;
        Ok(entries)
    }

    fn id(&self) -> i64 {
        self.id
    }

    /// The actor is in the content, and so also tells whether there is any left.
    fn value_of(&self, _field: &ListField) -> Option<String> {
        self.actor.clone()
    }

    fn holds(&self, field: &ListField, pattern: &Pattern) -> bool {
        if *field == ACTOR {
            return self.actor.as_ref().is_some_and(|actor| pattern.describes(actor));
        }

        // A value that the log hides is found by its mark.
        let (anywhere, mark) = (pattern.anywhere(), mark(&self.key, &pattern.unquoted()));
        let details = self.shown_details();
        let values = details.iter().map(|(_, value)| value);
        let mut texts = [&self.action].into_iter().chain(&self.actor).chain(values);
        texts.any(|text| anywhere.describes(text) || text.contains(&mark))
    }
}

/// Adds a name to each `person_id`, unless that person has been merged into another.
async fn name_people(db: &mut Db, entries: &mut [AuditItem]) -> sqlx::Result<()> {
    let ids = Sql::in_ints(entries.iter().filter_map(AuditItem::person_id));
    let names = db.all(sql!("SELECT id, name FROM people WHERE id ?", ids)).await?;
    let names: HashMap<i64, String> = names.into_iter().collect();
    for entry in entries {
        if let Some(name) = entry.person_id().and_then(|id| names.get(&id)) {
            entry.details.entry("person").or_insert(name.as_str().into());
        }
    }
    Ok(())
}
