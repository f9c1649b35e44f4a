//! Which agents this machine has, and where they and the shim are.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::handlers::{self, PROGRAM};
use crate::agents::{self, Adapter, Version};
use crate::platform;

const VERSION_TIMEOUT: Duration = Duration::from_secs(10);

/// The agents that are present. If none is on `PATH` that proves little, since editors and desktop
/// apps bring their own, so then all are.
pub fn present_agents(home: &Path) -> Vec<&'static dyn Adapter> {
    let on_path = |adapter: &dyn Adapter| !platform::on_path(adapter.profile().program).is_empty();
    let none_on_path = !agents::ALL.into_iter().any(on_path);
    let present = |adapter: &&dyn Adapter| {
        none_on_path
            || on_path(*adapter)
            || hooks_file(*adapter, home).parent().is_some_and(Path::exists)
    };
    agents::ALL.into_iter().filter(present).collect()
}

pub fn hooks_file(adapter: &dyn Adapter, home: &Path) -> PathBuf {
    let profile = adapter.profile();
    let moved =
        std::env::var_os(profile.config_variable).and_then(|path| std::path::absolute(path).ok());
    moved.unwrap_or_else(|| home.join(profile.config_folder)).join(profile.hooks_file)
}

pub fn version(adapter: &dyn Adapter) -> Option<Version> {
    let mut command = Command::new(platform::on_path(adapter.profile().program).first()?);
    command.arg("--version").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    let started = Instant::now();
    while child.try_wait().ok()?.is_none() {
        if started.elapsed() > VERSION_TIMEOUT {
            let _ = child.kill().and_then(|()| child.wait());
            return None;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let mut printed = [0; 4096];
    let length = child.stdout?.read(&mut printed).ok()?;
    Version::find(&String::from_utf8_lossy(&printed[..length]))
}

/// This program, by the name that is most likely to outlast an upgrade: a package manager's link on
/// `PATH` stays, where the versioned folder behind it goes.
pub fn own_program() -> anyhow::Result<String> {
    let running = std::env::current_exe()?;
    let real = running.canonicalize()?;
    let mut links = platform::on_path(PROGRAM).into_iter();
    let link = links.find(|link| link.canonicalize().is_ok_and(|target| target == real));
    let words = [as_text(&link.unwrap_or(running))?];
    ensure!(handlers::shim_arguments(&words).is_some(), "rename this program to {PROGRAM} first");
    let [program] = words;
    Ok(program)
}

pub fn as_text(path: &Path) -> anyhow::Result<String> {
    let text = path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(text.to_owned())
}
