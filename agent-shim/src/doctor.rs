//! `doctor`: checks each link from the agents' settings to the collector, and says how to mend it.

use std::fmt::Display;
use std::time::Duration;

use anyhow::ensure;
use hooktrail_core::dialects::handlers::Handler;
use hooktrail_core::dialects::{self, Machine, Version};
use serde_json::json;

use crate::install::{self, Inspection};
use crate::machine::ThisMachine;
use crate::ship::{self, Failure, Uplink};
use crate::spool::{DropReason, Entry};
use crate::state::{Managed, State};
use crate::{clock, files, hook, platform};

const TIMEOUT: Duration = Duration::from_secs(5);
const TOLERATED_SKEW: Duration = Duration::from_secs(60);
const TEST_EVENT: &str = "HooktrailDoctor";

const INSTALL: &str = "run `hooktrail-shim install --url URL --token TOKEN`";
const REINSTALL: &str = "run `hooktrail-shim install` again";

#[derive(Default)]
struct Report {
    failures: u32,
}

impl Report {
    fn ok(&self, topic: &str, finding: impl Display) {
        say!("ok    {topic:<12} {finding}");
    }

    fn warn(&self, topic: &str, finding: impl Display, remedy: &str) {
        say!("warn  {topic:<12} {finding}\n{:19}To mend: {remedy}", "");
    }

    fn fail(&mut self, topic: &str, finding: impl Display, remedy: &str) {
        self.failures += 1;
        say!("FAIL  {topic:<12} {finding:#}\n{:19}To mend: {remedy}", "");
    }
}

pub fn run(state: &State) -> anyhow::Result<()> {
    let mut report = Report::default();
    if let Some(uplink) = check_config(&mut report, state) {
        if check_connection(&mut report, &uplink) {
            send_test_event(&mut report, state);
        }
        check_spool(&mut report, state, uplink.device.setup.spool_limit_bytes);
    }
    let project = std::env::current_dir().ok();
    let project = project.as_deref().map(|cwd| crate::project::root(cwd).unwrap_or(cwd));
    let inspections = install::inspect(state, project);
    for inspection in &inspections {
        check_hooks(&mut report, inspection);
    }
    for of_one_agent in inspections.chunk_by(|one, next| one.dialect.name() == next.dialect.name())
    {
        check_folder_in_use(&mut report, state, of_one_agent);
    }
    ensure!(report.failures == 0, "{} check(s) failed", report.failures);
    Ok(())
}

fn check_config(report: &mut Report, state: &State) -> Option<Uplink> {
    let managed = Managed::path().exists();
    if !state.is_set_up() {
        report.fail("config", "not enrolled", INSTALL);
        return None;
    }
    if let Err(error) = state.create() {
        report.fail("config", error, &format!("make {} writable", state.folder().display()));
        return None;
    }
    let remedy =
        if managed { "ask your administrator to run `install --managed` again" } else { INSTALL };
    let uplink =
        Uplink::open(state).inspect_err(|error| report.fail("config", error, remedy)).ok()?;
    let (folder, kind) =
        (state.folder().display(), if managed { "managed device" } else { "device" });
    if platform::is_private(state.folder()) {
        report.ok("config", format!("{kind} {}, in {folder}", uplink.device.id));
    } else {
        report.fail(
            "config",
            format!("other users can enter {folder}"),
            &format!("chmod 700 {folder}"),
        );
    }
    if let records @ 1.. = state.spool().parked_records() {
        let remedy = format!("send them, or delete {folder}/spool/parked");
        report.warn("parked", ship::parked_notice(records), &remedy);
    }
    Some(uplink)
}

fn check_connection(report: &mut Report, uplink: &Uplink) -> bool {
    let connection = &uplink.device.setup.connection;
    let route = if connection.proxy.is_some() { " through a proxy" } else { "" };
    let place = format!("{}{route}", connection.url);
    let collectors_time_us = match uplink.check_in(TIMEOUT) {
        Ok(time_us) => time_us,
        Err(failure) => {
            let remedy = match failure {
                Failure::Unauthorized(_) => {
                    "enrol again with `hooktrail-shim install --token TOKEN`; the spool is kept"
                }
                _ if failure.to_string().contains("certificate") => {
                    "check the clock, or install again with --ca-file"
                }
                _ => {
                    "see that the collector runs, or install again with the right --url or --proxy"
                }
            };
            report.fail("connection", format!("{place}: {failure}"), remedy);
            return false;
        }
    };
    report.ok("connection", place);
    match clock::age(collectors_time_us) {
        skew if skew <= TOLERATED_SKEW => report.ok("clock", "agrees with the collector's"),
        skew => {
            let skew = humantime::format_duration(Duration::from_secs(skew.as_secs()));
            report.warn("clock", format!("{skew} off the collector's"), "turn on network time");
        }
    }
    true
}

/// It goes the way of any other event, but has no session.
fn send_test_event(report: &mut Report, state: &State) {
    let send = || {
        let rules = state.rules().ok_or_else(|| anyhow::anyhow!("the policy cannot be read"))?;
        // A spool that is full has room again after this.
        ship::flush(state, TIMEOUT)?;
        let event = json!({"hook_event_name": TEST_EVENT});
        let (record, leads) =
            hook::capture_event(event, Some(dialects::UNKNOWN), clock::now_us(), &rules.capture());
        let open =
            state.spool().open_entry(&Entry::new(record, leads, &rules), rules.spool_limit_bytes);
        open.ok_or_else(|| anyhow::anyhow!("it cannot be written to the spool"))?.close();
        ship::flush(state, TIMEOUT)
    };
    match send() {
        Ok(()) => report.ok("test event", format!("the collector has stored a {TEST_EVENT} event")),
        Err(error) => {
            report.fail("test event", error, "check the free space here, and the collector's log")
        }
    }
}

fn check_spool(report: &mut Report, state: &State, limit_bytes: u64) {
    let spool = state.spool();
    let waiting = spool.backlog().unwrap_or_default().records;
    let finding = format!(
        "{waiting} record(s) wait; {} of {} MB used",
        spool.used_bytes() >> 20,
        limit_bytes >> 20
    );
    if spool.used_bytes() >= limit_bytes / 10 * 9 {
        report.fail("spool", finding, "mend the connection, then run `hooktrail-shim flush`");
    } else {
        report.ok("spool", finding);
    }
    for &reason in DropReason::ALL {
        let remedy = match reason {
            DropReason::SpoolFull => {
                "keep the collector in reach, or install with a larger --spool-limit-mb"
            }
            DropReason::WriteFailed => "keep space free on this disk",
            DropReason::Refused => {
                "look in the collector's log, and at any proxy's limit on a request's size"
            }
            DropReason::TooLarge | DropReason::Corrupt | DropReason::UnreadableRow => {
                "nothing, unless it grows"
            }
        };
        if let count @ 1.. = spool.dropped(reason) {
            report.warn(
                "spool",
                format!("{count} record(s) dropped since install: {reason}"),
                remedy,
            );
        }
    }
}

/// An agent that starts from this shell may read another folder than those that were inspected.
fn check_folder_in_use(report: &mut Report, state: &State, inspections: &[Inspection]) {
    let Inspection { dialect, managed_settings, .. } = &inspections[0];
    let (title, profile) = (dialect.title(), dialect.profile());
    let folder = profile.config_folder_in(&ThisMachine, state.home());
    let file = folder.join(profile.hooks_file);

    let is_inspected = inspections.iter().any(|inspection| {
        inspection.hooks_file == file || files::is_same_place(&inspection.hooks_file, &file)
    });
    if is_inspected || profile.layout.has_own_hooks(managed_settings) {
        return;
    }

    let remedy = format!("{REINSTALL} from this shell, with --agent {}", dialect.name());
    let is_expected = inspections.iter().any(|inspection| inspection.expected);
    let variable = profile.config_variable.filter(|name| ThisMachine.variable(name).is_some());
    let finding = format!("{}, where no hooks were installed", folder.display());
    match variable {
        Some(variable) if is_expected => {
            report.fail(title, format!("{variable} leads to {finding}"), &remedy);
        }
        _ if folder.exists() => {
            report.warn(title, format!("from here it reads {finding}"), &remedy)
        }
        _ => {}
    }
}

fn check_hooks(report: &mut Report, inspection: &Inspection) {
    let (title, file) = (inspection.dialect.title(), inspection.hooks_file.display());
    let settings = match &inspection.settings {
        Ok(settings) => settings,
        Err(error) => return report.fail(title, format!("{file}: {error:#}"), "mend that file"),
    };
    let config_folder = inspection.dialect.profile().config_folder_of(&inspection.hooks_file);
    let failures_before = report.failures;
    let [managed, own] = [&inspection.managed_settings, settings].map(|file| {
        let own = inspection.handlers(file).filter(Handler::is_own);
        Vec::from_iter(own.map(|handler| handler.event))
    });
    if managed.is_empty() && own.is_empty() {
        return match inspection.expected {
            true => report.fail(title, format!("the hooks are gone from {file}"), REINSTALL),
            false if config_folder.exists() => {
                report.warn(
                    title,
                    "it has no Hooktrail hooks",
                    &format!("{REINSTALL}, with --agent {}", inspection.dialect.name()),
                );
            }
            false => report.ok(title, "not set up here"),
        };
    }
    if !managed.is_empty() && !own.is_empty() {
        report.fail(title, format!("managed hooks and {file} both report each event"), REINSTALL);
    }
    let missing_in = |version| {
        let mut missing = inspection.dialect.events_of(version);
        missing.retain(|event| !own.contains(event) && !managed.contains(event));
        (!missing.is_empty()).then(|| format!("no hook on {}", missing.join(", ")))
    };
    if let Some(finding) = missing_in(inspection.version.as_deref().and_then(Version::find)) {
        report.fail(title, finding, REINSTALL);
    } else if let Some(version) = inspection.present_version()
        && let Some(finding) = missing_in(Some(version))
    {
        let name = inspection.dialect.name();
        let for_all = format!(
            "an administrator must run `install --managed --agent-version {name}={version}`"
        );
        let remedy = if managed.is_empty() { REINSTALL } else { &for_all };
        report.warn(title, format!("{finding}, which version {version} has"), remedy);
    }
    if let Some(cause) = inspection.dead_end() {
        report.fail(title, cause, REINSTALL);
    }
    for hazard in inspection.hazards().into_iter().chain(inspection.shared_prefix()) {
        report.fail(title, hazard.cause, &hazard.remedy);
    }
    for obstacle in &inspection.obstacles {
        // `--agent` registers with an agent that is not there yet.
        if obstacle.state == "untrusted" && !inspection.is_in_use() {
            let finding = format!("not found here; if you use it, {}", obstacle.cause);
            return report.warn(title, finding, &obstacle.remedy);
        }
        report.fail(title, &obstacle.cause, &obstacle.remedy);
    }
    if report.failures == failures_before {
        let status = inspection.status();
        let (events, timed, users) =
            (own.len() + managed.len(), status.wrapped_hooks, status.user_hooks);
        report.ok(
            title,
            format!("{events} events, {}; {timed} of your {users} hook(s) are timed", status.hooks),
        );
    }
}
