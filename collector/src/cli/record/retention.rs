//! `hooktrail retention`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::ensure;

use super::records;
use crate::app::config::Config;
use crate::base::clock;
use crate::cli::ACTOR;
use crate::retention::{self, Depth, Policy, Report, memory};
use crate::store::Store;
use crate::web::show;
use crate::worker::Timekeeper;

/// How long readers may keep SQLite's WAL from being emptied.
const SCRUB_PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Apply the rules now
    Run {
        /// Say what would go, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Say that this machine's clock is right, after it jumped or the collector was off
    ConfirmClock,
}

pub(super) async fn run(
    command: Command,
    config: &Config,
    store: &Store,
) -> anyhow::Result<ExitCode> {
    let timekeeper = &Timekeeper::default();
    match command {
        Command::Run { dry_run: false } => apply(config, store, timekeeper).await?,
        Command::Run { dry_run: true } => {
            forecast(
                &retention::forecast(&config.retention_setup(), store, timekeeper).await?,
                &Policy::of(&config.retention_setup()),
            );
            for hindrance in retention::hindrances(
                &mut store.read().await?,
                &config.retention_setup(),
                timekeeper,
            )
            .await?
            {
                println!("{hindrance}");
            }
        }
        Command::ConfirmClock => {
            let before = timekeeper.confirm(store, ACTOR).await?;
            let time = clock::rfc3339(before.clock_us);
            match before.jump_us() {
                0 => println!("The clock says {time}, and was not in doubt."),
                _ => println!("Retention now takes it to be {time}, from its next run on."),
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn apply(config: &Config, store: &Store, timekeeper: &Timekeeper) -> anyhow::Result<()> {
    memory::admit_lifetimes(&config.retention_setup(), store).await?;
    retention::await_followers(store).await?;
    let report = retention::run(&config.retention_setup(), store, timekeeper).await?;

    println!("Removed {}.", amounts(report.contents, report.records));
    list_by_rule(&report, &Policy::of(&config.retention_setup()));
    if report.for_size > 0 {
        println!("Of those, {} went for storage.max_size.", records(report.for_size));
    }
    if report.excess > 0 {
        let excess = show::bytes(report.excess);
        println!("The database is still {excess} over storage.max_size: the rest must be kept.");
    }
    finish(&report, config).await?;

    let hindrances =
        retention::hindrances(&mut store.read().await?, &config.retention_setup(), timekeeper)
            .await?;
    for hindrance in &hindrances {
        println!("{hindrance}");
    }
    ensure!(hindrances.iter().all(|hindrance| hindrance.minor), "retention is held back");
    Ok(())
}

/// Says what was kept, and sees to it that what was removed has left the files.
pub(super) async fn finish(report: &Report, config: &Config) -> anyhow::Result<()> {
    if report.held > 0 {
        println!("Holds kept {}.", records(report.held));
    }
    ensure!(
        retention::scrub(&config.retention_setup(), Depth::Pages, SCRUB_PATIENCE).await?,
        "a long read, such as a backup, keeps removed text in SQLite's files; \
         run `hooktrail retention run` when it has ended"
    );
    ensure!(
        report.suspect == 0,
        "kept {} that the chain does not vouch for; run `hooktrail verify`",
        records(report.suspect)
    );
    Ok(())
}

fn forecast(report: &Report, policy: &Policy) {
    println!("Would remove {}.", amounts(report.contents, report.records));
    list_by_rule(report, policy);
    if report.held > 0 {
        println!("Holds would keep {}.", records(report.held));
    }
    if report.excess > 0 {
        let excess = show::bytes(report.excess);
        println!(
            "The database is {excess} over storage.max_size; the oldest would go until it fits."
        );
    }
}

fn list_by_rule(report: &Report, policy: &Policy) {
    for (rule, tally) in &report.by_rule {
        println!("  {}: {}", policy.name_of(*rule), amounts(tally.contents, tally.records));
    }
}

fn amounts(contents: u64, whole: u64) -> String {
    format!("{} in whole, and the content of {}", records(whole), records(contents))
}
