//! `hooktrail backup`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sqlx::{ConnectOptions, Connection};

use crate::app::config::Config;
use crate::proof::Signer;
use crate::store::{Location, Store};
use crate::web::show;

pub(super) async fn run(path: PathBuf, config: &Config, store: &Store) -> anyhow::Result<ExitCode> {
    let Location::Sqlite(source) = config.places().database()? else {
        bail!("this copies SQLite; back Postgres up with pg_dump");
    };
    let path = std::path::absolute(if path.is_dir() { path.join("hooktrail.db") } else { path })?;
    if let Some(folder) = path.parent() {
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    }
    ensure!(!path.exists(), "{} exists already, and is left as it is", path.display());
    // A log that cannot be signed is all the more worth copying.
    if let Err(error) =
        async { Signer::open(&config.proof_setup(), store).await?.checkpoint().await }.await
    {
        eprintln!("The copy will not end with a checkpoint: {error}");
    }
    let bytes = copy(&source, &path).await;
    let bytes = bytes.with_context(|| format!("cannot write {}", path.display()))?;
    println!("Wrote {} ({}).", path.display(), show::bytes(bytes));
    println!("The signing key is not in it. Keep a copy of that, apart from the backups.");
    Ok(ExitCode::SUCCESS)
}

/// The file appears whole or not at all, and only its owner can read it.
async fn copy(source: &Path, path: &Path) -> anyhow::Result<u64> {
    let draft = tempfile::NamedTempFile::new_in(path.parent().context("it has no folder")?)?;
    let name = draft.path().to_str().context("its name is not UTF-8")?;
    let options = SqliteConnectOptions::new().filename(source).read_only(true);
    let mut connection = options.disable_statement_logging().connect().await?;
    sqlx::query("VACUUM INTO ?").bind(name).execute(&mut connection).await?;
    connection.close().await?;
    // Otherwise the first command to open the copy would switch it, and change its checksum.
    let as_served = SqliteConnectOptions::new().filename(name).journal_mode(SqliteJournalMode::Wal);
    as_served.connect().await?.close().await?;
    draft.as_file().sync_all()?;
    Ok(draft.persist_noclobber(path)?.metadata()?.len())
}
