//! A scratch data folder, with a database of its own on either engine.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use hooktrail::sql;
use hooktrail::store::{Engine, Location, Sql, Store};
use tempfile::TempDir;

/// A superuser's URL without a database name, such as `postgres://hooktrail@127.0.0.1:5432`.
const POSTGRES_VARIABLE: &str = "HOOKTRAIL_TEST_POSTGRES";

pub struct Database {
    folder: TempDir,
    postgres: Option<Arc<OnServer>>,
    /// What stands between the product and the server.
    proxy: Option<String>,
}

struct OnServer {
    server: String,
    name: String,
}

impl Database {
    pub fn new(engine: Engine) -> Self {
        let server = || std::env::var(POSTGRES_VARIABLE).expect(POSTGRES_VARIABLE);
        Self::on((engine == Engine::Postgres).then(server))
    }

    /// On this Postgres server, or else on SQLite.
    pub fn on(server: Option<String>) -> Self {
        let postgres = server.map(|server| {
            let name = format!("test_{}", hex::encode(hooktrail::base::random::bytes::<8>()));
            assert!(psql(&server, &format!("CREATE DATABASE {name}")), "cannot create a database");
            Arc::new(OnServer { server, name })
        });
        Self { folder: TempDir::new().unwrap(), postgres, proxy: None }
    }

    /// The same Postgres database, as a collector on another machine has it.
    pub fn with_another_folder(&self) -> Self {
        Self { folder: TempDir::new().unwrap(), postgres: self.postgres.clone(), proxy: None }
    }

    /// The product connects to this URL in place of the server's. The test itself does not.
    pub fn behind(self, proxy: String) -> Self {
        Self { proxy: Some(proxy), ..self }
    }

    pub fn data_dir(&self) -> &Path {
        self.folder.path()
    }

    pub fn url(&self) -> Option<String> {
        self.postgres.as_ref().map(|it| format!("{}/{}", it.server, it.name))
    }

    /// `hooktrail ARGUMENTS…`, pointed at this database.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(crate::binary("hooktrail"));
        command.args(arguments).arg("--data-dir").arg(self.data_dir());
        if let Some(postgres) = &self.postgres {
            let server = self.proxy.as_ref().unwrap_or(&postgres.server);
            command.arg("--database-url").arg(format!("{server}/{}", postgres.name));
        }
        command
    }

    /// The size of the data and indexes, without any write-ahead log.
    pub async fn bytes(&self) -> i64 {
        let size = Sql::by_engine(
            sql!("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"),
            sql!("SELECT pg_database_size(current_database())"),
        );
        self.open().await.read().await.unwrap().value(size).await.unwrap()
    }

    /// For looking behind the API, or tampering.
    pub async fn open(&self) -> Store {
        let sqlite = || Location::Sqlite(self.data_dir().join("hooktrail.db"));
        let location = self.url().map_or_else(sqlite, |url| url.parse().unwrap());
        Store::open_to_serve(&location).await.unwrap()
    }
}

impl Drop for OnServer {
    fn drop(&mut self) {
        psql(&self.server, &format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}

fn psql(server: &str, statement: &str) -> bool {
    let mut psql = Command::new("psql");
    psql.args(["--no-psqlrc", "--quiet", &format!("{server}/postgres"), "--command", statement]);
    psql.status().is_ok_and(|status| status.success())
}
