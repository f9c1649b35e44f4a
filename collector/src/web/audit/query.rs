//! What the audit log may say of a query.
//!
//! People search for the secret that they fear has leaked, and a password can look like anything.
//! So no value is judged to be a secret: each is hidden unless there is a reason why it is none.

use std::time::Duration;

use crate::base::{clock, text};
use crate::identity::AccessKey;
use crate::query::filter::{self, Field, Fields, Filter, Sought};
use crate::sql;
use crate::store::{Db, Sql, Store};

/// For each lookup of a name. One that takes longer is hidden.
const TIME_LIMIT: Duration = Duration::from_secs(1);
/// Tools, events and ids are looked for among this many of the latest rows.
const RECENT_ROWS: i64 = 20_000;
/// A name that the collector does not know is shown if it is one word of fewer letters than
/// password rules ask for.
const MAX_PLAIN_LETTERS: usize = 7;
const MAX_DIGITS: usize = 5;
/// As Git abbreviates. If the value is a key after all, 94 bits or more of it stay unknown.
const SHOWN_OF_ID: usize = 7;
const MAX_PARAMETERS: usize = 16;
const COMMON_WORDS: &str = include_str!("common_words.txt");
/// What may stand between common words.
const SEPARATORS: &str = " -_./\\*~|=";

/// The parameters as `name=value & name=value`, with marks in place of what is hidden.
pub(super) async fn describe(
    store: &Store,
    key: &AccessKey,
    fields: Fields,
    parameters: &[(String, String)],
) -> String {
    let mut judge = Judge { fields, ..Judge::new(store, key) };
    let mut described = Vec::new();
    for (name, value) in parameters.iter().take(MAX_PARAMETERS) {
        described.push(judge.parameter(name, value).await);
    }
    if parameters.len() > MAX_PARAMETERS {
        described.push("…".to_owned());
    }
    described.join(" & ")
}

/// A filter as the audit log would show it, for anything else that is kept or handed on.
pub async fn mask_filter(store: &Store, filter: &Filter) -> sqlx::Result<String> {
    let key = AccessKey::load_or_create(store).await?;
    Ok(Judge::new(store, &key).filter(&filter.to_string()).await)
}

/// What stands for a hidden value. It is the same for the same value in any letter case, so that
/// whoever has the value can find the searches for it.
pub fn mark(key: &AccessKey, value: &str) -> String {
    let digest = key.digest("search", &text::fold(value.trim_matches('*')));
    format!("[hidden:{}]", hex::encode(&digest[..3]))
}

struct Judge<'a> {
    key: &'a AccessKey,
    store: &'a Store,
    fields: Fields,
    /// Opened for the first name that has to be looked up.
    db: Option<Db>,
    gave_up: bool,
}

impl<'a> Judge<'a> {
    fn new(store: &'a Store, key: &'a AccessKey) -> Self {
        Self { key, store, fields: Fields::default(), db: None, gave_up: false }
    }

    async fn parameter(&mut self, name: &str, value: &str) -> String {
        let shown = match name {
            "q" => self.filter(value).await,
            "by" if self.fields.all().iter().any(|field| field.as_str() == value) => {
                value.to_owned()
            }
            "since" | "until" | "hook" | "event" => self.field_value(name, value).await,
            "call" | "run" if value.parse::<u32>().is_ok() => value.to_owned(),
            "range" | "live" if has_few_digits(value) && value.len() <= 4 => value.to_owned(),
            "call" | "run" | "range" | "live" | "format" | "order" | "sort" | "state"
            | "severity" | "on" | "kind" | "rule" | "topic" => {
                let plain = is_common(value) || is_plain_name(value);
                if plain || self.is_alert_name(value).await {
                    value.to_owned()
                } else {
                    self.hide(value)
                }
            }
            // This may be the rest of a password with an `&` in it.
            _ => return self.hide(&format!("{name}={value}")),
        };
        format!("{name}={shown}")
    }

    async fn filter(&mut self, typed: &str) -> String {
        let Ok(filter) = Filter::parse(typed, self.fields) else { return self.hide(typed.trim()) };

        let mut replacements = Vec::new();
        for sought in filter.sought() {
            if !self.may_show(&sought).await {
                let replacement = self.hide(&sought.text());
                replacements.push((sought, replacement));
            }
        }
        filter.replacing(&replacements)
    }

    /// For a parameter that says what a term of a filter could.
    async fn field_value(&mut self, field: &str, value: &str) -> String {
        let term =
            format!("{field}:{}", filter::quote(value)).parse::<Filter>().unwrap_or_default();
        match term.sought().as_slice() {
            [sought] if self.may_show(sought).await => value.to_owned(),
            _ => self.hide(value),
        }
    }

    async fn may_show(&mut self, sought: &Sought<'_>) -> bool {
        let value = sought.text();
        if sought.is_time_or_keyword() || is_common(&value) {
            return true;
        }
        if sought.is_amount() {
            return has_few_digits(&value);
        }

        if matches!(sought.field(), Some(Field::Own(field)) if field.parameter.is_some()) {
            return is_plain_name(&value) || self.is_alert_name(&value).await;
        }

        let Some(names) = known_names(sought.field()) else { return false };
        match sought.field() {
            Some(_) if is_plain_name(&value) => true,
            // A short secret between wildcards could fit some session's id by chance.
            None if value.contains('*') => false,
            _ => self.ask(sought.is_among(names)).await,
        }
    }

    async fn is_alert_name(&mut self, value: &str) -> bool {
        let query = "SELECT EXISTS (SELECT 1 FROM alerts WHERE ? IN (rule, kind))
                         OR EXISTS (SELECT 1 FROM findings WHERE sign = ?)";
        self.ask(sql!(query, value, value)).await
    }

    /// No, if the database does not answer in time. It is then asked nothing more.
    async fn ask(&mut self, query: Sql) -> bool {
        if self.db.is_none() && !self.gave_up {
            self.db = self.store.snapshot(Some(clock::patience(TIME_LIMIT))).await.ok();
        }
        let answer = match &mut self.db {
            Some(db) => db.value(query).await.ok(),
            None => None,
        };
        if answer.is_none() {
            self.db = None;
            self.gave_up = true;
        }
        answer.unwrap_or(false)
    }

    fn hide(&self, value: &str) -> String {
        let start = if is_commit_or_uuid(value) { &value[..SHOWN_OF_ID] } else { "" };
        format!("{start}{}", mark(self.key, value))
    }
}

/// The names that this field can find. They are facts of the log, so an entry that repeats one
/// tells nothing new. None for a field that searches content.
fn known_names(field: Option<Field>) -> Option<Sql> {
    let recent = |column: &'static str, table: &'static str| {
        let query = "SELECT ? AS name FROM ? ORDER BY id DESC LIMIT ?";
        sql!(query, sql!(column), sql!(table), RECENT_ROWS)
    };
    Some(match field {
        None | Some(Field::Session) => sql!("SELECT external_id AS name FROM sessions"),
        Some(Field::User) => {
            sql!("SELECT alias AS name FROM aliases UNION ALL SELECT account FROM devices")
        }
        Some(Field::Host) => {
            sql!("SELECT host AS name FROM devices UNION ALL SELECT host FROM sessions")
        }
        Some(Field::Project) => sql!("SELECT project AS name FROM sessions"),
        Some(Field::Agent) => sql!("SELECT agent AS name FROM sessions"),
        Some(Field::Hook) => recent("hook", "hook_runs"),
        Some(Field::Event) => recent("event", "records"),
        Some(Field::Mode) => recent("mode", "records"),
        Some(Field::Tool) => recent("tool", "tool_calls"),
        Some(Field::Call) => recent("tool_use_id", "tool_calls"),
        Some(Field::Subagent) => recent("subagent", "tool_calls"),
        Some(Field::Mcp) => {
            let tools = sql!("SELECT name FROM (?) AS tools", recent("tool", "tool_calls"));
            let separator = Sql::by_engine(sql!("instr"), sql!("strpos"));
            sql!(
                "SELECT substr(name, 6, ?(substr(name, 6) || '__', '__') - 1) AS name
                 FROM (?) AS names WHERE name LIKE 'mcp%'",
                separator,
                tools,
            )
        }
        Some(_) => return None,
    })
}

/// Whether it is made only of words that everybody searches for, as `git push --force` is.
fn is_common(value: &str) -> bool {
    let is_listed = |word: &str| {
        COMMON_WORDS.split_whitespace().any(|common| common.eq_ignore_ascii_case(word))
    };
    let is_short_flag = |word: &str| {
        let letters = word.strip_prefix('-').unwrap_or_default();
        (1..=2).contains(&letters.len()) && letters.bytes().all(|byte| byte.is_ascii_alphabetic())
    };

    let mut words = value
        .split(' ')
        .filter(|word| !is_short_flag(word))
        .flat_map(|word| word.split(|character| SEPARATORS.contains(character)));
    words.all(|word| word.is_empty() || is_listed(word))
}

fn is_plain_name(value: &str) -> bool {
    let word = value.trim_matches('*');
    word.len() <= MAX_PLAIN_LETTERS
        && word.starts_with(|first: char| first.is_ascii_alphabetic())
        && word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
}

fn has_few_digits(value: &str) -> bool {
    value.bytes().filter(u8::is_ascii_digit).count() <= MAX_DIGITS
}

fn is_commit_or_uuid(value: &str) -> bool {
    let lengths: Vec<usize> = value.split('-').map(str::len).collect();
    value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
        && matches!(lengths[..], [40] | [8, 4, 4, 4, 12])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn everyday_commands_and_files_are_common_and_passwords_are_not() {
        for value in ["rm -rf", "git push --force", ".env", "*.pem", "~/.ssh/id_rsa", "Bash", "*"] {
            assert!(is_common(value), "{value}");
        }
        for value in ["dragon", "git1", "git!", "root", "correct horse", "curl -u a:b", "-abc"] {
            assert!(!is_common(value), "{value}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_generated_password_passes_for_a_word(password in "[!-~]{2,30}[a-zA-Z0-9]{6}") {
            prop_assert!(!is_common(&password) && !is_plain_name(&password));
        }

        /// Whatever a filter's text is, nothing but its syntax is left once its values are gone.
        #[test]
        fn every_value_of_a_filter_can_be_replaced(
            pieces in prop::collection::vec(
                prop::sample::select(vec![
                    "Z", "Z", "Zé", " ", " ", "\"", "'", "“", "”", "(", ")", "*", "-", ":", "file:",
                    "user:", " OR ", "NOT ", "//", "\u{feff}",
                ]),
                1..10,
            )
        ) {
            if let Ok(filter) = pieces.concat().parse::<Filter>() {
                let all = filter.sought().into_iter().map(|sought| (sought, "?".to_owned()));
                let left = filter.replacing(&all.collect::<Vec<_>>());
                prop_assert!(!left.contains(['Z', 'é']), "{}", left);
            }
        }
    }
}
