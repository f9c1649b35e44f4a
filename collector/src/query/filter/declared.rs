//! How a feature declares a list: its tables and its fields. This module knows none of them.

use super::{Field, Pattern, Target};
use crate::base::ids::PersonId;
use crate::identity::Scope;
use crate::store::Sql;

/// Where the rows of a feature's list are.
#[derive(Debug)]
pub struct Rows {
    /// What follows `FROM`, as of a time and as a scope may see it.
    pub tables: fn(i64, Scope) -> Sql,
    /// The condition that makes a row one of the list's.
    pub always: &'static str,
    /// The condition for the rows that a person may see. A caller who is no person sees none.
    pub of_person: fn(Option<PersonId>) -> Sql,
    pub id_column: &'static str,
    pub time_column: &'static str,
    /// Otherwise the order is that of the ids.
    pub ordered_by_time: bool,
    pub fields: Fields,
    /// Without it, the only common fields that the list can have are `since` and `until`.
    /// With it, the tables must have the session as `s`, and the record's id as `x.record_id`.
    pub activity: Option<Activity>,
}

/// Makes a condition on a row out of one on what an agent did, which it can ask for any target.
pub type Activity = fn(&dyn Fn(Target) -> Sql) -> Sql;

/// What a filter may say on one list.
#[derive(Clone, Copy, Debug)]
pub struct Fields {
    /// One with the name of a common field leaves to that the values that it does not take.
    pub own: &'static [ListField],
    pub common: &'static [Field],
    /// What free text means, if not what it does among records.
    pub text: Option<&'static ListField>,
}

#[derive(Debug)]
pub struct ListField {
    pub name: &'static str,
    pub values: Values,
    /// Whether any of some rows beside the list's own meets a condition. Terms of such fields that
    /// stand side by side are about one of those rows.
    pub in_any: Option<&'static OtherRows>,
    /// With this description, the field is a parameter of the list's routes too.
    pub parameter: Option<&'static str>,
    /// The column to count by, where the values have conditions and name none.
    pub counted_as: Option<&'static str>,
    /// For a scanned field, a condition that finds a row just as its text does.
    pub also_found: Option<fn(&Pattern) -> Sql>,
}

#[derive(Debug)]
pub struct OtherRows {
    pub name: &'static str,
    /// What follows `FROM`, for one row of the list.
    pub table: fn() -> Sql,
}

/// What a field takes, and where it looks. No condition may be null.
#[derive(Debug)]
pub enum Values {
    /// Any text in this column.
    Text(&'static str),
    /// One of these words, in this column.
    Words(&'static [&'static str], &'static str),
    /// Likewise, from the least up. As a parameter, a word stands for those above it too.
    Scale(&'static [&'static str], &'static str),
    /// One of these words, each with a condition of its own.
    Cases(&'static [&'static str], fn(&str) -> Sql),
    /// Any text, with a condition of its own.
    Matching(fn(&Pattern) -> Sql),
    /// Text that SQL cannot read. Items are loaded, and asked with `Item::holds`.
    Scanned,
}

impl ListField {
    pub const fn new(name: &'static str, values: Values) -> Self {
        Self { name, values, in_any: None, parameter: None, counted_as: None, also_found: None }
    }

    pub const fn in_any(self, rows: &'static OtherRows) -> Self {
        Self { in_any: Some(rows), ..self }
    }

    pub const fn also_parameter(self, description: &'static str) -> Self {
        Self { parameter: Some(description), ..self }
    }

    pub const fn counted_as(self, column: &'static str) -> Self {
        Self { counted_as: Some(column), ..self }
    }

    pub const fn also_found(self, condition: fn(&Pattern) -> Sql) -> Self {
        Self { also_found: Some(condition), ..self }
    }

    pub fn words(&self) -> Option<&'static [&'static str]> {
        match self.values {
            Values::Words(words, _) | Values::Scale(words, _) | Values::Cases(words, _) => {
                Some(words)
            }
            Values::Text(_) | Values::Matching(_) | Values::Scanned => None,
        }
    }
}

impl Fields {
    pub fn all(self) -> Vec<Field> {
        let own = self.own.iter().map(Field::Own);
        let is_new = |field: &Field| self.own.iter().all(|own| own.name != field.as_str());
        own.chain(self.common.iter().copied().filter(is_new)).collect()
    }
}

impl Default for Fields {
    fn default() -> Self {
        Self { own: &[], common: Field::ALL, text: None }
    }
}

impl PartialEq for ListField {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl PartialEq for OtherRows {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl PartialEq for Rows {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
