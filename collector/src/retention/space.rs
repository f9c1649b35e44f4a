//! How much room the database takes.

use std::path::Path;

use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection};

use super::Setup;
use crate::base::Error;
use crate::store::Location;

/// How much of a Postgres table is read to estimate its live rows.
const SAMPLE_BYTES: f64 = 16e6;
/// About what Postgres adds to each row for its place in a page, and in one index.
const ROW_BYTES: i64 = 8;
const INDEX_BYTES: i64 = 36;

pub struct Space {
    /// What the data needs. The cap on size is about this.
    pub used: i64,
    /// With the room that removals have freed, which is used again.
    pub on_disk: i64,
}

#[derive(sqlx::FromRow)]
struct PostgresTable {
    table: String,
    heap_bytes: i64,
    all_bytes: i64,
    indexes: i64,
}

pub async fn measure(setup: &Setup) -> Result<Space, Error> {
    Ok(match setup.proof.places.database()? {
        Location::Sqlite(path) => measure_sqlite(&path).await?,
        Location::Postgres(options) => measure_postgres(&options).await?,
    })
}

async fn measure_sqlite(path: &Path) -> sqlx::Result<Space> {
    let mut connection = SqliteConnectOptions::new().filename(path).connect().await?;
    let query = "SELECT (page_count - freelist_count) * page_size, page_count * page_size
                 FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    let (used, on_disk) = sqlx::query_as(query).fetch_one(&mut connection).await?;
    connection.close().await.map(|()| Space { used, on_disk })
}

/// Postgres's files do not shrink when rows go, so a cap on them would remove everything.
async fn measure_postgres(options: &PgConnectOptions) -> sqlx::Result<Space> {
    let mut connection = options.clone().disable_statement_logging().connect().await?;
    let tables = "SELECT c.oid::regclass::text AS table, pg_relation_size(c.oid) AS heap_bytes,
                         pg_total_relation_size(c.oid) AS all_bytes,
                         (SELECT COUNT(*) FROM pg_index WHERE indrelid = c.oid) AS indexes
                  FROM pg_class c
                  WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace";
    let tables: Vec<PostgresTable> = sqlx::query_as(tables).fetch_all(&mut connection).await?;
    let mut space = Space { used: 0, on_disk: 0 };
    for PostgresTable { table, heap_bytes, all_bytes, indexes } in tables {
        // Large values are stored apart and read with their rows, but some pages are needed.
        let share = (SAMPLE_BYTES / all_bytes as f64).max(SAMPLE_BYTES / 4. / heap_bytes as f64);
        let (share, overhead) = (share.min(1.), ROW_BYTES + indexes * INDEX_BYTES);
        let sample = format!(
            "SELECT COALESCE(SUM(pg_column_size(t.*) + {overhead}), 0)::bigint
             FROM {table} t TABLESAMPLE SYSTEM ({}) REPEATABLE (1)",
            share * 100.
        );
        let bytes: i64 =
            sqlx::query_scalar(AssertSqlSafe(sample)).fetch_one(&mut connection).await?;
        space.used += (bytes as f64 / share) as i64;
        space.on_disk += all_bytes;
    }
    connection.close().await.map(|()| space)
}
