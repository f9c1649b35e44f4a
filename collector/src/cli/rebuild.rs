//! `hooktrail rebuild`. It works while collectors run, which help with it; until it is done,
//! their pages show only part of the log, and findings, alerts and exports wait.

use std::process::ExitCode;

use crate::app::config::{Config, Flags};
use crate::log::Head;
use crate::{app, views};

pub(super) async fn run(flags: &Flags) -> anyhow::Result<ExitCode> {
    let store = super::open_existing(&Config::load(flags)?).await?;
    let end = Head::read(&mut store.read().await?).await?.last_record;
    eprintln!("Making the views again, up to record {end}.");
    views::clear(&store, app::SCHEMA).await?;
    views::catch_up(&store).await?;
    println!("The views are up to date.");
    super::not_analysed::retry(&store).await?;
    store.close().await;
    Ok(ExitCode::SUCCESS)
}
