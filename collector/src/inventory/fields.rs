//! What the inventory's lists share. Each calls its own row `x`, and that row's device `d`.

use hooktrail_core::wire::{ItemKind, ItemScope, Trait};
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::ids::{DeviceId, PersonId};
use crate::query::filter::{Field, ListField, Pattern, Values};
use crate::sql;
use crate::store::Sql;
use crate::views::device_health::is_at_work;
use crate::views::inventory::GUARD;

/// Those that a shim reports, and then the collector's own.
const TRAITS: &[&str] = &{
    let mut words = [GUARD; Trait::WORDS.len() + 1];
    words.split_at_mut(Trait::WORDS.len()).0.copy_from_slice(Trait::WORDS);
    words
};

pub(super) const TIMES: &[Field] = &[Field::Since, Field::Until];

pub(super) const USER: ListField = ListField::new("user", Values::Matching(goes_by))
    .counted_as("(SELECT name FROM people WHERE id = d.person_id)");
pub(super) const HOST: ListField = ListField::new("host", Values::Text("d.host"));
pub(super) const DEVICE: ListField =
    ListField::new("device", Values::Matching(|pattern| is_id("d.id", pattern)))
        .counted_as("CAST(d.id AS TEXT)");
pub(super) const AGENT: ListField = ListField::new("agent", Values::Text("x.agent"));
pub(super) const KIND: ListField = ListField::new("kind", Values::Words(ItemKind::WORDS, "x.kind"))
    .also_parameter("A kind of item.");
pub(super) const NAME: ListField = ListField::new("name", Values::Text("x.name"));
pub(super) const SCOPE: ListField =
    ListField::new("scope", Values::Words(ItemScope::WORDS, "x.scope"));
pub(super) const PROJECT: ListField = ListField::new("project", Values::Text("x.project"));
pub(super) const DIGEST: ListField = ListField::new(
    "digest",
    Values::Matching(|start| start.clone().then_anything().matches("x.digest")),
)
.counted_as("x.digest");
pub(super) const TRAIT: ListField = ListField::new(
    "trait",
    Values::Cases(TRAITS, |word| sql!("x.traits LIKE ?", format!("% {word} %"))),
);
pub(super) const TEXT: ListField = ListField::new(
    "text",
    Values::Matching(|pattern| pattern.anywhere().matches("(x.name || ' ' || x.detail)")),
);

/// A column that has blanks between its words.
#[derive(sqlx::Type)]
#[sqlx(transparent, no_pg_array)]
pub struct Words(String);

impl From<Words> for Vec<String> {
    fn from(Words(column): Words) -> Self {
        column.split_whitespace().map(str::to_owned).collect()
    }
}

/// Whose an item is.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Holder {
    pub device_id: DeviceId,
    pub host: String,
    pub user: Option<String>,
}

impl Holder {
    pub(super) const COLUMNS: &str =
        r#"d.host, (SELECT name FROM people WHERE id = d.person_id) AS "user""#;
}

/// What joins `d`, if it can still report. A finished CI job reaches nothing any more.
pub(super) fn device_in_service(id: &'static str, now_us: i64) -> Sql {
    sql!("JOIN devices d ON d.id = ? AND ?", sql!(id), is_at_work("d.id", now_us))
}

pub(super) fn of_person(id: Option<PersonId>) -> Sql {
    sql!("d.person_id = ?", id)
}

pub(super) fn is_id(column: &'static str, pattern: &Pattern) -> Sql {
    match pattern.exact().and_then(|id| id.parse::<i64>().ok()) {
        Some(id) => sql!("(? = ?)", sql!(column), id),
        None => pattern.matches_folded(sql!("CAST(? AS TEXT)", sql!(column))),
    }
}

fn goes_by(name: &Pattern) -> Sql {
    sql!(
        "(d.person_id IN (SELECT person_id FROM aliases WHERE ? UNION SELECT id FROM people WHERE ?))",
        name.matches_folded(sql!("alias")),
        name.matches_folded(sql!("folded")),
    )
}
