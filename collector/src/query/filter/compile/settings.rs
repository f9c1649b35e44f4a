//! The fields about what a session ran under. A session has every value that it ever had, and
//! anything in it has the one of its moment.

use super::values::{FieldValues, ValueSource, join};
use super::{Compiler, Test};
use crate::query::filter::{Field, Pattern, Target, entities};
use crate::sql;
use crate::store::Sql;
use crate::views::usage::settings::Setting;

impl Field {
    pub(super) fn setting(self) -> Option<Setting> {
        match self {
            Self::Model => Some(Setting::Model),
            Self::Version => Some(Setting::Version),
            Self::Sandbox => Some(Setting::Sandbox),
            _ => None,
        }
    }

    /// For a feature's list whose rows have a session. It takes a field of a session's own row.
    pub fn of_session(self, session: &'static str, value: &Pattern) -> Sql {
        let compiler = Compiler { target: Target::Sessions, now_us: 0 };
        let condition = compiler.close(compiler.name(self, value));
        let tables = Target::Sessions.tables();
        sql!("(? IN (SELECT s.id FROM ? WHERE ?))", sql!(session), tables, condition)
    }

    /// Likewise: a condition on `entities e`, kind aside.
    pub fn of_entity(self, value: &Pattern) -> Sql {
        entities::condition(self, value).unwrap_or_else(|_| sql!("FALSE"))
    }
}

impl Compiler {
    pub(super) fn ran_under(self, setting: Setting, value: &Pattern) -> Test {
        // It keeps a rare value from being looked up for every row.
        let sessions = setting.sessions_where(value.matches(setting.column()));
        let session = || self.target.session_column();
        let ever = sql!("? IS NOT NULL AND ? IN (?)", session(), session(), sessions);

        Test::own(match self.target {
            Target::Sessions => sql!("(?)", ever),
            _ => sql!("(? AND ?)", ever, value.matches_folded(self.at_its_moment(setting))),
        })
    }

    pub(super) fn setting_values(self, setting: Setting) -> FieldValues {
        if self.target != Target::Sessions {
            return FieldValues::of(ValueSource::Row, self.at_its_moment(setting));
        }
        let joins =
            sql!("? session_settings g ON g.session_id = s.id AND ?", join(), setting.is_told());
        FieldValues::joined(joins, sql!(setting.column()))
    }

    fn at_its_moment(self, setting: Setting) -> Sql {
        let subagent = self.subagent_of_item();
        setting.at(self.target.session_column(), self.target.time_column(), Some(subagent))
    }
}
