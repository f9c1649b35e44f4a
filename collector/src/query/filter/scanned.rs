//! Terms that SQL cannot answer. A scan answers them for some items at a time, and the filter then
//! compiles like any other, whatever `OR` or `NOT` they stand in.

use super::syntax::{self, Node, Term};
use super::value::Value;
use super::{Field, Fields, Filter, FilterError, Pattern, Target, Values};

/// What a scan looks for.
#[derive(Clone)]
pub struct ScannedTerm {
    pub field: Field,
    pub pattern: Pattern,
}

/// Where a scan has found one term.
#[derive(Clone, Debug, Default)]
pub struct Found {
    /// The records that have it in a call's input or result. On a feature's list, the items. For
    /// a rule, the calls that it decides.
    pub ids: Vec<i64>,
    /// The records that have it in a prompt, an answer or any other text.
    pub in_other_text: Vec<i64>,
    /// The calls of which we cannot tell whether a rule decides them.
    pub undecided: Vec<i64>,
}

/// Which way a term goes where we cannot tell, whether or not it is negated.
#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    AgainstTheItem,
    ForTheItem,
}

impl Term {
    /// The field to scan, unless that has been done.
    fn scanned_in(&self, fields: Fields) -> Option<Field> {
        let field = match self.declared_in(fields) {
            Some(own) => matches!(own.values, Values::Scanned).then_some(Field::Own(own)),
            None => self.field.filter(|field| field.is_scanned()),
        };
        field.filter(|_| matches!(self.value, Value::Text))
    }
}

impl Filter {
    /// For whatever has only SQL to go by.
    pub fn check_needs_no_scan(&self) -> Result<(), FilterError> {
        let mut terms = self.terms().into_iter();
        let Some((term, field)) =
            terms.find_map(|term| Some((term, term.scanned_in(self.fields)?)))
        else {
            return Ok(());
        };
        let message = format!(
            "\"{field}\" cannot be used here, because it scans the stored content; only a search \
             of calls, events, hook runs, sessions or records does that"
        );
        Err(self.error_at(term, message))
    }

    /// A feature's list scans only fields of its own. It refuses the others when it compiles them.
    pub fn needs_scan(&self, target: Target) -> bool {
        let terms = self.to_scan();
        let can_scan = |term: &ScannedTerm| {
            matches!(term.field, Field::Own(_)) || !matches!(target, Target::Declared(_))
        };
        !terms.is_empty() && terms.iter().all(can_scan)
    }

    pub fn to_scan(&self) -> Vec<ScannedTerm> {
        let filter = self.as_scanned();
        let terms = filter.terms().into_iter().filter_map(|term| {
            Some(ScannedTerm {
                field: term.scanned_in(self.fields)?,
                pattern: term.written.clone(),
            })
        });
        terms.collect()
    }

    /// Matches whatever could match, and so narrows what has to be scanned.
    pub fn before_scan(&self) -> Self {
        let mut filter = self.as_scanned();
        for clause in &mut filter.clauses {
            each_term(clause, true, &mut |term, is_wanted| {
                if term.scanned_in(self.fields).is_some() {
                    term.value = Value::Assumed(is_wanted);
                }
            });
        }
        filter
    }

    /// `found` is in the order of [`Self::to_scan`].
    pub fn after_scan(&self, found: &[Found], doubt: Doubt) -> Self {
        let (mut filter, mut each) = (self.as_scanned(), found.iter());
        for clause in &mut filter.clauses {
            each_term(clause, true, &mut |term, is_wanted| {
                if term.scanned_in(self.fields).is_some()
                    && let Some(mut found) = each.next().cloned()
                {
                    if is_wanted == (doubt == Doubt::ForTheItem) {
                        found.ids.append(&mut found.undecided);
                    }
                    term.value = Value::Found(found);
                }
            });
        }
        filter
    }

    /// Whether an item in which the scan finds nothing cannot match.
    pub fn needs_a_find(&self) -> bool {
        fn needs(node: &Node, fields: Fields) -> bool {
            match node {
                Node::All(nodes) => nodes.iter().any(|node| needs(node, fields)),
                Node::Any(nodes) => nodes.iter().all(|node| needs(node, fields)),
                Node::Not(_) => false,
                Node::Term(term) => term.scanned_in(fields).is_some(),
            }
        }
        self.as_scanned().clauses.iter().any(|clause| needs(clause, self.fields))
    }

    /// The same search with `text:` for each bare word, if it asks for any.
    pub fn deeper(&self) -> Option<Self> {
        let (mut clauses, mut asks_for_a_word) = (self.clauses.clone(), false);
        for clause in &mut clauses {
            if let Node::Not(inner) = &*clause
                && let Node::Term(term @ Term { may_be_option: true, .. }) = &**inner
            {
                *clause = Node::Any(vec![clause.clone(), Node::Term(term.as_option())]);
            }
            each_term(clause, true, &mut |term, is_wanted| {
                asks_for_a_word |= term.field.is_none() && is_wanted;
                term.field = term.field.or(Some(Field::Text));
            });
        }
        Self::parse(&syntax::print(&clauses, " "), self.fields).ok().filter(|_| asks_for_a_word)
    }

    /// Where free text is scanned, it may be hidden, and is then known only as a whole.
    fn as_scanned(&self) -> Self {
        match self.fields.text.is_some_and(|text| matches!(text.values, Values::Scanned)) {
            true => self.or_as_one_phrase(),
            false => self.clone(),
        }
    }
}

/// Tells of each term whether it is wanted, or stands under a negation.
fn each_term(node: &mut Node, is_wanted: bool, visit: &mut impl FnMut(&mut Term, bool)) {
    match node {
        Node::All(nodes) | Node::Any(nodes) => {
            nodes.iter_mut().for_each(|node| each_term(node, is_wanted, visit));
        }
        Node::Not(node) => each_term(node, !is_wanted, visit),
        Node::Term(term) => visit(term, is_wanted),
    }
}
