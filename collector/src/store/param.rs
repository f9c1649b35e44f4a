//! Values bound to statements. A null keeps its type, because Postgres asks for it.

use sqlx::postgres::PgArguments;
use sqlx::sqlite::SqliteArguments;
use sqlx::{Arguments, Error};

use crate::base::ids::{DeviceId, PersonId, SessionId, TokenId};

#[derive(Clone, Debug)]
pub enum Param {
    Int(Option<i64>),
    Bool(Option<bool>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
    /// Arrays exist on Postgres only.
    Ints(Vec<Option<i64>>),
    Bools(Vec<Option<bool>>),
    Texts(Vec<Option<String>>),
    ByteStrings(Vec<Option<Vec<u8>>>),
}

/// Postgres refuses NUL in text and SQLite stops searching at it, so both get U+FFFD instead.
pub(super) fn storable(text: impl Into<String>) -> String {
    let text = text.into();
    if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }
}

macro_rules! params_from {
    ($($source:ty => $variant:ident($convert:expr)),+ $(,)?) => {$(
        impl From<$source> for Param {
            fn from(value: $source) -> Self {
                Some(value).into()
            }
        }

        impl From<Option<$source>> for Param {
            fn from(value: Option<$source>) -> Self {
                Self::$variant(value.map($convert))
            }
        }
    )+};
}

params_from! {
    i64 => Int(i64::from),
    i32 => Int(i64::from),
    PersonId => Int(i64::from),
    DeviceId => Int(i64::from),
    TokenId => Int(i64::from),
    SessionId => Int(i64::from),
    bool => Bool(bool::from),
    String => Text(storable),
    &String => Text(storable),
    &str => Text(storable),
    Vec<u8> => Bytes(Vec::from),
    &[u8] => Bytes(Vec::from),
}

pub(super) fn for_sqlite(values: Vec<Param>) -> sqlx::Result<SqliteArguments> {
    let mut arguments = SqliteArguments::default();
    arguments.reserve(values.len(), 0);
    for value in values {
        match value {
            Param::Int(value) => arguments.add(value),
            Param::Bool(value) => arguments.add(value),
            Param::Text(value) => arguments.add(value),
            Param::Bytes(value) => arguments.add(value),
            _ => Err("SQLite has no arrays".into()),
        }
        .map_err(Error::Encode)?;
    }
    Ok(arguments)
}

pub(super) fn for_postgres(values: Vec<Param>) -> sqlx::Result<PgArguments> {
    let mut arguments = PgArguments::default();
    for value in values {
        match value {
            Param::Int(value) => arguments.add(value),
            Param::Bool(value) => arguments.add(value),
            Param::Text(value) => arguments.add(value),
            Param::Bytes(value) => arguments.add(value),
            Param::Ints(values) => arguments.add(values),
            Param::Bools(values) => arguments.add(values),
            Param::Texts(values) => arguments.add(values),
            Param::ByteStrings(values) => arguments.add(values),
        }
        .map_err(Error::Encode)?;
    }
    Ok(arguments)
}
