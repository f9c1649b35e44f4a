//! The fields about what a call does, on each target.

use hooktrail_core::dialects::ToolKind;

use super::values::join;
use super::{Compiler, Test};
use crate::query::filter::syntax::Term;
use crate::query::filter::target::Related::{Call, Record};
use crate::query::filter::{Field, Target, entities};
use crate::sql;
use crate::store::Sql;
use crate::views::actions::{BACKLOG_END, EntityKind};

/// The kinds of tool whose actions are all in their input.
const ACTING: [ToolKind; 8] = [
    ToolKind::Shell,
    ToolKind::PowerShell,
    ToolKind::Read,
    ToolKind::Search,
    ToolKind::Create,
    ToolKind::Edit,
    ToolKind::Patch,
    ToolKind::Fetch,
];

impl Compiler {
    pub(super) fn entity(self, field: Field, term: &Term) -> Test {
        // The parser has refused a value that names no entity.
        let named = entities::condition(field, &term.written).unwrap_or_else(|_| sql!("FALSE"));
        let kinds = field.entity_kinds();

        if self.target == Target::Sessions && needs_no_call(field) {
            return Test::own(sql!("(s.id IN (SELECT x.session_id ?))", sightings(kinds, named)));
        }

        let seen_by = |item| match &term.entity_ids {
            Some(ids) => is_seen_by_id(item, kinds, ids),
            None => is_seen(item, kinds, named.clone()),
        };
        let mut of_call = seen_by("c.id");
        if field == Field::File {
            let as_stored =
                sql!("c.id <= ? AND ?", sql!(BACKLOG_END), term.written.matches_path("c.files"));
            of_call = sql!("(? OR (?))", of_call, as_stored);
        }

        let of_call = self.on(Call, of_call);
        match self.target.is_made_of(Record) {
            true => self.any(vec![Test::own(seen_by("-r.id")), of_call]),
            false => of_call,
        }
    }

    /// The joins that give each item its entities of this field, as `named`.
    pub(super) fn join_entities(self, field: Field) -> Sql {
        let related = || self.target.is_related(sql!("v"));
        let (through, items) = match self.target {
            Target::Calls => (Sql::default(), sql!("c.id")),
            Target::Records | Target::Events => {
                let items = sql!("-r.id, (SELECT v.id FROM tool_calls v WHERE ?)", related());
                (Sql::default(), items)
            }
            // A call has the id of one of its records.
            Target::Sessions if needs_no_call(field) => {
                (sql!("? records v ON ?", join(), related()), sql!("v.id, -v.id"))
            }
            _ => (sql!("? tool_calls v ON ?", join(), related()), sql!("v.id")),
        };

        sql!(
            "? ? sightings seen ON seen.item_id IN (?) AND ?
             ? entities named ON named.id = seen.entity_id",
            through,
            join(),
            items,
            EntityKind::among("seen.kind", field.entity_kinds()),
            join(),
        )
    }

    /// Some of the call's actions may be missing.
    pub(super) fn partly_read(self) -> Test {
        self.on(Call, is_partly_read())
    }
}

/// A session also works in a repository, or is told a secret, without any call.
fn needs_no_call(field: Field) -> bool {
    matches!(field, Field::Repo | Field::Branch | Field::Secret)
}

/// A condition on `tool_calls c`. It holds for a call that is yet to be analysed, too.
pub fn is_partly_read() -> Sql {
    sql!(
        "(c.id <= ? OR EXISTS (SELECT 1 FROM sightings x WHERE x.item_id = c.id AND x.kind = ?)
          OR (c.summary_record IS NULL AND c.tool IS NOT NULL AND c.tool ?))",
        sql!(BACKLOG_END),
        EntityKind::Gap as i64,
        Sql::in_texts(ACTING.into_iter().flat_map(ToolKind::names)),
    )
}

/// `FROM … WHERE …` for the sightings `x` of the entities `e` that meet a condition.
pub(in crate::query::filter) fn sightings(kinds: &[EntityKind], named: Sql) -> Sql {
    sql!(
        "FROM entities e CROSS JOIN sightings x WHERE ? AND ? AND x.entity_id = e.id",
        EntityKind::among("e.kind", kinds),
        named,
    )
}

fn is_seen(item: &'static str, kinds: &[EntityKind], named: Sql) -> Sql {
    sql!(
        "EXISTS (SELECT 1 FROM sightings x CROSS JOIN entities e
                 WHERE x.item_id = ? AND ? AND e.id = x.entity_id AND ?)",
        sql!(item),
        EntityKind::among("x.kind", kinds),
        named,
    )
}

fn is_seen_by_id(item: &'static str, kinds: &[EntityKind], ids: &[i64]) -> Sql {
    sql!(
        "EXISTS (SELECT 1 FROM sightings x WHERE x.item_id = ? AND ? AND x.entity_id ?)",
        sql!(item),
        EntityKind::among("x.kind", kinds),
        Sql::in_ints(ids.iter().copied()),
    )
}

/// A condition on `tool_calls c` that an index can answer: the analysis has left a gap in it.
pub fn has_gap() -> Sql {
    sql!("c.id IN (SELECT x.item_id ?)", sightings(&[EntityKind::Gap], sql!("TRUE")))
}
