//! Which agents this machine has, and where they and the shim are.

use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Context;
use hooktrail_core::dialects::handlers::{self, PROGRAM};
use hooktrail_core::dialects::{self, Installable, Version};

use crate::machine::ThisMachine;
use crate::{files, platform};

const VERSION_TIMEOUT: Duration = Duration::from_secs(10);

/// Editors and desktop apps bring agents that are not on `PATH`, but these too have a config folder.
pub fn present_agents(home: &Path) -> Vec<&'static dyn Installable> {
    let present = |dialect: &&dyn Installable| {
        on_path(*dialect) || dialect.profile().config_folder_in(&ThisMachine, home).exists()
    };
    dialects::all_installable().filter(present).collect()
}

fn on_path(dialect: &dyn Installable) -> bool {
    !platform::on_path(dialect.profile().program).is_empty()
}

/// Whether anything but a hooks file, which `install` may have written, shows that it is used here.
pub fn is_in_use(dialect: &dyn Installable, hooks_file: &Path) -> bool {
    let profile = dialect.profile();
    let inside = files::names_in(profile.config_folder_of(hooks_file)).unwrap_or_default();
    on_path(dialect) || inside.iter().any(|name| !Path::new(profile.hooks_file).starts_with(name))
}

pub fn hooks_file(dialect: &dyn Installable, home: &Path) -> PathBuf {
    let profile = dialect.profile();
    profile.config_folder_in(&ThisMachine, home).join(profile.hooks_file)
}

pub fn version(dialect: &dyn Installable) -> Option<Version> {
    version_of(platform::on_path(dialect.profile().program).first()?)
}

/// A copy of the shim that is empty or cut short is there, and still does not run.
pub fn shim_runs(program: &Path) -> bool {
    let is_this_one = std::env::current_exe().is_ok_and(|own| files::is_same_place(program, &own));
    is_this_one || version_of(program).is_some()
}

fn version_of(program: &Path) -> Option<Version> {
    let mut asking = Command::new(program);
    Version::find(&platform::output_within(asking.arg("--version"), VERSION_TIMEOUT)?)
}

/// This program, by the name that is most likely to outlast an upgrade: a package manager's link
/// stays, where the versioned folder behind it goes. A name that is `registered` comes first, since
/// Codex trusts a hook by its command line.
pub fn own_program(registered: Option<&str>) -> anyhow::Result<String> {
    let running = std::env::current_exe()?;
    let called = std::env::args_os().next().and_then(|name| std::path::absolute(name).ok());
    let called = called.filter(|path| path.components().all(|part| part != Component::ParentDir));
    let names = registered.map(PathBuf::from).into_iter().chain(platform::on_path(PROGRAM));
    let mut names = names.chain(called).chain([running.clone()]);
    let name = names.find(|name| {
        handlers::is_shim(&name.to_string_lossy()) && files::is_same_place(name, &running)
    });
    as_text(&name.with_context(|| format!("rename this program to {PROGRAM} first"))?)
}

pub fn as_text(path: &Path) -> anyhow::Result<String> {
    let text = path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(text.to_owned())
}
