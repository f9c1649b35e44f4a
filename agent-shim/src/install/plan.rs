//! Works out the changes to the agents' files, without making any.

use std::path::{Path, PathBuf};

use super::change::Change;
use super::hooks_file::HooksFile;
use super::receipt::Receipt;
use super::wrapping::rewrap_toml;
use super::{Options, detect, shell_prefix, status};
use crate::agents::{Adapter, Version};

/// How a registered command starts the shim and finds its state.
pub struct Invocation {
    pub program: String,
    /// `--state FOLDER`, or `--managed`.
    pub state: Vec<String>,
}

impl Invocation {
    pub fn words(&self, command: &str, adapter: &dyn Adapter) -> Vec<String> {
        let start = [&self.program, command, "--agent", adapter.name()].map(str::to_owned);
        [&start, self.state.as_slice()].concat()
    }
}

pub struct Step {
    pub adapter: &'static dyn Adapter,
    pub changes: Vec<Change>,
    pub summary: String,
}

pub fn install(
    adapter: &'static dyn Adapter,
    path: &Path,
    invocation: &Invocation,
    options: &Options,
    receipt: &mut Receipt,
) -> anyhow::Result<Step> {
    let touched = receipt.files.entry(path.to_owned()).or_default();
    touched.agent = adapter.name().to_owned();
    // Managed hooks serve every user, whichever version each has.
    let found = if options.managed { None } else { detect::version(adapter) };
    let version = found.or_else(|| Version::find(touched.version.as_deref()?));
    touched.version = version.map(|version| version.to_string());

    // A second set of hooks would report each event twice.
    let covered = !options.managed
        && status::read_settings(&adapter.managed_hooks_file())
            .is_ok_and(|it| status::has_own_hooks(&it));
    let events = if covered { Vec::new() } else { adapter.events(version) };
    let words = invocation.words("hook", adapter);
    let wanted: Vec<_> =
        events.iter().map(|event| (*event, adapter.handler(event, &words, version))).collect();
    let profile = adapter.profile();
    touched.wraps |= options.wrap;
    touched.times_all_hooks |= options.time_all_hooks && profile.prefix_variable.is_some();
    let wrapper = invocation.words("wrap", adapter);
    let (mut changes, mut wrapped) = (Vec::new(), 0);
    let mut change = Change::of(path)?;
    HooksFile::edit(&mut change, touched, |file| {
        file.register(&wanted)?;
        if file.touched.wraps {
            wrapped = file.wrap(&wrapper, profile.has_exec_form)?;
        }
        if let Some(variable) = profile.prefix_variable.filter(|_| file.touched.times_all_hooks) {
            // The script is written before the setting that names it.
            changes.push(file.set_prefix(variable, path, &invocation.words("prefix", adapter))?);
        }
        Ok(())
    })?;
    changes.push(change);
    if let Some(name) = profile.toml_file.filter(|_| touched.wraps) {
        let (change, count) = rewrap_toml(&path.with_file_name(name), Some(&wrapper), touched)?;
        changes.push(change);
        wrapped += count;
    }

    let mut summary = if covered {
        "the managed hooks report its events".to_owned()
    } else {
        format!("{} events in {}", events.len(), path.display())
    };
    if touched.wraps {
        summary += &format!("; {wrapped} of your hooks wrapped");
    }
    if touched.times_all_hooks {
        summary += "; all shell-form hooks timed";
    }
    Ok(Step { adapter, changes, summary })
}

/// Takes the shim out of every file in the receipt, and out of `usual` in case the receipt is lost.
pub fn uninstall(
    adapter: &'static dyn Adapter,
    usual: PathBuf,
    receipt: &mut Receipt,
) -> anyhow::Result<Step> {
    receipt.files.entry(usual).or_default().agent = adapter.name().to_owned();
    let mut changes = Vec::new();
    for (path, touched) in &mut receipt.files {
        if touched.agent != adapter.name() {
            continue;
        }
        let (mut change, mut script) = (Change::of(path)?, None);
        HooksFile::edit(&mut change, touched, |file| {
            let variable = adapter.profile().prefix_variable;
            script = variable.map(|variable| file.unset_prefix(variable, path)).transpose()?;
            file.unwrap()?;
            file.remove_own(|_| true)
        })?;
        changes.extend([change].into_iter().chain(script));
        if let Some(name) = adapter.profile().toml_file {
            match rewrap_toml(&path.with_file_name(name), None, touched) {
                Ok((change, _)) => changes.push(change),
                // A file that we never edited is not ours to complain of.
                Err(error) if touched.wraps => return Err(error),
                Err(_) => {}
            }
        }
    }
    let mut summary = "hooks removed".to_owned();
    if changes
        .iter()
        .any(|change| change.is_needed() && change.path.ends_with(shell_prefix::SCRIPT))
    {
        summary += "; restart its running sessions, which still use the shell prefix";
    }
    Ok(Step { adapter, changes, summary })
}

impl Step {
    pub fn is_needed(&self) -> bool {
        self.changes.iter().any(Change::is_needed)
    }

    pub fn show(&self) {
        self.changes.iter().for_each(|change| print!("{}", change.diff()));
    }

    pub fn apply(&self, public: bool) -> anyhow::Result<()> {
        self.changes.iter().try_for_each(|change| change.apply(public))
    }
}
