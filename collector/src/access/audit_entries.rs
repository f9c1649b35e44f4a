//! The list of the log's entries about the collector itself.

use std::sync::Arc;

use hooktrail_core::words;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::audit_names;
use crate::base::ids::SessionId;
use crate::base::text;
use crate::identity::AccessKey;
use crate::query::filter::{Field, Fields, ListField, Pattern, Rows, Target, Values};
use crate::query::{Item, Time, as_time};
use crate::store::{Db, Sql};
use crate::web::audit::sessions::{SessionSet, has_id, has_owner, saw, saw_among_few};
use crate::web::audit::{SESSION_KEYS, mark};
use crate::{log, sql};

pub const TOPIC: ListField = ListField::new("topic", Values::Cases(Topic::WORDS, is_about))
    .also_parameter("Only the entries about this.");
/// Names and details are compressed content, so a search reads entries one by one.
pub const ACTOR: ListField = ListField::new("actor", Values::Scanned);

const SESSION: ListField = ListField::new("session", Values::Matching(|id| saw(has_id(id))));
/// Whose sessions were seen, as on every other list. Who saw them is the actor.
const USER: ListField = ListField::new("user", Values::Matching(|name| saw(has_owner(name))));
const TEXT: ListField = ListField::new("text", Values::Scanned).also_found(saw_what_it_names);

/// The details that hold a person's number, each with the one that gets their name.
const PEOPLE: [(&str, &str); 4] = [
    ("person_id", "person"),
    ("previous_id", "previous"),
    ("from_id", "from"),
    ("into_id", "into"),
];
const MAX_LISTED_SESSIONS: usize = 100;
/// From this length on, hex digits are taken for the start of an id.
const MIN_ABBREVIATION: usize = 7;

static AUDIT_LOG: Rows = Rows {
    tables: |_, _| sql!("records r"),
    // The collector writes these by itself, all day. Sessions are shown with their reader's entry.
    always: "r.kind = 'audit' AND r.event NOT IN ('checkpoint', 'content.sessions_seen')",
    of_person: |_| sql!("FALSE"),
    id_column: "r.id",
    time_column: "r.time_us",
    ordered_by_time: false,
    fields: Fields {
        own: &[ListField::new("action", Values::Text("r.event")), ACTOR, SESSION, USER, TOPIC],
        common: &[Field::Since, Field::Until],
        text: Some(&TEXT),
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
        Topic::Downloads => "r.event IN ('content.downloaded', 'bundle.created')",
        Topic::Changes => {
            "r.event NOT LIKE 'sign_in.%' AND r.event NOT LIKE 'content.viewed%'
             AND r.event NOT IN ('content.downloaded', 'bundle.created')"
        }
    })
}

fn saw_what_it_names(word: &Pattern) -> Sql {
    let id = match word.exact() {
        Some(start) if is_abbreviation(start) => word.clone().then_anything(),
        _ => word.clone(),
    };
    saw_among_few(sql!("(? OR ?)", has_id(&id), has_owner(word)))
}

fn is_abbreviation(word: &str) -> bool {
    word.len() >= MIN_ABBREVIATION && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A number counts only as a whole, so that `/sessions/2` is not found in `/sessions/20`.
fn occurs_in(pattern: &Pattern, text: &str) -> bool {
    let Some(word) = pattern.exact().filter(|word| !is_abbreviation(word)) else {
        return pattern.anywhere().describes(text);
    };
    let (word, text) = (text::fold(word), text::fold(text));
    let is_digit = |letter: char| letter.is_ascii_digit();

    text.match_indices(&word).any(|(start, _)| {
        let runs_in = word.starts_with(is_digit) && text[..start].ends_with(is_digit);
        let runs_on = word.ends_with(is_digit) && text[start + word.len()..].starts_with(is_digit);
        !runs_in && !runs_on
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
    /// How many sessions the actor was shown.
    pub sessions: i64,
    /// The first 100 of them, by their ids in /sessions.
    pub session_keys: Vec<SessionId>,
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
    fn read(stored: Stored, seen: SessionSet, key: Arc<AccessKey>) -> Self {
        let record = stored.body.and_then(|body| log::decode(&body));
        let body = record.map(|record| record.body).unwrap_or_default();
        let mut details = body["details"].as_object().cloned().unwrap_or_default();
        details.retain(|name, _| name != SESSION_KEYS);

        Self {
            id: stored.id,
            time_us: stored.time_us,
            action: stored.action,
            actor: body["actor"].as_str().map(str::to_owned),
            details,
            sessions: seen.count(),
            session_keys: seen.ids().take(MAX_LISTED_SESSIONS).collect(),
            key,
        }
    }

    fn number(&self, detail: &str) -> Option<i64> {
        self.details.get(detail)?.as_i64()
    }

    /// In other entries, the token is the one that was acted on.
    fn actors_token(&self) -> Option<i64> {
        let is_actors = ["content.", "sign_in."].iter().any(|lead| self.action.starts_with(lead));
        self.number("token_id").filter(|_| is_actors)
    }

    /// The details that say something, as a person reads them.
    pub fn shown_details(&self) -> Vec<(&str, String)> {
        let is_named = |detail: &str| {
            PEOPLE.iter().any(|(id, name)| *id == detail && self.details.contains_key(*name))
        };
        let shown = self.details.iter().filter_map(|(name, value)| match value {
            Value::Null => None,
            Value::Number(_) if is_named(name) => None,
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
        let mut seen = SessionSet::of_entries(db, ids).await?;
        let mut entries = Vec::from_iter(rows.map(|row| {
            let seen = seen.remove(&row.id).unwrap_or_default();
            Self::read(row, seen, key.clone())
        }));

        name_people(db, &mut entries).await?;
        name_tokens(db, &mut entries).await?;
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
            // An unnamed token is also found without its number.
            let actor = self.actor.as_deref();
            let role = actor.and_then(|actor| Some(actor.split_once(" #")?.0));
            return actor.into_iter().chain(role).any(|name| pattern.describes(name));
        }

        // A value that the log hides is found by its mark.
        let mark = mark(&self.key, &pattern.unquoted());
        let details = self.shown_details();
        let values = details.iter().map(|(_, value)| value);
        let mut texts = [&self.action].into_iter().chain(&self.actor).chain(values);
        texts.any(|text| occurs_in(pattern, text) || text.contains(&mark))
    }
}

async fn name_people(db: &mut Db, entries: &mut [AuditItem]) -> sqlx::Result<()> {
    let mut ids = Vec::new();
    for entry in entries.iter() {
        let nameless = PEOPLE.iter().filter(|(_, name)| !entry.details.contains_key(*name));
        ids.extend(nameless.filter_map(|(id, _)| entry.number(id)));
    }
    let first_entry = entries.iter().map(|entry| entry.id).min().unwrap_or_default();
    let names = audit_names::of_people(db, &ids, first_entry).await?;

    for entry in entries {
        for (id, detail) in PEOPLE {
            if let Some(name) = entry.number(id).and_then(|id| names.get(&id)) {
                entry.details.entry(detail).or_insert(name.as_str().into());
            }
        }
    }
    Ok(())
}

async fn name_tokens(db: &mut Db, entries: &mut [AuditItem]) -> sqlx::Result<()> {
    let ids = Vec::from_iter(entries.iter().filter_map(AuditItem::actors_token));
    let names = audit_names::of_unnamed_tokens(db, ids).await?;

    for entry in entries {
        if let Some(name) = entry.actors_token().and_then(|id| names.get(&id)) {
            entry.actor = Some(name.clone());
        }
    }
    Ok(())
}
