//! The database: SQLite or Postgres behind one interface.
//!
//! Features write their own statements with [`sql!`](crate::sql). What differs between the
//! engines stays in this folder.

mod db;
mod insert;
mod open;
mod param;
pub mod settings;
mod sql;

use std::time::{Duration, Instant};

use sqlx::{PgPool, SqlitePool};

use db::{Connection, Handle};
pub use db::{Db, Row};
pub use insert::Insert;
pub use open::Location;
pub use param::Param;
pub use sql::Sql;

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
    },
}

impl Store {
    pub fn engine(&self) -> Engine {
        match self.0 {
            Pools::Sqlite { .. } => Engine::Sqlite,
            Pools::Postgres { .. } => Engine::Postgres,
        }
    }

    /// A connection for reading, outside any transaction.
    pub async fn read(&self) -> sqlx::Result<Db> {
        let mut db = Db(match &self.0 {
            Pools::Sqlite { readers, .. } => Handle::Sqlite(readers.acquire().await?),
            Pools::Postgres { readers, .. } => Handle::Postgres(readers.acquire().await?),
        });
        limit_time(&mut db, None).await?;
        Ok(db)
    }

    /// A reading transaction that sees one moment of the database. Past `limit`, its queries fail
    /// with an error for which [`ran_too_long`] holds.
    pub async fn snapshot(&self, limit: Option<Duration>) -> sqlx::Result<Db> {
        let mut db = Db(match &self.0 {
            Pools::Sqlite { readers, .. } => Handle::SqliteTransaction(readers.begin().await?),
            Pools::Postgres { readers, .. } => Handle::PostgresTransaction(
                readers.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?,
            ),
        });
        limit_time(&mut db, limit).await?;
        Ok(db)
    }

    /// A writing transaction. On SQLite there is one at a time: keep it short, and never ask for
    /// a second while holding one.
    pub async fn write(&self) -> sqlx::Result<Db> {
        Ok(Db(match &self.0 {
            Pools::Sqlite { writers, .. } => {
                Handle::SqliteTransaction(writers.begin_with("BEGIN IMMEDIATE").await?)
            }
            Pools::Postgres { writers, .. } => Handle::PostgresTransaction(writers.begin().await?),
        }))
    }

    /// The writers' connection outside a transaction, for one statement or for maintenance.
    pub async fn write_each(&self) -> sqlx::Result<Db> {
        Ok(Db(match &self.0 {
            Pools::Sqlite { writers, .. } => Handle::Sqlite(writers.acquire().await?),
            Pools::Postgres { writers, .. } => Handle::Postgres(writers.acquire().await?),
        }))
    }

    pub async fn close(&self) {
        match &self.0 {
            Pools::Sqlite { readers, writers } => {
                readers.close().await;
                writers.close().await;
            }
            Pools::Postgres { readers, writers } => {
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
        (Connection::Postgres(_), Some(limit)) => {
            let milliseconds = limit.as_millis().max(1).to_string();
            db.run(sql!("SELECT set_config('statement_timeout', ?, true)", milliseconds)).await?;
        }
        (Connection::Postgres(_), None) => {}
    }
    Ok(())
}

/// Whether a query was stopped by the limit of its [`Store::snapshot`].
pub fn ran_too_long(error: &sqlx::Error) -> bool {
    const SQLITE_INTERRUPT: &str = "9";
    const POSTGRES_QUERY_CANCELED: &str = "57014";
    let code = error.as_database_error().and_then(|error| error.code());
    matches!(code.as_deref(), Some(SQLITE_INTERRUPT | POSTGRES_QUERY_CANCELED))
}
