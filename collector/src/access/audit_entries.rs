//! Reads the log's entries about the collector itself, newest first.

use std::collections::HashMap;

use hooktrail_core::words;
use serde_json::Value;

use crate::base::text;
use crate::identity::AccessKey;
use crate::store::{Db, Sql};
use crate::web::audit::mark;
use crate::{log, sql};

const PAGE: usize = 100;
/// Names and details are compressed content, so a search reads entries one by one: this many.
const MAX_SEARCHED: i64 = 10_000;

words! {
    pub enum Topic {
        All = "all",
        SignIns = "sign-ins",
        Views = "views",
        Downloads = "downloads",
        Changes = "changes",
    }
}

impl Topic {
    fn condition(self) -> Sql {
        sql!(match self {
            // The collector signs these by itself, all day.
            Self::All => "event <> 'checkpoint'",
            Self::SignIns => "event LIKE 'sign_in.%'",
            Self::Views => "event LIKE 'content.viewed%'",
            Self::Downloads => "event = 'content.downloaded'",
            Self::Changes => {
                "event NOT LIKE 'sign_in.%' AND event NOT LIKE 'content.viewed%'
                 AND event NOT IN ('content.downloaded', 'checkpoint')"
            }
        })
    }
}

pub struct Entry {
    pub id: i64,
    pub time_us: i64,
    pub action: String,
    /// Gone once the content has expired.
    pub actor: Option<String>,
    pub details: Vec<(String, String)>,
}

impl Entry {
    fn read((id, time_us, action, body): (i64, i64, String, Option<Vec<u8>>)) -> Self {
        let body = body.and_then(|body| log::decode(&body)).map(|it| it.body).unwrap_or_default();
        let details = body["details"].as_object().into_iter().flatten();
        let details = details.filter_map(|(name, value)| match value {
            Value::Null => None,
            Value::String(text) => (!text.is_empty()).then(|| (name.clone(), text.clone())),
            other => Some((name.clone(), other.to_string())),
        });
        let actor = body["actor"].as_str().map(str::to_owned);
        Self { id, time_us, action, actor, details: details.collect() }
    }

    fn holds(&self, folded_word: &str) -> bool {
        let values = self.details.iter().map(|(_, value)| value);
        let mut texts = [&self.action].into_iter().chain(&self.actor).chain(values);
        texts.any(|text| text::fold(text).contains(folded_word))
    }
}

/// What somebody looks for. A value that the log hides is found by its mark.
struct Words {
    /// Each is folded, and has its mark beside it.
    each: Vec<(String, String)>,
    mark_of_phrase: String,
}

impl Words {
    fn new(typed: &str, key: &AccessKey) -> Self {
        let each = typed.split_whitespace().map(|word| (text::fold(word), mark(key, word)));
        Self { each: each.collect(), mark_of_phrase: mark(key, typed.trim().trim_matches('"')) }
    }

    fn are_in(&self, entry: &Entry) -> bool {
        self.each.iter().all(|(word, mark)| entry.holds(word) || entry.holds(mark))
            || entry.holds(&self.mark_of_phrase)
    }
}

/// Puts a name in place of each `person_id`, unless that person has been merged into another.
async fn name_people(db: &mut Db, entries: &mut [Entry]) -> sqlx::Result<()> {
    let details = entries.iter_mut().flat_map(|entry| &mut entry.details);
    let mut mentions: Vec<(i64, &mut (String, String))> = Vec::new();
    for detail in details {
        if let ("person_id", Ok(id)) = (detail.0.as_str(), detail.1.parse()) {
            mentions.push((id, detail));
        }
    }
    let ids = Sql::in_ints(mentions.iter().map(|(id, _)| *id));
    let names = db.all(sql!("SELECT id, name FROM people WHERE id ?", ids)).await?;
    let names: HashMap<i64, String> = names.into_iter().collect();
    for (id, detail) in mentions {
        if let Some(name) = names.get(&id) {
            *detail = ("person".to_owned(), name.clone());
        }
    }
    Ok(())
}

/// Entries before the record `before` that hold all of `words`, and where to go on from.
pub async fn find(
    db: &mut Db,
    topic: Topic,
    words: &str,
    mut before: i64,
) -> sqlx::Result<(Vec<Entry>, Option<i64>)> {
    const STEP: i64 = 2 * PAGE as i64;
    let search = Words::new(words, &AccessKey::load(db).await?);
    let mut found = Vec::new();
    for _ in 0..MAX_SEARCHED / STEP {
        let query = sql!(
            "SELECT id, time_us, COALESCE(event, ''), (SELECT body FROM contents WHERE record_id = id)
             FROM records WHERE kind = 'audit' AND id < ? AND ? ORDER BY id DESC LIMIT ?",
            before,
            topic.condition(),
            STEP,
        );
        let rows = db.all(query).await?;
        let at_end = rows.len() < STEP as usize;
        let mut entries: Vec<Entry> = rows.into_iter().map(Entry::read).collect();
        name_people(db, &mut entries).await?;
        for entry in entries {
            if found.len() == PAGE {
                return Ok((found, Some(before)));
            }
            before = entry.id;
            if search.are_in(&entry) {
                found.push(entry);
            }
        }
        if at_end {
            return Ok((found, None));
        }
    }
    Ok((found, Some(before)))
}
