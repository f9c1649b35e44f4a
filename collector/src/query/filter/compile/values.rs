//! The values that an item has in a field, for counting by it.

use hooktrail_core::dialects::{MCP_PREFIX, MCP_SEPARATOR};

use super::Compiler;
use crate::base::clock;
use crate::query::filter::syntax::{Node, Term};
use crate::query::filter::target::Related::{self, Call, Record, Run};
use crate::query::filter::value::Value;
use crate::query::filter::{Field, ListField, Pattern, Target, Values};
use crate::sql;
use crate::store::Sql;
use crate::views::SessionState;

#[derive(Clone)]
pub struct FieldValues {
    /// What follows the target's tables.
    pub joins: Sql,
    /// Text, or null where there is none.
    pub value: Sql,
    pub source: ValueSource,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ValueSource {
    /// The item's own row.
    Row,
    /// Nothing but its session `s`.
    Session,
    /// Joined rows, of which an item can have many, also with the same value.
    Joined,
    /// The loaded item, since SQL cannot read it.
    Item(&'static ListField),
}

impl FieldValues {
    pub(super) fn of(source: ValueSource, value: Sql) -> Self {
        Self { joins: Sql::default(), value, source }
    }

    pub(super) fn joined(joins: Sql, value: Sql) -> Self {
        Self { joins, value, source: ValueSource::Joined }
    }

    fn map(self, change: impl FnOnce(Sql) -> Sql) -> Self {
        Self { value: change(self.value), ..self }
    }
}

impl Target {
    /// Missing for a field that is no list of values, such as a time.
    pub fn values_of(self, field: Field) -> Option<FieldValues> {
        Compiler { target: self, now_us: clock::now_us() }.values(field)
    }

    pub fn fields_with_values(self) -> Vec<Field> {
        let mut fields = self.fields().all();
        fields.retain(|field| self.values_of(*field).is_some());
        fields
    }

    /// The field of this name, or why nothing can be counted by it.
    pub fn field_to_count(self, name: &str) -> Result<Field, String> {
        let usable = self.fields_with_values();
        let names = Vec::from_iter(usable.iter().map(|field| field.as_str())).join(", ");
        let nearest = self.fields().nearest(name).filter(|field| usable.contains(field));
        Err(match (self.fields().named(name), nearest) {
            (Some(field), _) if usable.contains(&field) => return Ok(field),
            (Some(field), _) => format!("\"{field}\" has no values to count; these have: {names}"),
            _ if name.is_empty() => format!("name the field to count by, one of {names}"),
            (_, Some(field)) => format!("unknown field {name:?}; did you mean \"{field}\"?"),
            (_, None) => format!("unknown field {name:?}; the fields to count by are {names}"),
        })
    }
}

impl Compiler {
    fn values(self, field: Field) -> Option<FieldValues> {
        let of_session = |value| Some(FieldValues::of(ValueSource::Session, sql!(value)));
        match field {
            Field::Own(own) => self.declared_values(own),
            Field::Session => of_session("NULLIF(s.external_id, '')"),
            Field::User => of_session("(SELECT name FROM people WHERE id = s.person_id)"),
            Field::Host => of_session("s.host"),
            Field::Device => of_session("CAST(s.device_id AS TEXT)"),
            Field::Project => of_session("s.project"),
            Field::Agent => of_session("s.agent"),
            Field::State => {
                let state = SessionState::column(self.now_us);
                let state =
                    sql!("(SELECT ? FROM session_summaries ss WHERE ss.session_id = s.id)", state);
                Some(FieldValues::of(ValueSource::Session, state))
            }
            Field::Evidence | Field::Is => self.word_by_word(field),
            _ if matches!(self.target, Target::Declared(_)) => {
                let values = Self { target: Target::Records, ..self }.values(field)?;
                let joins = sql!("? records r ON r.id = x.record_id ?", join(), values.joins);
                Some(FieldValues::joined(joins, values.value))
            }
            _ => self.activity_values(field),
        }
    }

    fn activity_values(self, field: Field) -> Option<FieldValues> {
        let call_or_run = if self.target == Target::Runs { Run } else { Call };
        Some(match field {
            Field::Event if self.target == Target::Runs => self.column(Run, "event"),
            Field::Event => self.column(Record, "event"),
            Field::Kind => self.column(Record, "kind"),
            Field::Tool => self.column_of_call("tool"),
            Field::Mcp => self.column_of_call("tool").map(mcp_server),
            Field::Mode if self.target == Target::Sessions => self.column(Record, "mode"),
            Field::Mode => self.column_of_call("mode"),
            Field::Call => self.column(Call, "tool_use_id"),
            Field::Subagent => self.subagents(),
            Field::Outcome => self.column(Call, "outcome"),
            Field::Decider => self.column(Call, "decided_by"),
            Field::Hook => self.column(Run, "hook"),
            Field::Verdict => self.column(Run, "verdict"),
            Field::Reason => self.column(call_or_run, "reason"),
            Field::Exit => {
                self.column(call_or_run, "exit_code").map(|code| sql!("CAST(? AS TEXT)", code))
            }
            _ if field.names_entities() => {
                FieldValues::joined(self.join_entities(field), sql!("named.name"))
            }
            _ => self.setting_values(field.setting()?),
        })
    }

    fn declared_values(self, field: &'static ListField) -> Option<FieldValues> {
        let column = match field.values {
            Values::Text(column) | Values::Words(_, column) | Values::Scale(_, column) => column,
            Values::Cases(..) if field.counted_as.is_none() => {
                return self.word_by_word(Field::Own(field));
            }
            Values::Cases(..) | Values::Matching(_) => field.counted_as?,
            Values::Scanned => {
                return Some(FieldValues::of(ValueSource::Item(field), Sql::default()));
            }
        };
        Some(match field.in_any {
            Some(rows) => FieldValues::joined(sql!("CROSS JOIN ?", (rows.table)()), sql!(column)),
            None => FieldValues::of(ValueSource::Row, sql!(column)),
        })
    }

    /// Of the item's own row, or of those that a filter's term would look at.
    fn column(self, table: Related, column: &'static str) -> FieldValues {
        let (name, alias) = table.name_and_alias();
        if self.target.is_made_of(table) {
            return FieldValues::of(ValueSource::Row, sql!("?.?", alias, sql!(column)));
        }
        let joins = sql!("? ? v ON ?", join(), name, self.target.is_related(sql!("v")));
        FieldValues::joined(joins, sql!("v.?", sql!(column)))
    }

    /// A record that does not say it has it from the others about its call.
    fn column_of_call(self, column: &'static str) -> FieldValues {
        match self.target {
            Target::Events => self.column(Record, column),
            Target::Records => {
                self.column(Record, column).map(|own| self.or_related(own, "records", column))
            }
            _ => self.column(Call, column),
        }
    }

    fn subagents(self) -> FieldValues {
        if !self.target.is_made_of(Record) {
            return self.column(Call, "subagent");
        }
        let own = Sql::by_engine(
            sql!("r.facts ->> 'subagent'"),
            sql!("CAST(r.facts AS json) ->> 'subagent'"),
        );
        FieldValues::of(ValueSource::Row, self.or_related(own, "tool_calls", "subagent"))
    }

    /// For any target but sessions. It is null on the session's own thread.
    pub(super) fn subagent_of_item(self) -> Sql {
        match self.target {
            Target::Runs => self.or_related(sql!("NULL"), "tool_calls", "subagent"),
            _ => self.subagents().value,
        }
    }

    fn or_related(self, own: Sql, table: &'static str, column: &'static str) -> Sql {
        sql!(
            "COALESCE(?, (SELECT MIN(v.?) FROM ? v WHERE ?))",
            own,
            sql!(column),
            sql!(table),
            self.target.is_related(sql!("v")),
        )
    }

    /// For a field whose words each have a condition, of which an item may meet several.
    fn word_by_word(self, field: Field) -> Option<FieldValues> {
        let words = field.words()?;
        let case = |word: &&'static str| {
            let written = Pattern::new(vec![(*word).to_owned()]);
            let term = Term::new(Some(field), written, Value::Words(vec![*word]), 0..0);
            sql!("WHEN '?' THEN ?", sql!(word), self.close(self.node(&Node::Term(term))))
        };
        let joins = sql!(
            "? (?) v ON CASE v.word ? END",
            join(),
            Sql::join(
                words.iter().map(|word| sql!("SELECT '?' AS word", sql!(word))),
                " UNION ALL "
            ),
            Sql::join(words.iter().map(case), " "),
        );
        Some(FieldValues::joined(joins, sql!("v.word")))
    }
}

/// Keeps SQLite to the order in which the tables are named.
pub(super) fn join() -> Sql {
    Sql::by_engine(sql!("CROSS JOIN"), sql!("JOIN"))
}

fn mcp_server(tool: Sql) -> Sql {
    let length = MCP_PREFIX.len() as i64;
    let rest = sql!("substr(?, CAST(? AS INTEGER))", tool.clone(), length + 1);
    let position = Sql::by_engine(sql!("instr"), sql!("strpos"));
    let end = sql!("?(?, '?')", position, rest.clone(), sql!(MCP_SEPARATOR));
    sql!(
        "CASE WHEN substr(?, 1, CAST(? AS INTEGER)) = '?' AND ? > 1 THEN substr(?, 1, ? - 1) END",
        tool,
        length,
        sql!(MCP_PREFIX),
        end.clone(),
        rest,
        end,
    )
}
