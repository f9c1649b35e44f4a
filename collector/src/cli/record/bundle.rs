//! `hooktrail bundle`.

use std::io::Write;
use std::process::ExitCode;

use serde_json::json;

use crate::app::config::Config;
use crate::cli;
use crate::log::AuditAction;
use crate::proof::Signer;
use crate::proof::bundle::{Bundle, Selection};
use crate::query::shown;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// Such as session:ID, or "user:ana since:7d". The bundle goes to stdout
    #[arg(allow_hyphen_values = true)]
    filter: String,
}

pub(super) async fn run(args: Args, config: &Config, store: &Store) -> anyhow::Result<ExitCode> {
    let selection = Selection::Search(args.filter.parse()?);
    crate::retention::await_views(store).await?;
    let (ids, sessions) = shown::during(selection.ids(store)).await;
    let (ids, signer) = (ids?, Signer::open(&config.proof_setup(), store).await?);
    anyhow::ensure!(!ids.is_empty(), "no record matches the filter");

    let details = json!({"records": ids.len()});
    let trail = cli::trail(store, AuditAction::BundleCreated, details, &args.filter);
    trail.note(sessions).await?;

    let mut bundle = Bundle::begin(signer, &selection, ids).await?;
    while let Some(part) = bundle.next().await? {
        std::io::stdout().write_all(&part)?;
    }
    Ok(ExitCode::SUCCESS)
}
