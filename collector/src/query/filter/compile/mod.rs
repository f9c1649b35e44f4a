//! From a tree to SQL.
//!
//! Terms about another table that stand side by side are about one row of it: on sessions,
//! `tool:Bash outcome:blocked` asks for a blocked Bash call. A field that comes twice, as in
//! `tool:Bash tool:Read`, asks for two rows.

pub(super) mod actions;
mod content;
mod declared;
mod one_row;
mod settings;
mod terms;
mod values;

pub use values::{FieldValues, ValueSource};

use super::syntax::Node;
use super::target::Related;
use super::value::Value;
use super::{Field, Filter, FilterError, Target};
use crate::sql;
use crate::store::Sql;

pub(super) fn condition(filter: &Filter, target: Target, now_us: i64) -> Result<Sql, FilterError> {
    filter.check_needs_no_scan()?;

    let rules_out_events = |clause: &Node| match clause {
        Node::Term(term) if term.field == Some(Field::Kind) => {
            matches!(&term.value, Value::Words(kinds) if !kinds.contains(&"event"))
        }
        _ => false,
    };
    if target == Target::Events
        && let Some(Node::Term(term)) = filter.clauses.iter().find(|it| rules_out_events(it))
    {
        let message = "events are of the kind \"event\"; search the records for other kinds";
        return Err(filter.error_at(term, message.to_owned()));
    }
    Ok(Compiler { target, now_us }.whole(&filter.clauses))
}

#[derive(Clone, Copy)]
struct Compiler {
    target: Target,
    now_us: i64,
}

/// A condition on the target's own row, or on a related one.
struct Test {
    about: Option<Related>,
    sql: Sql,
}

impl Test {
    fn own(sql: Sql) -> Self {
        Self { about: None, sql }
    }
}

impl Compiler {
    fn whole(self, clauses: &[Node]) -> Sql {
        let always = match self.target {
            Target::Events => "r.kind = 'event'",
            Target::Sessions => "s.external_id <> ''",
            Target::Declared(rows) => rows.always,
            _ => "TRUE",
        };
        sql!("(? AND ?)", sql!(always), self.all(clauses))
    }

    fn node(self, node: &Node) -> Test {
        if let Some(sql) = self.through_activity(std::slice::from_ref(node)) {
            return Test::own(sql);
        }
        match node {
            Node::All(nodes) => Test::own(self.all(nodes)),
            Node::Any(nodes) => self.any(nodes.iter().map(|node| self.node(node)).collect()),
            Node::Not(node) => Test::own(self.negation(node)),
            Node::Term(term) => self.term(term),
        }
    }

    fn negation(self, node: &Node) -> Sql {
        let absent = sql!("(NOT ?)", self.close(self.node(node)));
        match node {
            Node::Term(term) if term.may_be_option && matches!(term.value, Value::Text) => {
                sql!("(? OR ?)", absent, self.close(self.term(&term.as_option())))
            }
            _ => absent,
        }
    }

    fn all(self, nodes: &[Node]) -> Sql {
        let tied = match self.target {
            Target::Sessions => self.about_one_row(nodes),
            Target::Declared(_) => self.beside_activity(nodes),
            _ => None,
        };
        tied.unwrap_or_else(|| self.side_by_side(&Vec::from_iter(nodes)))
    }

    fn side_by_side(self, nodes: &[&Node]) -> Sql {
        let mut rows: Vec<(Test, Vec<Option<Field>>)> = Vec::new();
        for node in nodes {
            let test = self.node(node);
            let fields: Vec<_> = node.terms().iter().map(|term| term.field).collect();
            let same_row = rows.iter_mut().find(|(row, used)| {
                row.about == test.about && !fields.iter().any(|field| used.contains(field))
            });
            match same_row {
                Some((row, used)) => {
                    row.sql = sql!("? AND ?", std::mem::take(&mut row.sql), test.sql);
                    used.extend(fields);
                }
                None => rows.push((test, fields)),
            }
        }
        let tests = rows.into_iter().map(|(test, _)| self.close(test));
        if nodes.is_empty() { sql!("TRUE") } else { sql!("(?)", Sql::join(tests, " AND ")) }
    }

    fn any(self, tests: Vec<Test>) -> Test {
        let about = tests[0].about.filter(|it| tests.iter().all(|test| test.about == Some(*it)));
        let tests =
            tests.into_iter().map(|it| if about.is_some() { it.sql } else { self.close(it) });
        Test { about, sql: sql!("(?)", Sql::join(tests, " OR ")) }
    }

    fn on(self, table: Related, sql: Sql) -> Test {
        Test { about: (!self.target.is_made_of(table)).then_some(table), sql }
    }

    fn close(self, test: Test) -> Sql {
        match test.about {
            Some(table) => self.target.has(table, test.sql),
            None => test.sql,
        }
    }
}
