//! Adding and dropping terms, for the links on pages.
//!
//! Only terms that hold for the whole filter count: none inside an `OR` is seen or touched.

use super::pattern::Pattern;
use super::syntax::{self, Node, Term};
use super::{Field, Filter, FilterError};
use crate::base::text;

impl Filter {
    /// Also requires exactly this value.
    pub fn with(&self, field: Field, value: &str) -> Result<Self, FilterError> {
        self.without(field, value).and(&self.term("", field, value)?)
    }

    /// Also rules out exactly this value.
    pub fn excluding(&self, field: Field, value: &str) -> Result<Self, FilterError> {
        self.without(field, value).and(&self.term("-", field, value)?)
    }

    pub fn and(&self, other: &Self) -> Result<Self, FilterError> {
        let clauses = [self.clauses.as_slice(), &other.clauses].concat();
        Self::parse(&syntax::print(&clauses, " "), self.fields)
    }

    /// Drops this term, whether it is negated or not.
    pub fn without(&self, field: Field, value: &str) -> Self {
        self.dropping(|term| term.is(field, value))
    }

    /// Drops every term of this field, whether it is negated or not.
    pub fn without_field(&self, field: Field) -> Self {
        self.dropping(|term| term.field == Some(field))
    }

    /// As [`Self::keeping`], but it prints as what is left.
    pub fn only_clauses(&self, test: impl Fn(Option<Field>) -> bool) -> Self {
        let kept = self.keeping(test);
        Self::parse(&syntax::print(&kept.clauses, " "), self.fields).unwrap_or(kept)
    }

    pub fn has(&self, field: Field, value: &str) -> bool {
        self.required().any(|term| term.is(field, value))
    }

    /// The first value that the field must have, such as `7d` for `since:7d`.
    pub fn value_of(&self, field: Field) -> Option<&str> {
        self.required().find(|term| term.field == Some(field))?.written.exact()
    }

    fn required(&self) -> impl Iterator<Item = &Term> {
        self.clauses.iter().filter_map(|clause| match clause {
            Node::Term(term) => Some(term),
            _ => None,
        })
    }

    fn dropping(&self, unwanted: impl Fn(&Term) -> bool) -> Self {
        let is_unwanted = |node: &Node| matches!(node, Node::Term(term) if unwanted(term));
        let mut clauses = self.clauses.clone();
        clauses.retain(|clause| match clause {
            Node::Not(inner) => !is_unwanted(inner),
            _ => !is_unwanted(clause),
        });
        // Printing spells fields and brackets out, which can take a filter past a limit.
        Self::parse(&syntax::print(&clauses, " "), self.fields).unwrap_or_else(|_| self.clone())
    }

    fn term(&self, sign: &str, field: Field, value: &str) -> Result<Self, FilterError> {
        let value = Pattern::new(vec![value.to_owned()]).as_value();
        Self::parse(&format!("{sign}{field}:{value}"), self.fields)
    }
}

impl Term {
    fn is(&self, field: Field, value: &str) -> bool {
        self.field == Some(field) && self.written.exact().map(text::fold) == Some(text::fold(value))
    }
}
