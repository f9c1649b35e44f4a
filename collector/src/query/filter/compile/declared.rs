//! What terms mean on a feature's list.

use super::{Compiler, Test};
use crate::query::filter::syntax::{Node, Term};
use crate::query::filter::target::Related;
use crate::query::filter::value::Value;
use crate::query::filter::{ListField, Target, Values};
use crate::sql;
use crate::store::Sql;

impl Compiler {
    pub(super) fn declared(self, field: &'static ListField, term: &Term) -> Test {
        let sql = match (&field.values, &term.value) {
            (_, Value::Found(found)) => {
                sql!("(? ?)", self.target.id_column(), Sql::in_ints(found.ids.clone()))
            }
            (_, Value::Assumed(holds)) => sql!(if *holds { "TRUE" } else { "FALSE" }),
            (Values::Text(column), _) => term.written.matches(column),
            (Values::Matching(condition), _) => condition(&term.written),
            // A partial index is used only where the statement itself spells out its condition.
            (Values::Words(_, column) | Values::Scale(_, column), Value::Words(words)) => {
                either(words.iter().map(|word| sql!("? = '?'", sql!(column), sql!(word))))
            }
            (Values::Cases(_, condition), Value::Words(words)) => {
                either(words.iter().map(|word| condition(word)))
            }
            _ => unreachable!("words are read by the parser, and scanned text by the scan"),
        };
        Test { about: field.in_any.map(Related::Declared), sql }
    }

    /// The condition that what a row is about meets all of the nodes. Missing if any of them
    /// speaks of the row itself.
    pub(super) fn through_activity(self, nodes: &[Node]) -> Option<Sql> {
        let Target::Declared(rows) = self.target else { return None };
        let applies = !nodes.is_empty() && nodes.iter().all(|node| self.is_common(node));
        let activity = rows.activity.filter(|_| applies)?;
        Some(activity(&|target| Self { target, ..self }.whole(nodes)))
    }

    /// Common terms go together, so that those side by side are still about one call.
    pub(super) fn beside_activity(self, nodes: &[Node]) -> Option<Sql> {
        let (common, own): (Vec<Node>, Vec<Node>) =
            nodes.iter().cloned().partition(|node| self.is_common(node));
        let common = self.through_activity(&common)?;
        Some(sql!("(? AND ?)", self.side_by_side(&Vec::from_iter(&own)), common))
    }

    fn is_common(self, node: &Node) -> bool {
        node.terms().iter().all(|term| term.declared_in(self.target.fields()).is_none())
    }
}

fn either(conditions: impl Iterator<Item = Sql>) -> Sql {
    sql!("(?)", Sql::join(conditions.map(|condition| sql!("(?)", condition)), " OR "))
}
