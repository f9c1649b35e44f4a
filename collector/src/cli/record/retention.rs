//! `hooktrail retention run`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::ensure;

use super::records;
use crate::config::{Config, Flags};
use crate::pages::show;
use crate::proof::Signer;
use crate::retention::{self, Depth, Policy, Report};
use crate::store::Store;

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
}

pub(super) async fn run(
    Command::Run { dry_run }: Command,
    flags: &Flags,
    config: &Config,
    store: &Store,
) -> anyhow::Result<ExitCode> {
    let policy = Policy::of(config);
    if dry_run {
        forecast(&retention::forecast(config, store).await?, &policy);
        return Ok(ExitCode::SUCCESS);
    }
    if flags.config.is_none() {
        let last = Signer::open(config, store).await?.snapshot().await?.1.in_force().policy;
        ensure!(
            last.is_empty() || last == policy.digest(),
            "this database has rules of its own, and the defaults may remove what they keep; \
             give the collector's --config"
        );
    }
    retention::await_views(store).await?;
    let report = retention::run(config, store).await?;
    println!("Removed {}.", amounts(report.contents, report.records));
    if report.for_size > 0 {
        println!("Of those, {} went for storage.max_size.", records(report.for_size));
    }
    if report.excess > 0 {
        let excess = show::bytes(report.excess);
        println!("The database is still {excess} over storage.max_size: the rest must be kept.");
    }
    finish(&report, config).await?;
    Ok(ExitCode::SUCCESS)
}

/// Says what was kept, and sees to it that what was removed has left the files.
pub(super) async fn finish(report: &Report, config: &Config) -> anyhow::Result<()> {
    if report.held > 0 {
        println!("Holds kept {}.", records(report.held));
    }
    ensure!(
        retention::scrub(config, Depth::Pages, SCRUB_PATIENCE).await?,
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
    for (index, (contents, whole)) in &report.by_rule {
        let name = match index.map(|index| (index + 1, &policy.rules[index].filter)) {
            None => "audit records".to_owned(),
            Some((_, filter)) if filter.is_empty() => "the rule for everything else".to_owned(),
            Some((number, filter)) => format!("rule {number} ({filter})"),
        };
        println!("  {name}: {}", amounts(*contents, *whole));
    }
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

fn amounts(contents: u64, whole: u64) -> String {
    format!("{} in whole, and the content of {}", records(whole), records(contents))
}
