//! Connecting and migrating.

use std::fmt;
use std::fs::{DirBuilder, File, OpenOptions};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use sqlx::migrate::MigrateError;
use sqlx::postgres::{PgConnectOptions, PgConnection, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, Executor};

use super::watch::Watch;
use super::{Pools, Store, code};

/// The longest wait for a connection or, on SQLite, for another process's write.
const WAIT_LIMIT: Duration = Duration::from_secs(10);
const SQLITE_READERS: u32 = 12;

/// The most connections that a process opens to Postgres.
#[derive(Clone, Copy)]
struct Share {
    readers: u32,
    writers: u32,
}

/// A collector keeps its connections, and PgBouncer gives out 20 unless it is told otherwise. So
/// these two come to no more, or a command would wait in vain beside a collector.
const COLLECTOR: Share = Share { readers: 10, writers: 6 };
const COMMAND: Share = Share { readers: 3, writers: 1 };

/// A plan made while the tables were empty must not be kept, and compiling costs these short
/// queries more than it saves. The timeouts free the chain from a collector that hangs with it.
const POSTGRES_READER: &str = "SET plan_cache_mode = force_custom_plan; SET jit = off;
    SET random_page_cost = 1.1; SET lock_timeout = '20s'";
/// Whatever the database's defaults are, a writer that has waited for a lock must see what was
/// committed meanwhile, and a commit must be on disk before it is acknowledged.
const POSTGRES_WRITER: &str = "SET idle_in_transaction_session_timeout = '60s';
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

/// Where the database is. It prints without its password.
#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(Box<PgConnectOptions>),
}

impl std::str::FromStr for Location {
    type Err = anyhow::Error;

    fn from_str(url: &str) -> anyhow::Result<Self> {
        let scheme = url.split(':').next().unwrap_or_default().to_ascii_lowercase();
        Ok(match scheme.as_str() {
            "postgres" | "postgresql" => {
                // PgBouncer refuses a connection that names this setting.
                let options = url.parse::<PgConnectOptions>()?.extra_float_digits(None);
                Self::Postgres(Box::new(options))
            }
            "sqlite" => Self::Sqlite(url.parse::<SqliteConnectOptions>()?.get_filename().into()),
            _ => bail!("a database URL starts with postgres:// or sqlite:"),
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(formatter, "SQLite at {}", path.display()),
            Self::Postgres(options) => {
                let database = options.get_database().unwrap_or(options.get_username());
                let (host, port) = (options.get_host(), options.get_port());
                write!(formatter, "Postgres at {host}:{port}/{database}")
            }
        }
    }
}

impl Store {
    /// Creates or upgrades the schema. Any number of processes may do so at once.
    pub async fn open(location: &Location) -> anyhow::Result<Self> {
        Self::open_with(location, COMMAND).await
    }

    /// The same, with connections for many requests and jobs at once.
    pub async fn open_to_serve(location: &Location) -> anyhow::Result<Self> {
        Self::open_with(location, COLLECTOR).await
    }

    async fn open_with(location: &Location, share: Share) -> anyhow::Result<Self> {
        let pools = match location {
            Location::Sqlite(path) => open_sqlite(path).await,
            Location::Postgres(options) => open_postgres(options, share).await,
        };
        pools.map(Self).with_context(|| format!("cannot open {location}"))
    }

    /// For commands that would give a wrong answer from a new, empty database at a mistyped place.
    pub async fn open_existing(location: &Location) -> anyhow::Result<Self> {
        match location {
            Location::Sqlite(path) => ensure!(
                path.exists(),
                "there is no database at {}; check --data-dir",
                path.display()
            ),
            Location::Postgres(options) => {
                let looking = async { anyhow::Ok(version(&mut connect(options).await?).await?) };
                let version = looking.await.with_context(|| format!("cannot open {location}"))?;
                ensure!(version.is_some(), "{location} has no log; check --database-url");
            }
        }
        Self::open(location).await
    }
}

/// SQLite counts its memory under one lock, which all connections take for every value they read.
fn stop_counting_memory() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // SAFETY: the option takes one `int`. No other thread is in SQLite, since every connection
        // is opened after this has returned.
        unsafe { libsqlite3_sys::sqlite3_config(libsqlite3_sys::SQLITE_CONFIG_MEMSTATUS, 0) };
    });
}

async fn open_sqlite(path: &Path) -> anyhow::Result<Pools> {
    stop_counting_memory();

    // Unlike Postgres, SQLite gives the migrator no lock.
    let migration_lock = create_private(&path.with_extension("lock"))?;
    let _migration_lock =
        tokio::task::spawn_blocking(|| migration_lock.lock().map(|()| migration_lock)).await??;
    if !path.exists() {
        create_private(path)?;
    }
    let options = SqliteConnectOptions::new()
        .filename(path)
        .busy_timeout(WAIT_LIMIT)
        .row_buffer_size(1024)
        .disable_statement_logging();
    let writer = options
        .clone()
        .page_size(8192)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        .pragma("secure_delete", "on")
        .pragma("temp_store", "memory")
        .pragma("cache_size", "-49152")
        .pragma("wal_autocheckpoint", "4000")
        .pragma("journal_size_limit", "67108864");
    let pool = || SqlitePoolOptions::new().acquire_timeout(WAIT_LIMIT).test_before_acquire(false);
    let writers = pool().max_connections(1).connect_with(writer).await?;
    hooktrail_migrations::SQLITE.run(&writers).await.map_err(explain)?;
    let readers = pool().max_connections(SQLITE_READERS).connect_lazy_with(options.read_only(true));
    Ok(Pools::Sqlite { readers, writers })
}

async fn open_postgres(options: &PgConnectOptions, share: Share) -> anyhow::Result<Pools> {
    let options = options.clone().application_name("hooktrail").disable_statement_logging();
    let mut first = connect(&options).await?;
    // Looking first lets an auditor whose account can only read run `verify`.
    if version(&mut first).await?
        != hooktrail_migrations::POSTGRES.iter().map(|it| it.version).max()
    {
        let migrated = hooktrail_migrations::POSTGRES.run_direct(None, &mut first, false).await;
        migrated.map_err(|error| explain_postgres(error, &options))?;
    }
    first.close().await?;
    let watch = Watch::default();
    let pool = |size, setup: &'static [&'static str]| {
        let pool = PgPoolOptions::new().max_connections(size).acquire_timeout(WAIT_LIMIT);
        watch
            .guard(pool)
            .after_connect(move |connection, _| {
                Box::pin(async move {
                    for statements in setup {
                        connection.execute(*statements).await?;
                    }
                    Ok(())
                })
            })
            .connect_lazy_with(options.clone())
    };
    Ok(Pools::Postgres {
        readers: pool(share.readers, &[POSTGRES_READER]),
        writers: pool(share.writers, &[POSTGRES_READER, POSTGRES_WRITER]),
        watch,
    })
}

/// A pool would hide the cause of a failure behind its own timeout.
async fn connect(options: &PgConnectOptions) -> anyhow::Result<PgConnection> {
    let connecting = tokio::time::timeout(WAIT_LIMIT, options.connect());
    Ok(connecting.await.context("the server did not answer")??)
}

/// The latest migration that the database has had.
async fn version(connection: &mut PgConnection) -> sqlx::Result<Option<i64>> {
    const UNDEFINED_TABLE: &str = "42P01";
    let latest = sqlx::query_scalar("SELECT MAX(version) FROM _sqlx_migrations");
    match latest.fetch_one(connection).await {
        Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(UNDEFINED_TABLE) => {
            Ok(None)
        }
        latest => latest,
    }
}

fn explain(error: MigrateError) -> anyhow::Error {
    match error {
        MigrateError::VersionMissing(_) => anyhow::anyhow!("a newer Hooktrail has upgraded it"),
        error => error.into(),
    }
}

fn explain_postgres(error: MigrateError, options: &PgConnectOptions) -> anyhow::Error {
    const NO_PRIVILEGE: &str = "42501";
    const NO_SCHEMA: &str = "3F000";
    const READ_ONLY: &str = "25006";

    let (MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _)) = &error else {
        return explain(error);
    };
    let role = options.get_username();
    let database = options.get_database().unwrap_or(role);
    let said = cause.as_database_error().map(|cause| cause.message()).unwrap_or_default();
    match code(cause).as_deref() {
        Some(NO_PRIVILEGE | NO_SCHEMA) => anyhow::anyhow!(
            "the role {role:?} may not create or change its tables ({said}). Since Postgres 15, \
             GRANT ALL ON DATABASE is not enough. As an administrator, run `ALTER DATABASE \
             {database:?} OWNER TO {role:?}`, or in that database `GRANT USAGE, CREATE ON SCHEMA \
             public TO {role:?}`. To be upgraded, existing tables must belong to the role"
        ),
        Some(READ_ONLY) => anyhow::anyhow!(
            "it is read-only, so its tables cannot be created or upgraded. Give the address of the \
             primary, and check default_transaction_read_only"
        ),
        _ => explain(error),
    }
}

/// Creates the file and its folders for their owner alone, and leaves an existing one as it is.
pub fn create_private(path: &Path) -> std::io::Result<File> {
    let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folder.mode(0o700);
        file.mode(0o600);
    }
    folder.recursive(true).create(path.parent().unwrap_or(Path::new(".")))?;
    file.append(true).create(true).open(path)
}
