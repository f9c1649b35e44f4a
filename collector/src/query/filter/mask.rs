//! A filter as it was typed, with some of its values replaced.

use std::ops::Range;

use super::parse::split_field;
use super::syntax::Term;
use super::value::Value;
use super::{Field, Filter};
use crate::sql;
use crate::store::Sql;

/// What one term asks for.
pub struct Sought<'a> {
    term: &'a Term,
    /// Where the value is in the filter's text, after its field's name.
    span: Range<usize>,
}

impl Sought<'_> {
    /// Free text has none.
    pub fn field(&self) -> Option<Field> {
        self.term.field
    }

    /// Without quotes, and with `*` for each wildcard.
    pub fn text(&self) -> String {
        self.term.written.unquoted()
    }

    /// Whether the parser has made sure that it is a time, or one of its field's few words.
    pub fn is_time_or_keyword(&self) -> bool {
        matches!(self.term.value, Value::Time(_) | Value::Words(_))
    }

    /// Whether it is a number or a duration.
    pub fn is_amount(&self) -> bool {
        matches!(self.term.value, Value::Compare(..))
    }

    /// A query for whether any of the names that `names` selects, as the column `name`, fits.
    pub fn is_among(&self, names: Sql) -> Sql {
        let fits = self.term.written.matches("known.name");
        sql!("SELECT EXISTS (SELECT 1 FROM (?) AS known WHERE ?)", names, fits)
    }
}

impl Filter {
    /// In the order in which they were typed.
    pub fn sought(&self) -> Vec<Sought<'_>> {
        let sought = self.terms().into_iter().map(|term| {
            let typed = &self.source[term.span.clone()];
            let value = split_field(typed).map_or(typed, |(_, value)| value);
            Sought { term, span: term.span.end - value.len()..term.span.end }
        });
        sought.collect()
    }

    /// The replacements are for values of this filter, in their order.
    pub fn replacing(&self, replacements: &[(Sought, String)]) -> String {
        let mut text = self.source.clone();
        for (sought, replacement) in replacements.iter().rev() {
            text.replace_range(sought.span.clone(), replacement);
        }
        text
    }
}
