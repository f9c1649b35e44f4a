//! `hooktrail rebuild`. Collectors go on meanwhile, and stopping it halfway does no harm.

use std::process::ExitCode;

use super::progress::Ticker;
use crate::app;
use crate::app::config::{Config, Flags};
use crate::base::clock;
use crate::views::rebuild::{self, Progress};
use crate::web::show;

pub(super) async fn run(flags: &Flags) -> anyhow::Result<ExitCode> {
    let store = super::open_existing(&Config::load(flags)?).await?;
    eprintln!("Making the views again.");

    let mut ticker = Ticker::default();
    let report = |progress| ticker.show(|| describe(progress));
    rebuild::run(&store, app::SCHEMA, report).await?;
    println!("The views are up to date.");

    super::not_analysed::retry(&store).await?;
    store.close().await;
    Ok(ExitCode::SUCCESS)
}

fn describe(progress: Progress) -> String {
    match progress {
        Progress::Sessions { records_done, records } => format!(
            "{}%: {} of {} records…",
            100 * records_done / records.max(1),
            show::count(records_done),
            show::count(records),
        ),
        Progress::Totals { day_us } => format!("Counting from {}…", clock::rfc3339(day_us)),
    }
}
