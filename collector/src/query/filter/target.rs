//! What a filter can be run against, and how each target reaches the others' rows.

use super::{Fields, OtherRows, Rows};
use crate::base::clock;
use crate::identity::Scope;
use crate::sql;
use crate::store::Sql;
use crate::views::SUBJECT_OF_RECORD;

/// Every target but a declared one has its session as `s`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    /// `records r`, of every kind. Audit records have no session, so `s` may be null.
    Records,
    /// `records r` of the kind `event`.
    Events,
    /// `tool_calls c`.
    Calls,
    /// `hook_runs h`.
    Runs,
    /// `sessions s` with `session_summaries ss`.
    Sessions,
    /// A feature's list.
    Declared(&'static Rows),
}

/// A table that a term is about, other than the target's own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Related {
    Record,
    Call,
    Run,
    Declared(&'static OtherRows),
}

impl Target {
    /// What follows `FROM`.
    pub fn tables(self) -> Sql {
        self.tables_within(Scope::Everyone)
    }

    /// The scope matters only to a row that sums up the work of several people. [`Self::within`]
    /// still has to choose the rows.
    pub fn tables_within(self, scope: Scope) -> Sql {
        // Left to choose, SQLite would start from the sessions and sort all their rows.
        let join = Sql::by_engine(sql!("CROSS JOIN"), sql!("JOIN"));
        match self {
            Self::Records | Self::Events => {
                sql!("records r LEFT JOIN sessions s ON s.id = r.session_id")
            }
            Self::Calls => sql!("tool_calls c ? sessions s ON s.id = c.session_id", join),
            Self::Runs => sql!("hook_runs h ? sessions s ON s.id = h.session_id", join),
            Self::Sessions => sql!("session_summaries ss JOIN sessions s ON s.id = ss.session_id"),
            Self::Declared(rows) => (rows.tables)(clock::now_us(), scope),
        }
    }

    /// What follows `FROM` where nothing asks about `s`, if the target can do without it.
    pub fn table_alone(self) -> Option<Sql> {
        match self {
            Self::Records | Self::Events => Some(sql!("records r")),
            Self::Calls => Some(sql!("tool_calls c")),
            Self::Runs => Some(sql!("hook_runs h")),
            Self::Sessions | Self::Declared(_) => None,
        }
    }

    pub fn fields(self) -> Fields {
        match self {
            Self::Declared(rows) => rows.fields,
            _ => Fields::default(),
        }
    }

    /// Otherwise its order is that of its ids, which is the order of receipt.
    pub fn is_ordered_by_time(self) -> bool {
        match self {
            Self::Declared(rows) => rows.ordered_by_time,
            _ => matches!(self, Self::Calls | Self::Runs),
        }
    }

    /// The condition for the rows that a caller may see.
    pub fn within(self, scope: Scope) -> Sql {
        match (scope, self) {
            (Scope::Everyone, _) => sql!("TRUE"),
            (Scope::Person(id), Self::Declared(rows)) => (rows.of_person)(id),
            (Scope::Person(id), _) => self.in_sessions(sql!("s.person_id = ?", id)),
        }
    }

    pub fn id_column(self) -> Sql {
        sql!(match self {
            Self::Records | Self::Events => "r.id",
            Self::Calls => "c.id",
            Self::Runs => "h.id",
            Self::Declared(rows) => rows.id_column,
            Self::Sessions => "ss.session_id",
        })
    }

    /// For a session, the time of its latest record.
    pub fn time_column(self) -> Sql {
        sql!(match self {
            Self::Records | Self::Events => "r.time_us",
            Self::Calls => "c.time_us",
            Self::Runs => "h.time_us",
            Self::Sessions => "ss.last_us",
            Self::Declared(rows) => rows.time_column,
        })
    }

    pub fn session_column(self) -> Sql {
        sql!(match self {
            Self::Records | Self::Events => "r.session_id",
            Self::Calls => "c.session_id",
            Self::Runs => "h.session_id",
            Self::Declared(_) => "NULL",
            Self::Sessions => "ss.session_id",
        })
    }

    /// For a condition on `s` that few sessions meet: their rows are then found by index.
    pub(super) fn in_sessions(self, condition: Sql) -> Sql {
        sql!(
            "(? IS NOT NULL AND ? IN (SELECT s.id FROM sessions s WHERE ?))",
            self.session_column(),
            self.session_column(),
            condition,
        )
    }

    pub(super) fn is_made_of(self, table: Related) -> bool {
        matches!(
            (self, table),
            (Self::Records | Self::Events, Related::Record)
                | (Self::Calls, Related::Call)
                | (Self::Runs, Related::Run)
        )
    }

    /// Whether a row about the same call or firing, or for a session any row in it, meets the
    /// condition.
    pub(super) fn has(self, table: Related, condition: Sql) -> Sql {
        let (name, alias) = table.name_and_alias();
        let is_related = match table {
            Related::Declared(_) => sql!("TRUE"),
            _ => self.is_related(alias.clone()),
        };
        sql!("EXISTS (SELECT 1 FROM ? ? WHERE ? AND ?)", name, alias, is_related, condition)
    }

    pub(super) fn has_row(self, table: &'static str, alias: &'static str, condition: Sql) -> Sql {
        sql!(
            "EXISTS (SELECT 1 FROM ? ? WHERE ? AND ?)",
            sql!(table),
            sql!(alias),
            self.is_related(sql!(alias)),
            condition,
        )
    }

    /// Whether the row with this alias is about the same call or firing, or is in the session.
    pub(super) fn is_related(self, alias: Sql) -> Sql {
        let same_subject = self
            .subject_column()
            .map(|subject| sql!("AND ?.subject = ?", alias.clone(), subject))
            .unwrap_or_default();
        sql!("?.session_id = ? ?", alias, self.session_column(), same_subject)
    }

    pub fn subject_column(self) -> Option<Sql> {
        match self {
            Self::Records | Self::Events => Some(sql!(SUBJECT_OF_RECORD)),
            Self::Calls => Some(sql!("c.subject")),
            Self::Runs => Some(sql!("h.subject")),
            Self::Sessions | Self::Declared(_) => None,
        }
    }
}

impl Related {
    pub(super) fn name_and_alias(self) -> (Sql, Sql) {
        match self {
            Self::Record => (sql!("records"), sql!("r")),
            Self::Call => (sql!("tool_calls"), sql!("c")),
            Self::Run => (sql!("hook_runs"), sql!("h")),
            Self::Declared(rows) => ((rows.table)(), Sql::default()),
        }
    }
}
