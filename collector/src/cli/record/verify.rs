//! `hooktrail verify`.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::records;
use crate::app::config::Config;
use crate::cli::progress::Ticker;
use crate::proof::verify::{self, Verification, Watcher};
use crate::proof::{PublicKey, Seal, Trusted, Witness, bundle};
use crate::store::Store;
use crate::web::show;

#[derive(clap::Args)]
pub struct Args {
    /// Trust only this key, in place of the data folder's and the config's; may be repeated
    #[arg(long, value_name = "HEX")]
    public_key: Vec<PublicKey>,
    /// A file of saved checkpoints, or of exported JSON that holds some; may be repeated
    #[arg(long, value_name = "FILE")]
    checkpoint: Vec<PathBuf>,
    /// Verify this evidence bundle, with no database
    #[arg(long, value_name = "FILE", conflicts_with = "checkpoint")]
    pub bundle: Option<PathBuf>,
}

impl Args {
    fn trusted(&self, config: &Config) -> anyhow::Result<Trusted> {
        match self.public_key.is_empty() {
            true => Trusted::of(&config.proof_setup()),
            false => Ok(Trusted(self.public_key.clone())),
        }
    }
}

pub(super) async fn log(args: &Args, config: &Config, store: &Store) -> anyhow::Result<ExitCode> {
    let mut saved = Witness::of(&config.proof_setup(), &config.places().database()?)?.saved()?;
    let trusted = args.trusted(config)?;
    // A backup must stay as it is, and a check with other keys is no verdict for the dashboard.
    let is_as_served =
        args.public_key.is_empty() && saved.iter().any(|(_, seal)| seal.check(&trusted).is_ok());
    for path in &args.checkpoint {
        let name = path.display().to_string();
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {name}"))?;
        let seals = Seal::find_all(&text).with_context(|| format!("{name} is not JSON"))?;
        ensure!(!seals.is_empty(), "{name} holds no checkpoint");
        saved.extend(seals.into_iter().map(|seal| (name.clone(), seal)));
    }
    let outcome = report(store, &trusted, &saved).await?;
    if is_as_served && let Err(error) = outcome.save(store, None).await {
        eprintln!("The outcome could not be noted for the dashboard: {error}");
    }
    Ok(if outcome.problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Verifies, and prints the outcome.
pub(super) async fn report(
    store: &Store,
    trusted: &Trusted,
    saved: &[(String, Seal)],
) -> anyhow::Result<Verification> {
    let mut terminal = Terminal(Ticker::quiet_at_first());
    let outcome = verify::verify(store, trusted, saved, None, &mut terminal).await?;
    for id in &outcome.acceptances {
        println!("Note: at record {id}, an operator accepted the log as it then was.");
    }
    if outcome.problems > 0 {
        println!("The log is NOT whole: {}.", show::counted(outcome.problems, "problem"));
        return Ok(outcome);
    }
    println!(
        "The log is whole: {}, {} of them without content; retention has removed {} more.",
        records(outcome.records),
        show::count(outcome.without_content),
        show::count(outcome.end - outcome.records),
    );
    println!("It is signed up to record {} of {}.", outcome.signed_to, outcome.end);
    if saved.is_empty() {
        println!("With no saved checkpoint, a tail that was cut off would not show.");
    }
    Ok(outcome)
}

pub(super) fn bundle(path: &Path, args: &Args, config: &Config) -> anyhow::Result<ExitCode> {
    let (name, trusted) = (path.display(), args.trusted(config)?);
    ensure!(!trusted.0.is_empty(), "give the collector's --public-key");
    let file = BufReader::new(File::open(path).with_context(|| format!("cannot read {name}"))?);
    let checked = bundle::check(file, &trusted).with_context(|| format!("{name} is NOT whole"))?;
    checked.problems.iter().for_each(|problem| println!("{problem}"));
    if !checked.problems.is_empty() {
        println!("The bundle is NOT whole: {}.", show::counted(checked.problems.len(), "problem"));
        return Ok(ExitCode::FAILURE);
    }
    println!(
        "The bundle is whole: {}, {} of them without content, of the {}, made at {}.",
        records(checked.records),
        show::count(checked.without_content),
        show::plain(&checked.header.of),
        checked.header.made,
    );
    Ok(ExitCode::SUCCESS)
}

struct Terminal(Ticker);

impl Watcher for Terminal {
    fn problem(&mut self, line: &str) {
        println!("{line}");
    }

    fn progress(&mut self, position: i64, end: i64) {
        self.0.show(|| format!("At record {} of {}…", show::count(position), show::count(end)));
    }
}
