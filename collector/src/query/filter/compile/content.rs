//! What the scanned fields mean, once a scan has said which records or calls they hold for.

use super::{Compiler, Test};
use crate::query::filter::syntax::Term;
use crate::query::filter::target::Related;
use crate::query::filter::value::Value;
use crate::query::filter::{Field, Found, Target, Trial};
use crate::sql;
use crate::store::Sql;
use crate::views::SUBJECT_OF_RECORD;

impl Compiler {
    pub(super) fn content(self, field: Field, term: &Term) -> Test {
        if field.tries_rules() {
            return self.on(Related::Call, tried(field, term));
        }

        let value = &term.value;
        let anywhere = |found: &Found| [found.ids.as_slice(), &found.in_other_text].concat();
        let call = || {
            let holds = unless_assumed(value, |found| {
                sql!(
                    "c.id IN (SELECT holder.id FROM records r CROSS JOIN tool_calls holder
                      WHERE r.id ? AND holder.session_id = r.session_id AND holder.subject = ?)",
                    Sql::in_ints(found.ids.clone()),
                    sql!(SUBJECT_OF_RECORD),
                )
            });
            self.on(Related::Call, holds)
        };

        match (self.target, field) {
            (Target::Records | Target::Events, _) => Test::own(unless_assumed(value, |found| {
                sql!("r.id ?", Sql::in_ints(anywhere(found)))
            })),
            (Target::Sessions, Field::Text) => self.session_with(value, anywhere),
            _ => call(),
        }
    }

    pub(super) fn session_with(self, value: &Value, records: fn(&Found) -> Vec<i64>) -> Test {
        Test::own(unless_assumed(value, |found| {
            sql!(
                "s.id IN (SELECT session_id FROM records WHERE id ? AND ? IS NOT NULL)",
                Sql::in_ints(records(found)),
                sql!(crate::unindexed!(number "session_id")),
            )
        }))
    }
}

fn unless_assumed(value: &Value, condition: impl Fn(&Found) -> Sql) -> Sql {
    match value {
        Value::Found(found) => sql!("(?)", condition(found)),
        Value::Assumed(true) => sql!("TRUE"),
        _ => sql!("FALSE"),
    }
}

/// Before the scan, only the calls of the rules' own agent and tools are taken to match.
fn tried(field: Field, term: &Term) -> Sql {
    match (&term.value, Trial::read(field, &term.written)) {
        (Value::Assumed(true), Ok(trial)) => trial.concerns("c"),
        (value, _) => {
            unless_assumed(value, |found| sql!("c.id ?", Sql::in_ints(found.ids.clone())))
        }
    }
}
