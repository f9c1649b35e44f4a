//! On sessions, what stands beside a term about a call is about that call, and means what it does
//! in the list of calls. With no such term, the same goes for a term about a hook's run.

use super::{Compiler, Test};
use crate::query::filter::syntax::{Node, Term};
use crate::query::filter::target::Related;
use crate::query::filter::{Field, Target};
use crate::sql;
use crate::store::Sql;

impl Compiler {
    /// Missing where the nodes ask for no call or run, or for two.
    pub(super) fn about_one_row(self, nodes: &[Node]) -> Option<Sql> {
        let rows = [(Related::Call, Target::Calls), (Related::Run, Target::Runs)];
        let is_asked_for = |table| nodes.iter().any(|node| self.asks_for(node, table));
        let (table, target) = rows.into_iter().find(|(table, _)| is_asked_for(*table))?;
        let (of_row, mut of_session): (Vec<&Node>, Vec<&Node>) =
            nodes.iter().partition(|node| node.terms().iter().all(|it| self.is_about_a_row(it)));
        let (texts, of_row): (Vec<&Node>, Vec<&Node>) =
            of_row.into_iter().partition(|it| is_text(it));
        let (negated, mut tied): (Vec<&Node>, Vec<&Node>) =
            of_row.into_iter().partition(|node| matches!(node, Node::Not(_)));
        let mut named = Vec::new();
        for node in &tied {
            if names_any(node, &named) {
                return None;
            }
            named.extend(node.terms().iter().filter_map(|term| term.field));
        }
        for node in negated {
            // `tool:Bash -tool:Read` would say nothing of one call.
            if names_any(node, &named) { of_session.push(node) } else { tied.push(node) }
        }
        let in_row = Self { target, ..self };
        let row = in_row.side_by_side(&tied);
        let mut tests = vec![self.side_by_side(&of_session), self.target.has(table, row.clone())];
        for text in texts {
            let in_the_row = sql!("? AND ?", row.clone(), in_row.close(in_row.node(text)));
            let said = text.terms().into_iter().map(|term| self.said(term));
            let said = self.close(self.any(said.collect()));
            tests.push(sql!("(? OR ?)", self.target.has(table, in_the_row), said));
        }
        Some(sql!("(?)", Sql::join(tests, " AND ")))
    }

    fn said(self, term: &Term) -> Test {
        match term.field {
            None => self.message(&term.written.anywhere()),
            Some(_) => self.session_with(&term.value, |found| found.in_other_text.clone()),
        }
    }

    fn asks_for(self, node: &Node, table: Related) -> bool {
        match node {
            Node::Term(term) => self.term(term).about == Some(table),
            Node::Any(nodes) => nodes.iter().all(|node| self.asks_for(node, table)),
            Node::All(_) | Node::Not(_) => false,
        }
    }

    fn is_about_a_row(self, term: &Term) -> bool {
        matches!(term.field, None | Some(Field::Reason | Field::Text))
            || term.field.and_then(Field::setting).is_some()
            || matches!(self.term(term).about, Some(Related::Call | Related::Run))
    }
}

/// Text that is wanted, which may as well be the words of a prompt.
fn is_text(node: &Node) -> bool {
    match node {
        Node::Term(term) => matches!(term.field, None | Some(Field::Text)),
        Node::Any(nodes) => nodes.iter().all(is_text),
        Node::All(_) | Node::Not(_) => false,
    }
}

fn names_any(node: &Node, fields: &[Field]) -> bool {
    node.terms().iter().filter_map(|term| term.field).any(|field| fields.contains(&field))
}
