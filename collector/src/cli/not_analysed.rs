//! `hooktrail not-analysed`.

use std::process::ExitCode;

use crate::app::config::{Config, Flags};
use crate::base::clock;
use crate::sql;
use crate::store::Store;
use crate::web::show;
use crate::worker::set_aside;

const MAX_LISTED: i64 = 10_000;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List them, oldest first
    List,
    /// Have the collectors try them again, such as after an upgrade
    Retry,
}

pub(super) async fn run(command: Command, flags: &Flags) -> anyhow::Result<ExitCode> {
    let store = super::open_existing(&Config::load(flags)?).await?;
    match command {
        Command::List => list(&store).await?,
        Command::Retry if retry(&store).await? => {}
        Command::Retry => println!("No record is set aside."),
    }
    store.close().await;
    Ok(ExitCode::SUCCESS)
}

async fn list(store: &Store) -> sqlx::Result<()> {
    let rows = set_aside::list(&mut store.read().await?, sql!("TRUE"), MAX_LISTED).await?;
    if rows.is_empty() {
        println!("No record is set aside.");
        return Ok(());
    }

    println!("{:<10} {:<10} {:<24} {:<6} NOT ANALYSED BY", "RECORD", "SESSION", "SINCE", "CAUSE");
    for row in &rows {
        let session = row.session_id.map_or("-".to_owned(), |id| id.to_string());
        let (since, cause) = (clock::rfc3339(row.noticed_us), row.cause.as_str());
        let retry = if row.retry { " (to be tried again)" } else { "" };
        println!(
            "{:<10} {session:<10} {since:<24} {cause:<6} {}{retry}",
            row.record_id, row.follower
        );
    }
    if rows.len() as i64 == MAX_LISTED {
        eprintln!("Only the first {MAX_LISTED} are listed.");
    }
    Ok(())
}

/// Tells whether there were any.
pub(super) async fn retry(store: &Store) -> sqlx::Result<bool> {
    let count = set_aside::retry_all(&mut store.write_each().await?).await?;
    if count > 0 {
        println!(
            "A running collector will try {} again. `hooktrail not-analysed list` shows what is left.",
            show::counted(count, "record"),
        );
    }
    Ok(count > 0)
}
