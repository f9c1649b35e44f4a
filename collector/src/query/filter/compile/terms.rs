//! What each field means on each target. No condition here is ever null.

use hooktrail_core::dialects::MAX_RUNS;
use hooktrail_core::dialects::{MCP_PREFIX, MCP_SEPARATOR, Phase};

use super::{Compiler, Test};
use crate::identity::people;
use crate::query::filter::pattern::Pattern;
use crate::query::filter::syntax::Term;
use crate::query::filter::target::Related::{Call, Record, Run};
use crate::query::filter::value::Value;
use crate::query::filter::{Field, Target};
use crate::store::Sql;
use crate::views::{SessionState, Source, usage};
use crate::{log, sql};

impl Compiler {
    pub(super) fn term(self, term: &Term) -> Test {
        if let Some(field) = term.declared_in(self.target.fields()) {
            return self.declared(field, term);
        }
        match (term.field, &term.value) {
            (None, _) => self.free_text(&term.written.anywhere()),
            (Some(field), Value::Text) if field.names_entities() => self.entity(field, term),
            (Some(field), Value::Text) => self.name(field, &term.written),
            (Some(field), Value::Found(_) | Value::Assumed(_)) => self.content(field, term),
            (Some(field), Value::Words(words)) => {
                self.any(words.iter().map(|word| self.word(field, word)).collect())
            }
            (Some(field), Value::Compare(operator, number)) => {
                self.number(field, operator, *number)
            }
            (Some(field), Value::Time(time)) => Test::own(self.time(field, time.at(self.now_us))),
        }
    }

    fn free_text(self, text: &Pattern) -> Test {
        let within = |column| text.matches_folded(sql!(column));
        let call = sql!("(? OR ?)", within("COALESCE(c.folded, c.summary)"), within("c.reason"));
        let run = within("COALESCE(h.folded, h.reason)");
        let (call, run, message) = (self.on(Call, call), self.on(Run, run), self.message(text));
        self.any(match self.target {
            Target::Calls => vec![call],
            Target::Runs => vec![run, Test::own(text.matches("h.hook")), call],
            Target::Events => vec![call, message],
            _ => vec![call, message, run],
        })
    }

    pub(super) fn message(self, text: &Pattern) -> Test {
        let within = text.matches_folded(sql!("COALESCE(m.folded, m.text)"));
        self.on(
            Record,
            sql!("EXISTS (SELECT 1 FROM messages m WHERE m.record_id = r.id AND ?)", within),
        )
    }

    pub(super) fn name(self, field: Field, name: &Pattern) -> Test {
        if let Some(setting) = field.setting() {
            return self.ran_under(setting, name);
        }
        let few_sessions = |condition| match name.start() {
            "" => Test::own(condition),
            _ => Test::own(self.target.in_sessions(condition)),
        };
        match field {
            Field::Session => {
                few_sessions(sql!("(? AND s.external_id <> '')", name.matches("s.external_id")))
            }
            Field::User => few_sessions(user(name)),
            Field::Host => few_sessions(name.matches("s.host")),
            Field::Project => Test::own(name.matches_folded(sql!("s.project_folded"))),
            Field::Agent => Test::own(name.matches("s.agent")),
            Field::Event if self.target == Target::Runs => Test::own(name.matches("h.event")),
            Field::Event => self.on(Record, name.matches("r.event")),
            Field::Tool => self.fact_of_call(name, ["r.tool", "other.tool", "c.tool"]),
            Field::Mcp => {
                let tool = name.between(MCP_PREFIX, MCP_SEPARATOR).then_anything();
                self.fact_of_call(&tool, ["r.tool", "other.tool", "c.tool"])
            }
            Field::Mode if self.target == Target::Sessions => {
                self.on(Record, name.matches("r.mode"))
            }
            Field::Mode => self.fact_of_call(name, ["r.mode", "other.mode", "c.mode"]),
            Field::Call => self.on(Call, name.matches("c.tool_use_id")),
            Field::Subagent => self.subagent(name),
            Field::Hook => self.on(Run, name.matches("h.hook")),
            _ => self.reason(&name.anywhere()),
        }
    }

    /// Among records it is read from the log and not from the views, so that a hold keeps its
    /// meaning while they lag or are made again.
    fn fact_of_call(self, name: &Pattern, [own, sibling, call]: [&'static str; 3]) -> Test {
        match self.target {
            Target::Events => Test::own(name.matches(own)),
            Target::Records => Test::own(sql!(
                "(? OR (? IS NULL AND ?))",
                name.matches(own),
                sql!(own),
                self.target.has_row("records", "other", name.matches(sibling)),
            )),
            _ => self.on(Call, name.matches(call)),
        }
    }

    fn subagent(self, name: &Pattern) -> Test {
        let call = self.on(Call, name.matches("c.subagent"));
        if !self.target.is_made_of(Record) {
            return call;
        }
        let own = Sql::by_engine(
            name.matches("(r.facts ->> 'subagent')"),
            name.matches("((CAST(r.facts AS json) ->> 'subagent') COLLATE \"C\")"),
        );
        self.any(vec![Test::own(own), call])
    }

    fn reason(self, text: &Pattern) -> Test {
        let call = self.on(Call, text.matches("c.reason"));
        let run = self.on(Run, text.matches("h.reason"));
        match self.target {
            Target::Calls => call,
            Target::Runs => run,
            _ => self.any(vec![call, run]),
        }
    }

    fn word(self, field: Field, word: &'static str) -> Test {
        // A partial index is used only where the statement itself spells out its condition.
        let is = |column| sql!("(? = '?')", sql!(column), sql!(word));
        match (field, word) {
            (Field::Kind, _) => self.on(Record, is("r.kind")),
            (Field::Outcome, _) => self.on(Call, is("c.outcome")),
            (Field::Decider, _) => self.on(Call, is("c.decided_by")),
            (Field::Verdict, "error" | "timeout") => {
                self.on(Run, sql!("(h.verdict IN ('error', 'timeout') AND ?)", is("h.verdict")))
            }
            (Field::Verdict, _) => self.on(Run, is("h.verdict")),
            (Field::Evidence, _) => {
                let bit = word.parse().map_or(0, Source::bit);
                self.on_call_or_run(|row| sql!("((?.evidence & ?) <> 0)", row, bit))
            }
            (Field::State, _) => self.state(word),
            (_, "objection") => self.on(
                Run,
                sql!("(h.verdict = 'block' AND h.event ?)", log::in_phases(&Phase::AFTER_CALL)),
            ),
            (_, "partly-read") => self.partly_read(),
            (_, "asked") => self.on(Call, sql!("(c.asked_us IS NOT NULL)")),
            (_, "no-usage") => Test::own(usage::is_missing_in(self.target.session_column())),
            (_, "rewritten") => self.on(Call, sql!("c.rewritten")),
            (_, "failed-open") if self.target == Target::Calls => Test::own(sql!("c.failed_open")),
            (_, "failed-open") => self.on(Run, sql!("h.failed_open")),
            _ => Test::own(self.unverified()),
        }
    }

    fn state(self, word: &str) -> Test {
        let state = word.parse::<SessionState>();
        let is = state.map_or(sql!("FALSE"), |state| state.condition(self.now_us));
        Test::own(match self.target {
            Target::Sessions => is,
            _ => sql!(
                "EXISTS (SELECT 1 FROM session_summaries ss WHERE ss.session_id = s.id AND ?)",
                is
            ),
        })
    }

    fn unverified(self) -> Sql {
        match self.target {
            Target::Records | Target::Events => sql!("(r.device_id IS NULL AND r.kind <> 'audit')"),
            Target::Calls => sql!("(NOT c.verified)"),
            Target::Runs => sql!(
                "EXISTS (SELECT 1 FROM records r WHERE r.id = h.id / ? AND r.device_id IS NULL)",
                MAX_RUNS as i64,
            ),
            _ => sql!("(s.device_id IS NULL)"),
        }
    }

    fn number(self, field: Field, operator: &'static str, number: i64) -> Test {
        let compare = |value: Sql| {
            sql!("(? IS NOT NULL AND ? ? ?)", value.clone(), value, sql!(operator), number)
        };
        match field {
            Field::Device => Test::own(self.target.in_sessions(compare(sql!("s.device_id")))),
            // The first condition is that of the index.
            Field::Wait => {
                self.on(Call, sql!("(c.asked_us IS NOT NULL AND ?)", compare(sql!("c.wait_us"))))
            }
            Field::Exit => self.on_call_or_run(|row| compare(sql!("?.exit_code", row))),
            _ if self.target == Target::Sessions => {
                Test::own(compare(sql!("(ss.last_us - ss.started_us)")))
            }
            _ => self.on_call_or_run(|row| compare(sql!("?.duration_us", row))),
        }
    }

    fn on_call_or_run(self, condition: impl Fn(Sql) -> Sql) -> Test {
        match self.target {
            Target::Runs => Test::own(condition(sql!("h"))),
            _ => self.on(Call, condition(sql!("c"))),
        }
    }

    fn time(self, field: Field, time_us: i64) -> Sql {
        let column = self.target.time_column();
        match (field, self.target) {
            (Field::Since, Target::Records | Target::Events) => {
                sql!("(r.id >= ? AND ? >= ?)", log::first_received_since(time_us), column, time_us)
            }
            (Field::Since, _) => sql!("(? >= ?)", column, time_us),
            (_, Target::Sessions) => sql!("(ss.started_us < ?)", time_us),
            _ => sql!("(? < ?)", column, time_us),
        }
    }
}

/// By name, by any alias, or by the account on the device, whether or not the name is proven.
fn user(name: &Pattern) -> Sql {
    sql!(
        "(? OR (s.person_id IS NOT NULL AND s.person_id IN (SELECT id FROM people WHERE ?))
            OR (s.device_id IS NOT NULL AND s.device_id IN (SELECT id FROM devices WHERE ?)))",
        people::goes_by(name.matches_folded(sql!("alias"))),
        name.matches_folded(sql!("folded")),
        name.matches("account"),
    )
}
