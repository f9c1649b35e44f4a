//! A parsed filter. It prints in a form that parses to the same tree.

use std::fmt;
use std::ops::Range;

use super::pattern::Pattern;
use super::value::{Time, Value};
use super::{Field, Fields, ListField};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Node {
    All(Vec<Node>),
    Any(Vec<Node>),
    Not(Box<Node>),
    Term(Term),
}

#[derive(Clone, Debug)]
pub(super) struct Term {
    /// Free text has none.
    pub field: Option<Field>,
    pub written: Pattern,
    pub value: Value,
    pub span: Range<usize>,
    /// It is the word in a `-word` that follows other words, and so may be a command's option.
    pub may_be_option: bool,
    /// The entities that it names, once they have been looked up and are few.
    pub entity_ids: Option<Vec<i64>>,
}

impl Node {
    pub fn terms(&self) -> Vec<&Term> {
        match self {
            Self::All(nodes) | Self::Any(nodes) => nodes.iter().flat_map(Self::terms).collect(),
            Self::Not(node) => node.terms(),
            Self::Term(term) => vec![term],
        }
    }
}

impl Term {
    pub fn new(field: Option<Field>, written: Pattern, value: Value, span: Range<usize>) -> Self {
        Self { field, written, value, span, may_be_option: false, entity_ids: None }
    }

    /// The free text that finds this word where it stands as an option.
    pub fn as_option(&self) -> Self {
        Self::new(None, self.written.between(" -", ""), Value::Text, self.span.clone())
    }

    /// The list's own field that says what it means, unless it means what it does everywhere.
    pub fn declared_in(&self, fields: Fields) -> Option<&'static ListField> {
        match self.field {
            Some(Field::Own(field)) => Some(field),
            Some(_) => None,
            None => fields.text,
        }
    }

    pub fn is_unchanging(&self) -> bool {
        matches!(self.value, Value::Time(Time::At(_)))
            || self.field.is_some_and(Field::is_unchanging)
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Self) -> bool {
        (self.field, &self.written) == (other.field, &other.written)
    }
}

pub(super) fn print(nodes: &[Node], separator: &str) -> String {
    nodes.iter().map(Node::to_string).collect::<Vec<_>>().join(separator)
}

impl fmt::Display for Node {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All(nodes) => write!(formatter, "({})", print(nodes, " ")),
            Self::Any(nodes) => write!(formatter, "({})", print(nodes, " OR ")),
            Self::Not(node) => match **node {
                // After another word, a dash could be read as that of an option.
                Self::Not(_) | Self::Term(Term { field: None, may_be_option: false, .. }) => {
                    write!(formatter, "NOT {node}")
                }
                _ => write!(formatter, "-{node}"),
            },
            Self::Term(Term { field: None, written, .. }) => {
                formatter.write_str(&written.as_text())
            }
            Self::Term(Term { field: Some(field), written, .. }) => {
                write!(formatter, "{field}:{}", written.as_value())
            }
        }
    }
}
