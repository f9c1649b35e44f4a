//! One connection or transaction, on either engine.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use sqlx::pool::PoolConnection;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, FromRow, PgConnection, Postgres, Sqlite, SqliteConnection, Transaction};

use super::watch::Watch;
use super::{Engine, Param, Sql, param};

/// Anything that decodes from both engines: a tuple, or a struct that derives `sqlx::FromRow`.
pub trait Row: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> {}
impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow>> Row for T {}

/// A transaction that is dropped without [`Db::commit`] rolls back.
pub struct Db(pub(super) Handle);

pub(super) enum Handle {
    Sqlite(PoolConnection<Sqlite>),
    SqliteTransaction(Transaction<'static, Sqlite>),
    Postgres(PoolConnection<Postgres>, Watch),
    PostgresTransaction(Transaction<'static, Postgres>, Watch),
}

pub(super) enum Connection<'a> {
    Sqlite(&'a mut SqliteConnection),
    Postgres(&'a mut PgConnection, &'a Watch),
}

enum Rows {
    Sqlite(Vec<SqliteRow>),
    Postgres(Vec<PgRow>),
}

impl Db {
    pub fn engine(&self) -> Engine {
        match self.0 {
            Handle::Sqlite(_) | Handle::SqliteTransaction(_) => Engine::Sqlite,
            Handle::Postgres(..) | Handle::PostgresTransaction(..) => Engine::Postgres,
        }
    }

    /// Returns the number of rows changed.
    pub async fn run(&mut self, statement: Sql) -> sqlx::Result<u64> {
        let (text, values) = statement.render(self.engine());
        self.run_rendered(text, values).await
    }

    pub async fn all<T: Row>(&mut self, query: Sql) -> sqlx::Result<Vec<T>> {
        match self.fetch(query).await? {
            Rows::Sqlite(rows) => rows.iter().map(T::from_row).collect(),
            Rows::Postgres(rows) => rows.iter().map(T::from_row).collect(),
        }
    }

    pub async fn optional<T: Row>(&mut self, query: Sql) -> sqlx::Result<Option<T>> {
        Ok(self.all(query).await?.into_iter().next())
    }

    pub async fn one<T: Row>(&mut self, query: Sql) -> sqlx::Result<T> {
        self.optional(query).await?.ok_or(sqlx::Error::RowNotFound)
    }

    /// The single value of a query's single row.
    pub async fn value<T>(&mut self, query: Sql) -> sqlx::Result<T>
    where
        (T,): Row,
    {
        Ok(self.one::<(T,)>(query).await?.0)
    }

    /// The values of a query's single column.
    pub async fn column<T>(&mut self, query: Sql) -> sqlx::Result<Vec<T>>
    where
        (T,): Row,
    {
        Ok(self.all::<(T,)>(query).await?.into_iter().map(|(value,)| value).collect())
    }

    pub async fn commit(self) -> sqlx::Result<()> {
        match self.0 {
            Handle::SqliteTransaction(transaction) => transaction.commit().await,
            Handle::PostgresTransaction(transaction, watch) => {
                watch.answer(transaction.commit().boxed()).await
            }
            Handle::Sqlite(_) | Handle::Postgres(..) => Ok(()),
        }
    }

    pub(super) fn connection(&mut self) -> Connection<'_> {
        match &mut self.0 {
            Handle::Sqlite(connection) => Connection::Sqlite(connection),
            Handle::SqliteTransaction(transaction) => Connection::Sqlite(transaction),
            Handle::Postgres(connection, watch) => Connection::Postgres(connection, watch),
            Handle::PostgresTransaction(transaction, watch) => {
                Connection::Postgres(transaction, watch)
            }
        }
    }

    // These two are boxed so that the drivers' large futures are not copied into every caller's.

    pub(super) fn run_rendered(
        &mut self,
        text: String,
        values: Vec<Param>,
    ) -> BoxFuture<'_, sqlx::Result<u64>> {
        let text = AssertSqlSafe(text);
        async move {
            Ok(match self.connection() {
                Connection::Sqlite(connection) => {
                    let query = sqlx::query_with(text, param::for_sqlite(values)?);
                    query.execute(connection).await?.rows_affected()
                }
                Connection::Postgres(connection, watch) => {
                    let query = sqlx::query_with(text, param::for_postgres(values)?);
                    watch.answer(query.execute(connection)).await?.rows_affected()
                }
            })
        }
        .boxed()
    }

    fn fetch(&mut self, query: Sql) -> BoxFuture<'_, sqlx::Result<Rows>> {
        let (text, values) = query.render(self.engine());
        let text = AssertSqlSafe(text);
        async move {
            Ok(match self.connection() {
                Connection::Sqlite(connection) => {
                    let query = sqlx::query_with(text, param::for_sqlite(values)?);
                    Rows::Sqlite(query.fetch_all(connection).await?)
                }
                Connection::Postgres(connection, watch) => {
                    let query = sqlx::query_with(text, param::for_postgres(values)?);
                    Rows::Postgres(watch.answer(query.fetch_all(connection)).await?)
                }
            })
        }
        .boxed()
    }
}
