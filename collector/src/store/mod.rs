//! The database: SQLite or Postgres behind one interface.
//!
//! Features write their own statements with [`sql!`](crate::sql). Where the engines need
//! different SQL, [`Sql::by_engine`] takes both.

mod db;
mod insert;
mod open;
mod param;
mod places;
mod schema;
pub mod settings;
mod sql;
mod watch;

use std::borrow::Cow;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use sqlx::sqlite::SqliteError;
use sqlx::{PgPool, SqlitePool};

use db::{Connection, Handle};
pub use db::{Db, Row};
pub use insert::Insert;
pub use open::{Location, create_private};
pub use param::Param;
pub use places::Places;
pub use schema::{Change, ErasedPerson, Expired, MergeNotes, Schema, SessionRange, Tables};
pub use sql::Sql;
use watch::Watch;

use crate::sql;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Sqlite,
    Postgres,
}

#[derive(Clone)]
pub struct Store(Pools);

/// Writers have connections of their own, so that slow searches cannot hold up ingest.
#[derive(Clone)]
enum Pools {
    /// `writers` has one connection, which makes it a fair queue.
    Sqlite {
        readers: SqlitePool,
        writers: SqlitePool,
    },
    Postgres {
        readers: PgPool,
        writers: PgPool,
        watch: Watch,
    },
}

/// It is boxed, since the drivers' futures would add some 14 kB to that of every request.
type Connecting<'a> = BoxFuture<'a, sqlx::Result<Db>>;

impl Store {
    pub fn engine(&self) -> Engine {
        match self.0 {
            Pools::Sqlite { .. } => Engine::Sqlite,
            Pools::Postgres { .. } => Engine::Postgres,
        }
    }

    /// A connection for reading, outside any transaction.
    pub fn read(&self) -> Connecting<'_> {
        Box::pin(async move {
            let mut db = Db(match &self.0 {
                Pools::Sqlite { readers, .. } => Handle::Sqlite(readers.acquire().await?),
                Pools::Postgres { readers, watch, .. } => {
                    Handle::Postgres(readers.acquire().await?, watch.clone())
                }
            });
            limit_time(&mut db, None).await?;
            Ok(db)
        })
    }

    /// A reading transaction that sees one moment of the database. Past `limit`, its queries fail
    /// with an error for which [`ran_too_long`] holds.
    pub fn snapshot(&self, limit: Option<Duration>) -> Connecting<'_> {
        Box::pin(async move {
            let mut db = Db(match &self.0 {
                Pools::Sqlite { readers, .. } => Handle::SqliteTransaction(readers.begin().await?),
                Pools::Postgres { readers, watch, .. } => {
                    let begin =
                        readers.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
                    Handle::PostgresTransaction(watch.answer(begin.boxed()).await?, watch.clone())
                }
            });
            limit_time(&mut db, limit).await?;
            Ok(db)
        })
    }

    /// A writing transaction. On SQLite there is one at a time: keep it short, and never ask for
    /// a second while holding one.
    pub fn write(&self) -> Connecting<'_> {
        Box::pin(async move {
            Ok(Db(match &self.0 {
                Pools::Sqlite { writers, .. } => {
                    Handle::SqliteTransaction(writers.begin_with("BEGIN IMMEDIATE").await?)
                }
                Pools::Postgres { writers, watch, .. } => Handle::PostgresTransaction(
                    watch.answer(writers.begin().boxed()).await?,
                    watch.clone(),
                ),
            }))
        })
    }

    /// The writers' connection outside a transaction, for one statement or for maintenance.
    pub fn write_each(&self) -> Connecting<'_> {
        Box::pin(async move {
            Ok(Db(match &self.0 {
                Pools::Sqlite { writers, .. } => Handle::Sqlite(writers.acquire().await?),
                Pools::Postgres { writers, watch, .. } => {
                    Handle::Postgres(writers.acquire().await?, watch.clone())
                }
            }))
        })
    }

    /// For work that a healthy database does well within `limit`. Past it, the work is dropped and
    /// the connections to Postgres are made anew. SQLite has no connection that could be lost.
    pub async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = sqlx::Result<T>>,
    ) -> sqlx::Result<T> {
        let Pools::Postgres { watch, .. } = &self.0 else { return work.await };
        let mut work = std::pin::pin!(work);
        tokio::time::timeout(limit, &mut work).await.unwrap_or_else(|_| {
            watch.doubt_all();
            Err(watch::no_answer())
        })
    }

    /// After an outage, some idle connections may still lead to the wrong node.
    pub fn renew_connections(&self) {
        if let Pools::Postgres { watch, .. } = &self.0 {
            watch.doubt_all();
        }
    }

    pub async fn close(&self) {
        match &self.0 {
            Pools::Sqlite { readers, writers } => {
                readers.close().await;
                writers.close().await;
            }
            Pools::Postgres { readers, writers, .. } => {
                readers.close().await;
                writers.close().await;
            }
        }
    }
}

async fn limit_time(db: &mut Db, limit: Option<Duration>) -> sqlx::Result<()> {
    const STEPS_BETWEEN_LOOKS: i32 = 20_000;
    match (db.connection(), limit) {
        (Connection::Sqlite(connection), Some(limit)) => {
            let deadline = Instant::now() + limit;
            let mut handle = connection.lock_handle().await?;
            handle.set_progress_handler(STEPS_BETWEEN_LOOKS, move || Instant::now() < deadline);
        }
        (Connection::Sqlite(connection), None) => {
            connection.lock_handle().await?.remove_progress_handler();
        }
        (Connection::Postgres(..), Some(limit)) => {
            let milliseconds = limit.as_millis().max(1).to_string();
            db.run(sql!("SELECT set_config('statement_timeout', ?, true)", milliseconds)).await?;
        }
        (Connection::Postgres(..), None) => {}
    }
    Ok(())
}

/// Whether a query was stopped by the limit of its [`Store::snapshot`].
pub fn ran_too_long(error: &sqlx::Error) -> bool {
    const SQLITE_INTERRUPT: &str = "9";
    const POSTGRES_QUERY_CANCELED: &str = "57014";
    matches!(code(error).as_deref(), Some(SQLITE_INTERRUPT | POSTGRES_QUERY_CANCELED))
}

/// Whether the values in a statement or its answer are at fault, and not the state of the database.
pub fn is_about_data(error: &sqlx::Error) -> bool {
    /// Too big, a constraint, and a mismatch of types.
    const SQLITE_CODES: [u32; 3] = [18, 19, 20];
    /// Bad data, a constraint, a limit exceeded, and a trigger's refusal.
    const POSTGRES_CLASSES: [&str; 4] = ["22", "23", "54", "P0"];

    let code = code(error).unwrap_or_default();
    match error {
        sqlx::Error::Database(error) if error.try_downcast_ref::<SqliteError>().is_some() => {
            code.parse::<u32>().is_ok_and(|extended| SQLITE_CODES.contains(&(extended & 0xff)))
        }
        sqlx::Error::Database(_) => POSTGRES_CLASSES.iter().any(|class| code.starts_with(class)),
        sqlx::Error::ColumnDecode { .. }
        | sqlx::Error::Decode(_)
        | sqlx::Error::Encode(_)
        | sqlx::Error::RowNotFound => true,
        _ => false,
    }
}

fn code(error: &sqlx::Error) -> Option<Cow<'_, str>> {
    error.as_database_error()?.code()
}
