//! `hooktrail bundle`.

use std::io::Write;
use std::process::ExitCode;

use serde_json::json;

use crate::app::config::Config;
use crate::cli::ACTOR;
use crate::log::{Audit, AuditAction};
use crate::proof::Signer;
use crate::proof::bundle::{Bundle, Selection};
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
    let (ids, signer) =
        (selection.ids(store).await?, Signer::open(&config.proof_setup(), store).await?);
    anyhow::ensure!(!ids.is_empty(), "no record matches the filter");
    // The filter stays out of the log: it may be a secret that someone fears has leaked.
    let details = json!({"records": ids.len()});
    let mut db = store.write().await?;
    Audit { action: AuditAction::BundleCreated, actor: ACTOR, details }.append(&mut db).await?;
    db.commit().await?;
    let mut bundle = Bundle::begin(signer, &selection, ids).await?;
    while let Some(part) = bundle.next().await? {
        std::io::stdout().write_all(&part)?;
    }
    Ok(ExitCode::SUCCESS)
}
