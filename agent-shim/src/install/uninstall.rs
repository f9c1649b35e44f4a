//! Takes back what `install` added, and throws no record away unless told to.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use hooktrail_core::dialects::{self, Installable};

use super::plan::{self, Step};
use super::receipt::Receipt;
use super::{chosen, detect, managed};
use crate::state::{Managed, State};
use crate::{files, platform, ship};

const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);
/// Longer than a request that the shipper may be in the middle of.
const SHIPPER_TIMEOUT: Duration = Duration::from_secs(40);

#[derive(Default)]
pub struct UninstallOptions {
    /// Empty for all, and then the state goes too.
    pub agents: Vec<&'static dyn Installable>,
    pub managed: bool,
    pub dry_run: bool,
    /// Deletes records that cannot be delivered.
    pub discard: bool,
}

pub fn uninstall(options: &UninstallOptions) -> anyhow::Result<()> {
    let state = if options.managed { None } else { Some(State::of_user()?) };
    let receipt_path = state.as_ref().map_or_else(Managed::receipt_path, State::receipt_path);
    let receipt = state.as_ref().map_or_else(|| Receipt::load(&receipt_path), Receipt::of_user);
    let mut receipt = receipt.unwrap_or_default();
    let mut steps = Vec::new();
    for dialect in chosen(&options.agents, || dialects::all_installable().collect()) {
        let users = state.as_ref().map(|state| detect::hooks_file(dialect, state.home()));
        let usual = users.unwrap_or_else(|| dialect.managed_hooks_file());
        steps.push(plan::uninstall(dialect, usual, &mut receipt)?);
    }
    if options.dry_run {
        steps.iter().for_each(Step::show);
        return Ok(());
    }
    steps.iter().try_for_each(Step::check)?;
    for step in &steps {
        step.apply(options.managed)?;
        let summary = if step.is_needed() { &step.summary } else { "nothing to remove" };
        say!("{}: {summary}.", step.dialect.title());
        for path in step.leftovers() {
            warn!("{} still names the shim, in a line of your own", path.display());
        }
        for (path, touched) in
            receipt.files.extract_if(.., |_, touched| touched.agent == step.dialect.name())
        {
            receipt.uninstalled.push(touched.agent);
            if touched.created_folder {
                remove_folder_if_empty(&path);
            }
            if touched.created_outer_folder {
                remove_folder_if_empty(path.parent().unwrap_or(&path));
            }
        }
    }
    receipt.all_uninstalled |= options.agents.is_empty();
    if receipt_path.exists() {
        files::save_json(&receipt_path, &receipt)?;
    }

    match (&state, Managed::load()) {
        (None, Ok(Some(config))) => managed::tell_collector(&config, &receipt),
        (Some(state), _) if !options.agents.is_empty() => check_in(state),
        _ => {}
    }
    match state {
        _ if !options.agents.is_empty() => Ok(()),
        Some(state) => remove_state(&state, options.discard),
        None => remove_managed_config(),
    }
}

/// A whole uninstall tells the collector as it flushes.
fn check_in(state: &State) {
    let device = state.device().ok().flatten();
    if let Some(Ok(uplink)) = device.map(|device| ship::Uplink::of(state, device)) {
        let _ = uplink.check_in(FLUSH_TIMEOUT);
    }
}

fn remove_state(state: &State, discard: bool) -> anyhow::Result<()> {
    let folder = state.folder().display();
    if !state.folder().exists() {
        return Ok(());
    }
    // The folder goes for every host that shares it, and so do their records.
    let hosts = state.of_every_host();
    let failures: Vec<_> =
        hosts.iter().filter_map(|host| ship::flush(host, FLUSH_TIMEOUT).err()).collect();
    let failure = failures.into_iter().next();
    let parked = hosts.iter().map(|host| host.spool().parked_records()).sum();
    let failure = failure.or((parked > 0).then(|| anyhow::anyhow!(ship::parked_notice(parked))));
    let backlogs = hosts.iter().map(|host| host.spool().backlog().unwrap_or_default().records);
    let waiting = backlogs.sum::<u64>() + parked;
    match failure {
        _ if Managed::path().exists() => say!("Kept {folder}, since this machine is managed."),
        Some(failure) if waiting > 0 && !discard => {
            warn!("{failure:#}");
            say!(
                "Kept {folder}. Run uninstall again later, or with --discard to delete its records."
            );
        }
        _ => {
            if !platform::CAN_REMOVE_OPEN_FILES {
                for host in &hosts {
                    ship::dismiss_shipper(host, SHIPPER_TIMEOUT);
                }
            }

            // Moved away first, so that neither a hook nor the shipper adds to it meanwhile.
            let leaving = state.folder().with_extension(format!("removed-{}", std::process::id()));
            let moved = fs::rename(state.folder(), &leaving).map_or(state.folder(), |()| &leaving);
            fs::remove_dir_all(moved).with_context(|| format!("cannot remove {folder}"))?;
            say!("Removed {folder}.");
        }
    }
    Ok(())
}

fn remove_managed_config() -> anyhow::Result<()> {
    for path in [Managed::path(), Managed::receipt_path(), Managed::device_path()] {
        files::unless_missing(fs::remove_file(&path))
            .with_context(|| format!("cannot remove {}", path.display()))?;
        remove_folder_if_empty(&path);
    }
    Ok(())
}

fn remove_folder_if_empty(file: &Path) {
    let _ = file.parent().map(fs::remove_dir);
}
