//! The one filter language of search, alerts, retention and exports. docs/search.md describes it.
//!
//! A filter compiles to a condition that gives the same rows on both engines and is never null,
//! so it can be negated. What was typed reaches SQL only as bound values.

mod compile;
mod declared;
mod edit;
mod entities;
mod error;
mod field;
mod mask;
mod parse;
mod pasted;
mod pattern;
mod scanned;
mod shortcut;
mod syntax;
mod target;
#[cfg(test)]
mod tests;
mod trial;
mod value;

use std::fmt;

pub use compile::actions::{has_gap, is_partly_read};
pub use compile::{FieldValues, ValueSource};
pub use declared::{Fields, ListField, OtherRows, Rows, Values};
pub use error::FilterError;
pub use field::Field;
pub use mask::Sought;
pub use pattern::{Pattern, quote};
pub use scanned::{Doubt, Found, ScannedTerm};
pub use target::Target;
pub use trial::Trial;

use crate::store::Sql;
use syntax::{Node, Term};
use value::Value;

/// The default matches everything. It prints as it was typed.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    source: String,
    /// All of these must hold.
    clauses: Vec<Node>,
    fields: Fields,
}

impl Filter {
    /// For a list with these fields. [`str::parse`] knows only the common ones.
    pub fn parse(text: &str, fields: Fields) -> Result<Self, FilterError> {
        let source = hooktrail_core::text::strip_bom(text).trim();
        Ok(Self { clauses: parse::clauses(source, fields)?, source: source.to_owned(), fields })
    }

    pub fn is_empty(&self) -> bool {
        self.clauses.is_empty()
    }

    /// For the `WHERE` of a query over [`Target::tables`]. Relative times count back from `now_us`.
    pub fn condition(&self, target: Target, now_us: i64) -> Result<Sql, FilterError> {
        compile::condition(self, target, now_us)
    }

    /// Retention and holds need a filter whose answer for a record is the same tomorrow.
    pub fn check_unchanging(&self) -> Result<(), FilterError> {
        let Some(term) = self.terms().into_iter().find(|term| !term.is_unchanging()) else {
            return Ok(());
        };
        let what = match (term.field, &term.value) {
            (None, _) => "free text".to_owned(),
            (_, Value::Time(_)) => "a relative time".to_owned(),
            (Some(field), _) => format!("\"{field}\""),
        };
        let allowed = Field::ALL.iter().filter(|field| field.is_unchanging());
        let allowed: Vec<&str> = allowed.map(|field| field.as_str()).collect();
        Err(self.error_at(
            term,
            format!(
                "{what} cannot be used here, because what it matches can change; use {}, or \
                 since and until with a date",
                allowed.join(", ")
            ),
        ))
    }

    /// The times that `since:` and `until:` set for the whole filter, the latter exclusive.
    pub fn time_range(&self, now_us: i64) -> (Option<i64>, Option<i64>) {
        let bounds = |field| {
            self.clauses.iter().filter_map(move |clause| match clause {
                Node::Term(Term { field: Some(own), value: Value::Time(time), .. }) => {
                    (*own == field).then(|| time.at(now_us))
                }
                _ => None,
            })
        };
        (bounds(Field::Since).max(), bounds(Field::Until).min())
    }

    /// Whether it has all of the other's clauses, and so matches nothing that the other does not.
    pub fn narrows(&self, other: &Self) -> bool {
        other.clauses.iter().all(|clause| self.clauses.contains(clause))
    }

    /// Whether the field occurs anywhere.
    pub fn uses(&self, field: Field) -> bool {
        self.terms().iter().any(|term| term.field == Some(field))
    }

    /// Whether any term of a field with a closed vocabulary has this word among its choices.
    pub fn uses_word(&self, field: Field, word: &'static str) -> bool {
        let mut terms = self.terms().into_iter().filter(|term| term.field == Some(field));
        terms.any(|term| matches!(&term.value, Value::Words(words) if words.contains(&word)))
    }

    /// Whether the field of every term passes the test. Free text has none.
    pub fn uses_only(&self, test: impl Fn(Option<Field>) -> bool) -> bool {
        self.terms().iter().all(|term| test(term.field))
    }

    /// Without the clauses that have a term of any other field. It is for compiling, and still
    /// prints as the whole filter.
    pub fn keeping(&self, test: impl Fn(Option<Field>) -> bool) -> Self {
        let mut filter = self.clone();
        filter.clauses.retain(|clause| clause.terms().iter().all(|term| test(term.field)));
        filter
    }

    /// Likewise, without the terms of this field that [`Self::time_range`] reports. Of two bounds
    /// on one side, SQLite may take the looser one to its index.
    pub fn without_bound(&self, field: Field) -> Self {
        let mut filter = self.clone();
        let is_bound = |node: &Node| matches!(node, Node::Term(term) if term.field == Some(field));
        filter.clauses.retain(|clause| !is_bound(clause));
        filter
    }

    pub fn uses_relative_time(&self) -> bool {
        self.terms()
            .iter()
            .any(|term| matches!(term.value, Value::Time(_)) && !term.is_unchanging())
    }

    fn terms(&self) -> Vec<&Term> {
        self.clauses.iter().flat_map(Node::terms).collect()
    }

    fn error_at(&self, term: &Term, message: String) -> FilterError {
        FilterError::new(&self.source, term.span.clone(), message)
    }
}

impl std::str::FromStr for Filter {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        Self::parse(text, Fields::default())
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.source)
    }
}

/// Filters are equal when they differ only in spacing, quoting and the spelling of fields.
impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.clauses == other.clauses
    }
}

/// What a config's filters select is selected in SQL alone, so one that needs a scan is refused.
impl<'de> serde::Deserialize<'de> for Filter {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let filter: Self = crate::base::values::parsed(deserializer)?;
        filter.check_needs_no_scan().map_err(serde::de::Error::custom)?;
        Ok(filter)
    }
}

impl serde::Serialize for Filter {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.source)
    }
}
