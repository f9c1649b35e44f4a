//! Terms that SQL cannot answer. A scan answers them for a few items at a time, and the filter then
//! compiles like any other, whatever `OR` or `NOT` they stand in.

use super::syntax::{Node, Term};
use super::value::Value;
use super::{Fields, Filter, ListField, Pattern, Values};

impl Term {
    fn scanned_in(&self, fields: Fields) -> Option<&'static ListField> {
        let field = self.declared_in(fields).filter(|_| matches!(self.value, Value::Text))?;
        matches!(field.values, Values::Scanned).then_some(field)
    }
}

impl Filter {
    pub(super) fn first_to_scan(&self) -> Option<&Term> {
        self.terms().into_iter().find(|term| term.scanned_in(self.fields).is_some())
    }

    pub fn needs_scan(&self) -> bool {
        self.first_to_scan().is_some()
    }

    /// The clauses that need no scan, and so narrow what has to be scanned.
    pub fn before_scan(&self) -> Self {
        let mut filter = self.clone();
        let is_plain = |term: &&Term| term.scanned_in(self.fields).is_none();
        filter.clauses.retain(|clause| clause.terms().iter().all(is_plain));
        filter
    }

    /// `find` gives the ids of the scanned items that hold a pattern in a field.
    pub fn after_scan(&self, find: impl Fn(&ListField, &Pattern) -> Vec<i64>) -> Self {
        let mut filter = self.clone();
        if let Some(phrase) = self.pasted_phrase() {
            let (texts, others) =
                filter.clauses.into_iter().partition(|clause| word(clause).is_some());
            filter.clauses = others;
            filter.clauses.push(Node::Any(vec![Node::All(texts), Node::Term(phrase)]));
        }

        for term in filter.clauses.iter_mut().flat_map(|clause| clause.terms_mut()) {
            if let Some(field) = term.scanned_in(self.fields) {
                term.value = Value::Found(find(field, &term.written));
            }
        }
        filter
    }

    /// Several words as the one text that they may be, since a pasted `curl -u ana` means no negation.
    fn pasted_phrase(&self) -> Option<Term> {
        let words: Vec<&Term> = self.clauses.iter().filter_map(word).collect();
        let [first, .., last] = words.as_slice() else { return None };
        if self.source[..first.span.start].ends_with('-') {
            return None;
        }

        let span = first.span.start..last.span.end;
        let written = Pattern::new(vec![self.source[span.clone()].to_owned()]);
        Some(Term { field: None, written, value: Value::Text, span })
    }
}

/// Free text, whether it is negated or not.
fn word(clause: &Node) -> Option<&Term> {
    match clause {
        Node::Term(term) => term.field.is_none().then_some(term),
        Node::Not(inner) => word(inner),
        Node::All(_) | Node::Any(_) => None,
    }
}
