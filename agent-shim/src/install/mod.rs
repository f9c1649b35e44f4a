//! `install` and `uninstall`. Every file is checked before anything is enrolled or written, and a
//! second run changes nothing.

mod change;
mod connection;
mod detect;
mod hooks_file;
mod json_text;
mod managed;
mod plan;
mod receipt;
mod repair;
mod shell_prefix;
mod silence;
mod status;
mod timing;
mod uninstall;
mod unrecorded;
mod wrapping;
mod wrapping_toml;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, ensure};
use hooktrail_core::dialects::{self, Installable, Obstacle, Version};

pub use connection::ConnectionFlags;
pub use receipt::registered_program;
pub use repair::repair;
pub use silence::note_hook;
pub use status::{Inspection, config_folders, has_own_hook, inspect, report};
pub use uninstall::{UninstallOptions, uninstall};

use self::plan::{Invocation, Step};
use self::receipt::Receipt;
use crate::ship::{self, Failure, Uplink};
use crate::state::{Device, Managed, Setup, State};
use crate::{files, spool};

const CHECK_IN_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Options {
    pub connection: ConnectionFlags,
    pub token: Option<String>,
    /// Empty for those that are present.
    pub agents: Vec<&'static dyn Installable>,
    pub user: Option<String>,
    pub host: Option<String>,
    pub expires_in: Option<Duration>,
    pub spool_limit_bytes: Option<u64>,
    /// By agent, in place of the one that is found or assumed.
    pub agent_versions: BTreeMap<&'static str, Version>,
    pub no_timing: bool,
    /// Also wraps the hooks for which that changes something, such as their user's trust.
    pub wrap: bool,
    pub time_all_hooks: bool,
    /// Also renews the hooks that the user has trusted, and must then trust again.
    pub repair: bool,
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
            in_ci: is_in_ci(),
        })
    }
}

/// Nearly every CI service sets the first of these.
fn is_in_ci() -> bool {
    let values = ["CI", "TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ID"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok());
    values.map(|value| value.to_lowercase()).any(|value| !["", "0", "false"].contains(&&*value))
}

const NO_TOKEN: &str =
    "an enrolment token is needed: give --token, --token-file or HOOKTRAIL_ENROLL_TOKEN";

pub fn install(options: &Options) -> anyhow::Result<()> {
    if options.managed { managed::install(options) } else { install_for_user(options) }
}

fn install_for_user(options: &Options) -> anyhow::Result<()> {
    let state = State::of_user()?;
    let device = state.device().unwrap_or_default();
    let (setup, token) = match Managed::load()? {
        Some(Managed { setup, enroll_token, .. }) => {
            let url = &setup.connection.url;
            let same = options.setup(Some(&setup))?.connection.url == *url;
            ensure!(same, "this machine is managed, and reports to {url}");
            (setup, options.token.clone().or(Some(enroll_token)))
        }
        None => {
            (options.setup(device.as_ref().map(|device| &device.setup))?, options.token.clone())
        }
    };
    // A machine that was given a name is one device, whatever its host is called today.
    let keeps_name = setup.host.is_some()
        && device.as_ref().is_some_and(|device| device.setup.host == setup.host);
    let (state, device) = match state.apart_from_first_host() {
        Some(own) if token.is_some() && !keeps_name => {
            // If this is the first host under a new name, nothing else will send what waits.
            if !options.dry_run && state.spool().backlog().is_ok_and(|backlog| backlog.records > 0)
            {
                let _ = ship::flush(&state, CHECK_IN_TIMEOUT);
            }
            (own, None)
        }
        _ => (state, device),
    };

    let mut receipt = Receipt::of_user(&state)?;
    receipt.uninstalled.clear();
    receipt.all_uninstalled = false;
    let program = detect::own_program(receipt.program.as_deref())?;
    let stamp = files::Stamp::of(program.as_ref());
    let is_upgrade = receipt.program.is_some() && receipt.program_stamp != stamp;
    (receipt.program, receipt.program_stamp) = (Some(program.clone()), stamp);
    let folder = detect::as_text(receipt.state.get_or_insert_with(|| state.folder().to_owned()))?;
    let invocation = Invocation { program, state: vec!["--state".to_owned(), folder] };
    let mut steps = Vec::new();
    for dialect in chosen(&options.agents, || detect::present_agents(state.home())) {
        let paths = receipt.files_of(dialect.name(), detect::hooks_file(dialect, state.home()));
        receipt.files.retain(|path, it| it.agent != dialect.name() || paths.contains(path));
        for path in paths {
            steps.push(plan::install(dialect, &path, &invocation, options, &mut receipt)?);
        }
    }
    let device = device.filter(|device| device.fits(&setup));
    let earlier_token = device.as_ref().map(|device| device.token.clone());
    if options.dry_run {
        if device.is_none() {
            say!("Would enrol with {}.", setup.connection.url);
        }
        steps.iter().for_each(Step::show);
        return Ok(());
    }

    steps.iter().try_for_each(Step::check)?;
    std::fs::create_dir_all(state.home())
        .and_then(|()| files::probe(&state.receipt_path()))
        .with_context(|| format!("cannot write {}", state.folder().display()))?;
    let mut device = ensure_enrolled(&state, device, setup.clone(), token.as_deref())?;
    if let Some(token) = &options.token
        && earlier_token.as_ref() == Some(&device.token)
        && !ship::serves_token(&state, &device, token)?
    {
        device = ensure_enrolled(&state, None, setup, Some(token))?;
    }
    files::save_json(&state.receipt_path(), &receipt)?;
    apply(&steps, false)?;
    // The old shim may be at another path, or too old to notice that it has been replaced.
    if is_upgrade && ship::dismiss_shipper(&state, Duration::ZERO) {
        ship::ensure_shipper(&state);
    }
    if steps.is_empty() {
        warn!("no agent was found, so nothing is recorded; install again later, or give --agent");
    }
    warn_of_obstacles(&state, &steps);
    crate::import::offer(&state);
    // So that the collector knows of the hooks at once. The shipper would tell it later.
    let uplink = Uplink::of(&state, device)?;
    if uplink.check_in(CHECK_IN_TIMEOUT).is_ok() {
        let _ = ship::send_inventory(&state, &uplink, CHECK_IN_TIMEOUT);
    }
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
                warn!("cannot reach {url}: {failure}");
            }
            state.save_device(&device)?;
            say!("Already enrolled with {url} as device {}.", device.id);
            return Ok(device);
        }
        say!("The collector no longer accepts device {}.", device.id);
    }
    let device = ship::enroll(state, setup, token.context(NO_TOKEN)?)?;
    say!("Enrolled with {url} as device {}.", device.id);
    Ok(device)
}

fn chosen(
    named: &[&'static dyn Installable],
    otherwise: impl FnOnce() -> Vec<&'static dyn Installable>,
) -> Vec<&'static dyn Installable> {
    let is_named =
        |dialect: &&dyn Installable| named.iter().any(|named| named.name() == dialect.name());
    if named.is_empty() {
        otherwise()
    } else {
        dialects::all_installable().filter(is_named).collect()
    }
}

fn apply(steps: &[Step], managed: bool) -> anyhow::Result<()> {
    for step in steps {
        step.apply(managed)?;
        let profile = step.dialect.profile();
        let unchanged = if step.is_needed() { "" } else { " (no change)" };
        say!("{}: {}{unchanged}.", step.dialect.title(), step.summary);
        if let Some(next) = profile.after_change.filter(|_| step.is_needed() && !managed) {
            say!("  {next}");
        }
    }
    Ok(())
}

fn warn_of_obstacles(state: &State, steps: &[Step]) {
    for inspection in status::inspect(state, None) {
        let Some(step) = steps.iter().find(|step| step.dialect.name() == inspection.dialect.name())
        else {
            continue;
        };
        // A change has just been followed by the advice on trust.
        let is_news = |obstacle: &&Obstacle| obstacle.state != "untrusted" || !step.is_needed();
        let title = inspection.dialect.title();
        for obstacle in inspection.obstacles.iter().filter(is_news) {
            warn!("{title} is not covered: {}; {}", obstacle.cause, obstacle.remedy);
        }
        if let Some(cause) = inspection.dead_end() {
            warn!("{title} is not covered: {cause}");
        }
        for hazard in inspection.hazards() {
            warn!("{title}: {}; {}", hazard.cause, hazard.remedy);
        }
    }
}
