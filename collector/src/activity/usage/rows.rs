//! What a filter may say of tokens, and how a total finds its repository.

use crate::query::filter::{Field, Fields, ListField, Pattern, Rows, Target, Values};
use crate::sql;
use crate::store::Sql;
use crate::views::actions::EntityKind;
use crate::views::usage::settings::{self, Setting};

pub const TARGET: Target = Target::Declared(&TOTALS);

const SESSION: &str = "x.session_id";
const MODEL: ListField = ListField::new("model", Values::Text("x.model"));

const fn field(name: &'static str, condition: fn(&Pattern) -> Sql) -> ListField {
    ListField::new(name, Values::Matching(condition))
}

/// Each has the name and the meaning of a common field, so the same filter finds the sessions.
static FIELDS: [ListField; 9] = [
    field("session", |value| Field::Session.of_session(SESSION, value)),
    field("user", |value| Field::User.of_session(SESSION, value)),
    field("host", |value| Field::Host.of_session(SESSION, value)),
    field("project", |value| Field::Project.of_session(SESSION, value)),
    field("agent", |value| Field::Agent.of_session(SESSION, value)),
    field("repo", |value| {
        sql!("EXISTS (SELECT 1 ? AND ?)", places(), Field::Repo.of_entity(value))
    }),
    MODEL,
    field("version", |value| ran_under(Setting::Version, value)),
    field("sandbox", |value| ran_under(Setting::Sandbox, value)),
];

static TOTALS: Rows = Rows {
    tables: |_, _| sql!("usage_totals x"),
    always: "x.counted",
    of_person: |id| sql!("x.session_id IN (SELECT id FROM sessions WHERE person_id = ?)", id),
    id_column: "x.id",
    time_column: "x.time_us",
    ordered_by_time: true,
    fields: Fields { own: &FIELDS, common: &[Field::Since, Field::Until], text: Some(&MODEL) },
    activity: None,
};

fn ran_under(setting: Setting, value: &Pattern) -> Sql {
    value.matches_folded(setting.at(sql!(SESSION), sql!("x.time_us"), None))
}

/// The one in which the prompt was given that the total's last request served. It is looked up
/// and not copied, so that it goes when retention or an erasure takes the prompt's content.
pub fn repository() -> Sql {
    sql!("(SELECT MIN(e.name) ?)", places())
}

fn places() -> Sql {
    sql!(
        "FROM sightings seen CROSS JOIN entities e
         WHERE seen.item_id = -? AND ? AND e.id = seen.entity_id",
        settings::prompt_at(sql!(SESSION), sql!("x.time_us")),
        EntityKind::among("seen.kind", &[EntityKind::Repository]),
    )
}
