//! `install --managed`: the system's config and the agents' managed hooks. It tells the collector if
//! it can, and needs no network, so it works while an image is built.

use anyhow::Context;
use hooktrail_core::dialects;
use hooktrail_core::wire::AgentStatus;

use super::change::Change;
use super::plan::{self, Invocation, Step};
use super::receipt::Receipt;
use super::{NO_TOKEN, Options, apply, chosen, detect, inspect, warn_of_obstacles};
use crate::state::{FORMAT, Managed, State};
use crate::{platform, random, ship};

pub fn install(options: &Options) -> anyhow::Result<()> {
    let earlier = Managed::load().unwrap_or_default();
    let setup = options.setup(earlier.as_ref().map(|earlier| &earlier.setup))?;
    let installation_id = match earlier.as_ref().and_then(|old| old.installation_id.clone()) {
        Some(id) => Some(id),
        None => Some(random::hex::<16>()?),
    };
    let token = options.token.clone().or(earlier.map(|earlier| earlier.enroll_token));
    let managed =
        Managed { v: FORMAT, enroll_token: token.context(NO_TOKEN)?, setup, installation_id };
    let invocation =
        Invocation { program: detect::own_program(None)?, state: vec!["--managed".to_owned()] };
    let mut receipt = Receipt::load(&Managed::receipt_path())?;
    let mut steps = Vec::new();
    for dialect in chosen(&options.agents, || dialects::all_installable().collect()) {
        steps.push(plan::install(
            dialect,
            &dialect.managed_hooks_file(),
            &invocation,
            options,
            &mut receipt,
        )?);
    }
    let (config, url) = (Managed::path(), &managed.setup.connection.url);
    if options.dry_run {
        say!("Would write {} for {url}.", config.display());
        steps.iter().for_each(Step::show);
        return Ok(());
    }

    let mut changes = Vec::new();
    let texts = [
        (config, serde_json::to_string_pretty(&managed)?),
        (Managed::receipt_path(), serde_json::to_string_pretty(&receipt)?),
    ];
    for (path, text) in texts {
        changes.push(Change { after: Some(text + "\n"), ..Change::of(&path)? });
    }
    let checked = changes.iter().try_for_each(Change::check);
    checked
        .and_then(|()| steps.iter().try_for_each(Step::check))
        .context("--managed needs root")?;
    changes.iter().try_for_each(|change| change.apply(true))?;
    say!("Each user will enrol with {url} on first use.");
    apply(&steps, true)?;
    if !platform::everyone_can_run(invocation.program.as_ref()) {
        warn!("not every user can run {}; move it and install again", invocation.program);
    }
    if let Ok(state) = State::of_user() {
        warn_of_obstacles(&state, &steps);
    }
    tell_collector(&managed, &receipt);
    Ok(())
}

/// If it can be reached. An install whose devices expire is for containers, and is no machine.
pub fn tell_collector(managed: &Managed, receipt: &Receipt) {
    if managed.setup.expires_in_seconds.is_some() {
        return;
    }

    // What would silence the hooks for this account is likely to do so for the others.
    let inspections = State::of_user().map(|state| inspect(&state, None)).unwrap_or_default();
    let status = |agent: &String| {
        let inspection = inspections.iter().find(|known| known.dialect.name() == agent);
        let obstacle = inspection.and_then(|inspection| inspection.obstacles.first());
        let hooks = obstacle.map_or("managed", |obstacle| obstacle.state).to_owned();
        AgentStatus { agent: agent.clone(), hooks, ..AgentStatus::default() }
    };

    let agents = receipt.files.values().map(|touched| status(&touched.agent)).collect();
    match ship::report_machine(managed, agents) {
        Ok(()) => say!("The collector has been told."),
        Err(error) => say!("The collector could not be told: {error:#}"),
    }
}
