//! `hooktrail move`: from SQLite to Postgres, in one transaction, leaving the source as it is.

mod tables;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection};

use crate::app::config::Config;
use crate::cli::served;
use crate::log::Head;
use crate::proof::{Signer, Witness};
use crate::store::{Location, Store};
use crate::web::show;
use tables::Table;

pub(super) async fn run(to: &str, config: &Config, store: &Store) -> anyhow::Result<ExitCode> {
    let target: Location = to.parse().context("--to")?;
    let (Location::Sqlite(source), Location::Postgres(options)) =
        (config.places().database()?, &target)
    else {
        bail!("this moves from SQLite to Postgres: give --data-dir, and a postgres:// URL as --to");
    };
    let _alone = served::lock_to_move(&source)?;
    let signer = Signer::open(&config.proof_setup(), store).await?;
    let seal = signer.checkpoint().await?;
    let moved = Store::open(&target).await?;
    copy(&source, options, store)
        .await
        .with_context(|| format!("nothing was moved to {target}"))?;
    let witness = Witness::of(&config.proof_setup(), &target)?;
    witness.write(&seal);
    let outcome = super::verify::report(&moved, &signer.trusted, &witness.saved()?).await?;
    moved.close().await;
    ensure!(
        outcome.problems == 0,
        "the copy in {target} does not verify; see whether the source does"
    );
    println!(
        "Moved to {target}. Start the collector with it as --database-url, and this data folder."
    );
    println!("{} is no longer needed, and retention no longer reaches it.", source.display());
    Ok(ExitCode::SUCCESS)
}

async fn copy(source: &Path, target: &PgConnectOptions, store: &Store) -> anyhow::Result<()> {
    const LAST_RECORD: &str = "SELECT last_record FROM chain_head";
    let source = SqliteConnectOptions::new().filename(source).read_only(true).row_buffer_size(64);
    let mut source = source.disable_statement_logging().connect().await?;
    let mut target = target.clone().disable_statement_logging().connect().await?;
    let (mut from, mut into) = (source.begin().await?, target.begin().await?);
    let end: i64 = sqlx::query_scalar(LAST_RECORD).fetch_one(&mut *from).await?;
    let tables = Table::all(&mut from, &mut into).await?;
    let names = tables.iter().map(Table::quoted).collect::<Vec<_>>().join(", ");
    // Whatever writes to a new database goes into its log, under this lock.
    let lock = sqlx::query_scalar("SELECT last_record FROM chain_head FOR UPDATE");
    let used: i64 = lock.fetch_one(&mut *into).await?;
    ensure!(used == 0, "it is in use: its log has {}", super::records(used));
    // The migrations have put in a few rows that the source has too.
    sqlx::query(AssertSqlSafe(format!("TRUNCATE {names}"))).execute(&mut *into).await?;
    for table in &tables {
        let rows = table.copy(&mut from, &mut into).await;
        let rows = rows.with_context(|| format!("cannot copy the table {}", table.quoted()))?;
        eprintln!("{}: {}", table.name, show::counted(rows, "row"));
    }
    sqlx::query(AssertSqlSafe(format!("ANALYZE {names}"))).execute(&mut *into).await?;
    let now = Head::read(&mut store.read().await?).await?.last_record;
    ensure!(now == end, "the log grew meanwhile; stop the collector first");
    Ok(into.commit().await?)
}
