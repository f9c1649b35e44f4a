//! Statements that are written once and run on both engines.
//!
//! SQL text can only be `&'static str`, and everything else is a bound value, so nothing that an
//! agent or user sent can become SQL. Keep to what both engines accept, and remember that
//! Postgres needs `CAST(SUM(x) AS BIGINT)`.

use std::fmt::Write;

use super::{Engine, Param};

/// `sql!("… WHERE id = ? AND ?", id, fragment)`: each `?` takes a value or another [`Sql`].
#[macro_export]
macro_rules! sql {
    ($text:expr $(, $argument:expr)* $(,)?) => {
        $crate::store::Sql::new($text, vec![$($crate::store::Sql::from($argument)),*])
    };
}

/// A column's value, written so that the planner cannot use an index of that column, and so keeps
/// to the better one that the rest of the statement offers.
#[macro_export]
macro_rules! unindexed {
    (number $column:literal) => {
        concat!($column, " + 0")
    };
    (text $column:literal) => {
        concat!($column, " || ''")
    };
}

#[derive(Clone, Debug, Default)]
pub struct Sql {
    parts: Vec<Part>,
}

#[derive(Clone, Debug)]
enum Part {
    Text(&'static str),
    Value(Param),
    ByEngine { sqlite: Sql, postgres: Sql },
}

impl Sql {
    /// # Panics
    /// If `text` does not have one `?` for each argument.
    pub fn new(text: &'static str, arguments: Vec<Sql>) -> Self {
        assert_eq!(text.matches('?').count(), arguments.len(), "placeholders in {text}");
        let mut arguments = arguments.into_iter();
        let mut parts = Vec::new();
        for piece in text.split('?') {
            parts.push(Part::Text(piece));
            parts.extend(arguments.next().into_iter().flat_map(|argument| argument.parts));
        }
        Self { parts }
    }

    /// For the few things that the engines spell differently.
    pub fn by_engine(sqlite: Sql, postgres: Sql) -> Self {
        Self { parts: vec![Part::ByEngine { sqlite, postgres }] }
    }

    pub fn join(pieces: impl IntoIterator<Item = Sql>, separator: &'static str) -> Self {
        let mut parts = Vec::new();
        for (index, piece) in pieces.into_iter().enumerate() {
            if index > 0 {
                parts.push(Part::Text(separator));
            }
            parts.extend(piece.parts);
        }
        Self { parts }
    }

    /// `IN (…)` for any number of integers, as one value: `sql!("WHERE id ?", Sql::in_ints(ids))`.
    pub fn in_ints(values: impl IntoIterator<Item = impl Into<i64>>) -> Self {
        let values: Vec<i64> = values.into_iter().map(Into::into).collect();
        let json = serde_json::Value::from(values.as_slice());
        Self::in_list(json, Param::Ints(values.into_iter().map(Some).collect()))
    }

    /// As [`Sql::in_ints`], for text.
    pub fn in_texts(values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let values: Vec<String> = values.into_iter().map(super::param::storable).collect();
        let json = serde_json::Value::from(values.as_slice());
        Self::in_list(json, Param::Texts(values.into_iter().map(Some).collect()))
    }

    fn in_list(json: serde_json::Value, array: Param) -> Self {
        Self::by_engine(
            sql!("IN (SELECT value FROM json_each(?))", json.to_string()),
            sql!("= ANY(?)", array),
        )
    }

    /// A table `wanted (a, b)` of integer pairs. Put it first in a `CROSS JOIN`, which makes
    /// SQLite look each pair up in the other table's index.
    pub fn pairs(pairs: impl IntoIterator<Item = (impl Into<i64>, i64)>) -> Self {
        let pairs: Vec<(i64, i64)> = pairs.into_iter().map(|(a, b)| (a.into(), b)).collect();
        let json = serde_json::to_string(&pairs).expect("integers serialise");
        let (a, b) = pairs.into_iter().map(|(a, b)| (Some(a), Some(b))).unzip();
        Self::by_engine(
            sql!("(SELECT value ->> 0 AS a, value ->> 1 AS b FROM json_each(?)) AS wanted", json),
            sql!("unnest(?, ?) AS wanted (a, b)", Param::Ints(a), Param::Ints(b)),
        )
    }

    /// As [`Sql::pairs`], where `b` is bytes.
    pub fn keyed_bytes<'a>(pairs: impl IntoIterator<Item = (i64, &'a [u8])>) -> Self {
        let pairs: Vec<(i64, &[u8])> = pairs.into_iter().collect();
        let as_hex: Vec<_> = pairs.iter().map(|(a, b)| (a, hex::encode(b))).collect();
        let json = serde_json::to_string(&as_hex).expect("integers and text serialise");
        let (a, b) = pairs.into_iter().map(|(a, b)| (Some(a), Some(b.to_vec()))).unzip();
        Self::by_engine(
            sql!(
                "(SELECT value ->> 0 AS a, unhex(value ->> 1) AS b FROM json_each(?)) AS wanted",
                json
            ),
            sql!("unnest(?, ?) AS wanted (a, b)", Param::Ints(a), Param::ByteStrings(b)),
        )
    }

    /// Ends a `SELECT` that locks its rows. On SQLite a write transaction has locked everything.
    pub fn for_update() -> Self {
        Self::by_engine(Self::default(), sql!("FOR UPDATE"))
    }

    pub(super) fn render(self, engine: Engine) -> (String, Vec<Param>) {
        let (mut text, mut values) = (String::new(), Vec::new());
        self.render_into(engine, &mut text, &mut values);
        (text, values)
    }

    fn render_into(self, engine: Engine, text: &mut String, values: &mut Vec<Param>) {
        for part in self.parts {
            match (part, engine) {
                (Part::Text(piece), _) => text.push_str(piece),
                (Part::Value(value), Engine::Sqlite) => {
                    values.push(value);
                    text.push('?');
                }
                (Part::Value(value), Engine::Postgres) => {
                    values.push(value);
                    let _ = write!(text, "${}", values.len());
                }
                (Part::ByEngine { sqlite: chosen, .. }, Engine::Sqlite)
                | (Part::ByEngine { postgres: chosen, .. }, Engine::Postgres) => {
                    chosen.render_into(engine, text, values);
                }
            }
        }
    }
}

impl<T: Into<Param>> From<T> for Sql {
    fn from(value: T) -> Self {
        Self { parts: vec![Part::Value(value.into())] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_fragments_are_numbered_for_postgres() {
        let statement = sql!("a = ? AND ? ?", 1, sql!("b = ?", "it's ?"), Sql::for_update());
        assert_eq!(statement.clone().render(Engine::Sqlite).0, "a = ? AND b = ? ");
        assert_eq!(statement.render(Engine::Postgres).0, "a = $1 AND b = $2 FOR UPDATE");
    }
}
