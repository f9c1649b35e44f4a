//! `install` and `uninstall`. Every file is checked before anything is enrolled or written, and a
//! second run changes nothing.

mod change;
mod connection;
mod detect;
pub mod handlers;
mod hooks_file;
mod json_text;
mod plan;
mod receipt;
mod shell_prefix;
mod status;
mod uninstall;
mod wrapping;

use std::time::Duration;

use anyhow::{Context, ensure};

pub use connection::ConnectionFlags;
pub use status::{Inspection, inspect, statuses};
pub use uninstall::{UninstallOptions, uninstall};

use self::change::Change;
use self::plan::{Invocation, Step};
use self::receipt::Receipt;
use crate::agents::{self, Adapter};
use crate::ship::{self, Failure, Uplink};
use crate::state::{Device, FORMAT, Managed, Setup, State};
use crate::{files, platform, spool};

const CHECK_IN_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Options {
    pub connection: ConnectionFlags,
    pub token: Option<String>,
    /// Empty for those that are present.
    pub agents: Vec<&'static dyn Adapter>,
    pub user: Option<String>,
    pub host: Option<String>,
    pub expires_in: Option<Duration>,
    pub spool_limit_bytes: Option<u64>,
    pub wrap: bool,
    pub time_all_hooks: bool,
    pub managed: bool,
    pub dry_run: bool,
}

impl Options {
    /// What is not given stays as it was.
    fn setup(&self, earlier: Option<&Setup>) -> anyhow::Result<Setup> {
        let limit = self.spool_limit_bytes.or(earlier.map(|setup| setup.spool_limit_bytes));
        let lifetime = self.expires_in.map(|lifetime| lifetime.as_secs());
        Ok(Setup {
            connection: self.connection.settle(earlier.map(|setup| &setup.connection))?,
            spool_limit_bytes: limit.unwrap_or(spool::DEFAULT_LIMIT),
            user: self.user.clone().or_else(|| earlier?.user.clone()),
            host: self.host.clone().or_else(|| earlier?.host.clone()),
            expires_in_seconds: lifetime.or_else(|| earlier?.expires_in_seconds),
        })
    }
}

const NO_TOKEN: &str =
    "an enrolment token is needed: give --token, --token-file or HOOKTRAIL_ENROLL_TOKEN";

pub fn install(options: &Options) -> anyhow::Result<()> {
    if options.managed { install_managed(options) } else { install_for_user(options) }
}

fn install_for_user(options: &Options) -> anyhow::Result<()> {
    let state = State::of_user()?;
    let device = state.device().unwrap_or_default();
    let (setup, token) = match Managed::load()? {
        Some(Managed { setup, enroll_token, .. }) => {
            let url = &setup.connection.url;
            let same = options.setup(Some(&setup))?.connection.url == *url;
            ensure!(same, "this machine is managed, and reports to {url}");
            (setup, Some(enroll_token))
        }
        None => {
            (options.setup(device.as_ref().map(|device| &device.setup))?, options.token.clone())
        }
    };
    let state_words = vec!["--state".to_owned(), detect::as_text(state.folder())?];
    let invocation = Invocation { program: detect::own_program()?, state: state_words };
    let mut receipt = Receipt::load(&state.receipt_path())?;
    let mut steps = Vec::new();
    for adapter in chosen(&options.agents, || detect::present_agents(state.home())) {
        let path = detect::hooks_file(adapter, state.home());
        steps.push(plan::install(adapter, &path, &invocation, options, &mut receipt)?);
    }
    let device = device.filter(|device| device.fits(&setup));
    if options.dry_run {
        if device.is_none() {
            println!("Would enrol with {}.", setup.connection.url);
        }
        steps.iter().for_each(Step::show);
        return Ok(());
    }

    let device = ensure_enrolled(&state, device, setup, token.as_deref())?;
    files::save_json(&state.receipt_path(), &receipt)?;
    apply(&steps, false)?;
    warn_of_obstacles(&state, &steps);
    // So that the collector knows of the hooks at once. The shipper would tell it later.
    let _ = Uplink::of(&state, device)?.check_in(CHECK_IN_TIMEOUT);
    Ok(())
}

/// Enrols, unless the collector still accepts the device.
fn ensure_enrolled(
    state: &State,
    device: Option<Device>,
    setup: Setup,
    token: Option<&str>,
) -> anyhow::Result<Device> {
    let url = setup.connection.url.clone();
    if let Some(device) = device {
        state.create()?;
        let device = Device { setup: setup.clone(), ..device };
        let checked = Uplink::of(state, device.clone())?.check_in(CHECK_IN_TIMEOUT);
        if !matches!(checked, Err(Failure::Unauthorized(_))) {
            if let Err(failure) = checked {
                eprintln!("warning: cannot reach {url}: {failure}");
            }
            state.save_device(&device)?;
            println!("Already enrolled with {url} as device {}.", device.id);
            return Ok(device);
        }
    }
    let device = ship::enroll(state, setup, token.context(NO_TOKEN)?)?;
    println!("Enrolled with {url} as device {}.", device.id);
    Ok(device)
}

/// Needs no network, so it works while an image is built.
fn install_managed(options: &Options) -> anyhow::Result<()> {
    ensure!(
        !(options.wrap || options.time_all_hooks),
        "--wrap and --time-all-hooks change one user's settings; run them as that user"
    );
    let earlier = Managed::load().unwrap_or_default();
    let setup = options.setup(earlier.as_ref().map(|earlier| &earlier.setup))?;
    let token = options.token.clone().or(earlier.map(|earlier| earlier.enroll_token));
    let managed = Managed { v: FORMAT, enroll_token: token.context(NO_TOKEN)?, setup };
    let invocation =
        Invocation { program: detect::own_program()?, state: vec!["--managed".to_owned()] };
    let mut receipt = Receipt::load(&Managed::receipt_path())?;
    let mut steps = Vec::new();
    for adapter in chosen(&options.agents, || agents::ALL.to_vec()) {
        steps.push(plan::install(
            adapter,
            &adapter.managed_hooks_file(),
            &invocation,
            options,
            &mut receipt,
        )?);
    }
    let (config, url) = (Managed::path(), &managed.setup.connection.url);
    if options.dry_run {
        println!("Would write {} for {url}.", config.display());
        steps.iter().for_each(Step::show);
        return Ok(());
    }

    let texts = [
        (config, serde_json::to_string_pretty(&managed)?),
        (Managed::receipt_path(), serde_json::to_string_pretty(&receipt)?),
    ];
    for (path, text) in texts {
        Change { after: Some(text + "\n"), ..Change::of(&path)? }.apply(true)?;
    }
    println!("Each user will enrol with {url} on first use.");
    apply(&steps, true)?;
    if !platform::everyone_can_run(invocation.program.as_ref()) {
        eprintln!(
            "warning: not every user can run {}; move it and install again",
            invocation.program
        );
    }
    if let Ok(state) = State::of_user() {
        warn_of_obstacles(&state, &steps);
    }
    Ok(())
}

fn chosen(
    named: &[&'static dyn Adapter],
    otherwise: impl FnOnce() -> Vec<&'static dyn Adapter>,
) -> Vec<&'static dyn Adapter> {
    let is_named =
        |adapter: &&dyn Adapter| named.iter().any(|named| named.name() == adapter.name());
    if named.is_empty() { otherwise() } else { agents::ALL.into_iter().filter(is_named).collect() }
}

fn apply(steps: &[Step], managed: bool) -> anyhow::Result<()> {
    for step in steps {
        step.apply(managed)?;
        let profile = step.adapter.profile();
        let unchanged = if step.is_needed() { "" } else { " (no change)" };
        println!("{}: {}{unchanged}.", profile.title, step.summary);
        if let Some(next) = profile.after_change.filter(|_| step.is_needed() && !managed) {
            println!("  {next}");
        }
    }
    Ok(())
}

fn warn_of_obstacles(state: &State, steps: &[Step]) {
    for inspection in status::inspect(state, None) {
        let Some(step) = steps.iter().find(|step| step.adapter.name() == inspection.adapter.name())
        else {
            continue;
        };
        // A change has just been followed by the advice on trust.
        let is_news =
            |obstacle: &&agents::Obstacle| obstacle.state != "untrusted" || !step.is_needed();
        for obstacle in inspection.obstacles.iter().filter(is_news) {
            let title = inspection.adapter.profile().title;
            eprintln!("warning: {title}: {}; {}", obstacle.cause, obstacle.remedy);
        }
    }
}
