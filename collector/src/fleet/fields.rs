//! What a filter on devices can say.

use super::{Problem, gaps};
use crate::identity::Scope;
use crate::query::filter::{Fields, ListField, OtherRows, Pattern, Rows, Values};
use crate::sql;
use crate::store::Sql;
use crate::views::device_health::{self, DeviceState};

const AGENTS: OtherRows = OtherRows { name: "agents", table: device_health::agents };

pub(super) static DEVICES: Rows = Rows {
    tables: |now_us, _| device_health::devices(now_us),
    always: "TRUE",
    of_person: |id| device_health::within(Scope::Person(id)),
    id_column: "d.id",
    time_column: "d.enrolled_us",
    ordered_by_time: false,
    fields: Fields {
        own: &[
            ListField::new("device", Values::Text("CAST(d.id AS TEXT)")),
            ListField::new("user", Values::Matching(goes_by))
                .counted_as("(SELECT name FROM people WHERE id = d.person_id)"),
            ListField::new("owner", Values::Matching(is_owned_by))
                .counted_as("(SELECT name FROM people WHERE id = d.person_id AND NOT stand_in)"),
            ListField::new("host", Values::Text("d.host")),
            ListField::new("os", Values::Text("d.os")),
            ListField::new("shim", Values::Text("d.shim_version")),
            ListField::new("agent", Values::Text("(a.value ->> 'agent')")).in_any(&AGENTS),
            ListField::new("version", Values::Text("(a.value ->> 'version')")).in_any(&AGENTS),
            ListField::new("hooks", Values::Text("(a.value ->> 'hooks')")).in_any(&AGENTS),
            ListField::new("state", Values::Cases(DeviceState::WORDS, has_state))
                .counted_as("d.state"),
            ListField::new("problem", Values::Cases(Problem::WORDS, has_problem)),
            ListField::new("gaps", Values::Cases(&["open"], |_| gaps::is_open())),
        ],
        common: &[],
        text: Some(&ListField::new("text", Values::Matching(mentions))),
    },
    activity: None,
};

fn has_state(word: &str) -> Sql {
    let may_have = if word == DeviceState::Silent.as_str() { "d.may_be_silent" } else { "TRUE" };
    sql!("(? AND d.state = ?)", sql!(may_have), word)
}

fn has_problem(word: &str) -> Sql {
    word.parse().map_or(sql!("FALSE"), Problem::condition)
}

/// A stand-in has no alias, so only a device whose owner is proven has one.
fn is_owned_by(name: &Pattern) -> Sql {
    sql!("(d.person_id IN (?))", people_called(name))
}

/// By its person, its account or the person that it enrolled as, proven or not.
fn goes_by(name: &Pattern) -> Sql {
    sql!(
        "(? OR ? OR d.person_id IN (SELECT id FROM people WHERE ?)
            OR d.filed_as IN (SELECT alias FROM aliases WHERE person_id IN (?)))",
        is_owned_by(name),
        name.matches("d.account"),
        name.matches_folded(sql!("folded")),
        people_called(name),
    )
}

fn mentions(text: &Pattern) -> Sql {
    let text = text.anywhere();
    sql!("(? OR ?)", text.matches("d.host"), goes_by(&text))
}

fn people_called(name: &Pattern) -> Sql {
    sql!("SELECT person_id FROM aliases WHERE ?", name.matches_folded(sql!("alias")))
}
