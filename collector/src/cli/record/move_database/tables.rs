//! Copies tables by what the two catalogues say of them, so that a new one needs no code here.

use anyhow::{Context, bail, ensure};
use futures_util::TryStreamExt;
use sqlx::postgres::PgArguments;
use sqlx::sqlite::SqliteRow;
use sqlx::{Arguments, AssertSqlSafe, PgConnection, Row, SqliteConnection};

/// One statement takes no further row once it has this many rows or bytes.
const CHUNK_ROWS: usize = 5_000;
const CHUNK_BYTES: usize = 16 << 20;

pub(super) struct Table {
    pub name: String,
    /// The name, the type in Postgres, and whether it numbers rows by itself.
    columns: Vec<(String, String, bool)>,
    /// The other tables that its foreign keys point at.
    parents: Vec<String>,
}

/// One column of a chunk of rows.
enum Values {
    Ints(Vec<Option<i64>>),
    Bools(Vec<Option<bool>>),
    Texts(Vec<Option<String>>),
    Bytes(Vec<Option<Vec<u8>>>),
}

fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl Table {
    /// Each after those that it points at.
    pub async fn all(
        from: &mut SqliteConnection,
        into: &mut PgConnection,
    ) -> anyhow::Result<Vec<Self>> {
        let names = "SELECT name FROM sqlite_schema WHERE type = 'table'
                       AND name NOT GLOB 'sqlite_*' AND name <> '_sqlx_migrations' ORDER BY name";
        let (mut waiting, mut ordered) = (Vec::new(), Vec::<Self>::new());
        for name in sqlx::query_scalar::<_, String>(names).fetch_all(&mut *from).await? {
            let columns = "SELECT attname::text, atttypid::regtype::text, attidentity <> ''
                           FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0
                             AND NOT attisdropped ORDER BY attnum";
            let columns = sqlx::query_as(columns).bind(quote(&name)).fetch_all(&mut *into).await?;
            ensure!(!columns.is_empty(), "Hooktrail on Postgres has no table {}", quote(&name));
            let parents = r#"SELECT "table" FROM pragma_foreign_key_list(?1) WHERE "table" <> ?1"#;
            let parents = sqlx::query_scalar(parents).bind(&name).fetch_all(&mut *from).await?;
            waiting.push(Self { name, columns, parents });
        }
        while !waiting.is_empty() {
            let copied = |name: &String| ordered.iter().any(|table| table.name == *name);
            let ready = waiting.iter().position(|table| table.parents.iter().all(copied));
            ordered.push(waiting.remove(ready.context("the foreign keys form a circle")?));
        }
        Ok(ordered)
    }

    pub fn quoted(&self) -> String {
        quote(&self.name)
    }

    /// Returns the number of rows.
    pub async fn copy(
        &self,
        from: &mut SqliteConnection,
        into: &mut PgConnection,
    ) -> anyhow::Result<u64> {
        let names: Vec<String> = self.columns.iter().map(|column| quote(&column.0)).collect();
        let arrays: Vec<String> = (1..=names.len()).map(|number| format!("${number}")).collect();
        let (table, names, arrays) = (self.quoted(), names.join(", "), arrays.join(", "));
        let insert = format!("INSERT INTO {table} ({names}) SELECT * FROM unnest({arrays})");
        let mut rows =
            sqlx::query(AssertSqlSafe(format!("SELECT {names} FROM {table}"))).fetch(&mut *from);
        let (mut copied, mut more) = (0, true);
        while more {
            let chunk = self.columns.iter().map(|column| Values::of_type(&column.1));
            let mut chunk = chunk.collect::<anyhow::Result<Vec<Values>>>()?;
            let (mut count, mut bytes) = (0, 0);
            while count < CHUNK_ROWS && bytes < CHUNK_BYTES {
                let Some(row) = rows.try_next().await? else {
                    more = false;
                    break;
                };
                for (index, values) in chunk.iter_mut().enumerate() {
                    bytes += values.push(&row, index)?;
                }
                count += 1;
            }
            let mut arguments = PgArguments::default();
            chunk.into_iter().try_for_each(|values| values.bind(&mut arguments))?;
            let statement = sqlx::query_with(AssertSqlSafe(insert.clone()), arguments);
            copied += statement.execute(&mut *into).await?.rows_affected();
        }
        drop(rows);
        self.go_on_numbering(from, into).await?;
        Ok(copied)
    }

    /// From the last number that was ever given out, whose row may have been removed since.
    async fn go_on_numbering(
        &self,
        from: &mut SqliteConnection,
        into: &mut PgConnection,
    ) -> sqlx::Result<()> {
        let Some((column, ..)) = self.columns.iter().find(|column| column.2) else { return Ok(()) };
        let last =
            sqlx::query_scalar("SELECT COALESCE(MAX(seq), 0) FROM sqlite_sequence WHERE name = ?");
        let last: i64 = last.bind(&self.name).fetch_one(from).await?;
        let set = sqlx::query("SELECT setval(pg_get_serial_sequence($1, $2), $3, false)");
        set.bind(self.quoted()).bind(column).bind(last + 1).execute(into).await.map(drop)
    }
}

impl Values {
    fn of_type(name: &str) -> anyhow::Result<Self> {
        Ok(match name {
            "bigint" => Self::Ints(Vec::new()),
            "boolean" => Self::Bools(Vec::new()),
            "text" => Self::Texts(Vec::new()),
            "bytea" => Self::Bytes(Vec::new()),
            other => bail!("it has a column of the type {other}"),
        })
    }

    /// Returns about how many bytes that added.
    fn push(&mut self, row: &SqliteRow, index: usize) -> sqlx::Result<usize> {
        Ok(match self {
            Self::Ints(all) => size_of_val(all.push_mut(row.try_get(index)?)),
            Self::Bools(all) => size_of_val(all.push_mut(row.try_get(index)?)),
            Self::Texts(all) => all.push_mut(row.try_get(index)?).as_ref().map_or(0, String::len),
            Self::Bytes(all) => all.push_mut(row.try_get(index)?).as_ref().map_or(0, Vec::len),
        })
    }

    fn bind(self, arguments: &mut PgArguments) -> sqlx::Result<()> {
        match self {
            Self::Ints(all) => arguments.add(all),
            Self::Bools(all) => arguments.add(all),
            Self::Texts(all) => arguments.add(all),
            Self::Bytes(all) => arguments.add(all),
        }
        .map_err(sqlx::Error::Encode)
    }
}
