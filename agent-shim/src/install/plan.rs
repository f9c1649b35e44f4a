//! Works out the changes to the agents' files, without making any.

use std::path::{Path, PathBuf};

use hooktrail_core::dialects::handlers::{self, Handler};
use hooktrail_core::dialects::{Installable, Version};
use memchr::memmem;

use super::change::Change;
use super::hooks_file::HooksFile;
use super::receipt::{Receipt, Touched};
use super::timing::Timing;
use super::wrapping::Wrapper;
use super::wrapping_toml::rewrap_toml;
use super::{Options, detect, shell_prefix, status};
use crate::machine::ThisMachine;
use crate::{files, platform};

/// How a registered command starts the shim and finds its state.
pub struct Invocation {
    pub program: String,
    /// `--state FOLDER`, or `--managed`.
    pub state: Vec<String>,
}

impl Invocation {
    pub fn is_managed(&self) -> bool {
        self.state == ["--managed"]
    }

    pub fn words(&self, command: &str, dialect: &dyn Installable) -> Vec<String> {
        let start = [&self.program, command, "--agent", dialect.name()].map(str::to_owned);
        [&start, self.state.as_slice()].concat()
    }
}

pub struct Step {
    pub dialect: &'static dyn Installable,
    pub changes: Vec<Change>,
    pub summary: String,
}

pub fn install(
    dialect: &'static dyn Installable,
    path: &Path,
    invocation: &Invocation,
    options: &Options,
    receipt: &mut Receipt,
) -> anyhow::Result<Step> {
    let profile = dialect.profile();
    let touched = receipt.files.entry(path.to_owned()).or_default();
    touched.agent = dialect.name().to_owned();
    // Managed hooks serve every user, whichever version each has.
    let stated = options.agent_versions.get(dialect.name()).copied();
    let found = stated.or_else(|| if options.managed { None } else { detect::version(dialect) });
    let version = found.or_else(|| Version::find(touched.version.as_deref()?));
    touched.version = version.map(|version| version.to_string());

    // A second set of hooks would report each event twice.
    let managed_settings =
        status::read_settings(dialect, &dialect.managed_hooks_file()).unwrap_or_default();
    let covered = !options.managed && profile.layout.has_own_hooks(&managed_settings);
    let events = if covered { Vec::new() } else { dialect.events_of(version) };
    let words = invocation.words("hook", dialect);
    let wanted: Vec<_> = events
        .iter()
        .map(|event| (*event, dialect.handler(&ThisMachine, event, &words, version)))
        .collect();

    let timing = Timing::choose(dialect, path, &managed_settings, options, touched)?;
    let wrapper =
        Wrapper { dialect, words: invocation.words("wrap", dialect), is_asked_for: options.wrap };
    // Any change would make the agent skip a hook that its user has trusted.
    let is_kept = |file: &Path, handler: &Handler| {
        let is_current = [&words, &wrapper.words].contains(&&handler.invocation());
        is_current && !options.repair && dialect.is_reviewed(&ThisMachine, file, handler)
    };
    let managed_value = if options.managed {
        dialect.managed_value(&ThisMachine).map_err(anyhow::Error::msg)?
    } else {
        None
    };
    let rewrap = |file: &mut HooksFile, path: &Path| match timing.wraps {
        true => file.wrap(&wrapper, path),
        false => file.unwrap().map(|()| 0),
    };

    let (mut changes, mut wrapped, mut has_other_hooks) = (Vec::new(), 0, false);
    let mut change = Change::of(path)?;
    HooksFile::edit(&mut change, profile.layout, touched, |file| {
        let settings = file.document.value();
        has_other_hooks = profile.layout.handlers(&settings).any(|handler| !handler.is_own());
        let kept = profile.layout.handlers(&settings).filter(|handler| is_kept(path, handler));
        file.kept = kept.map(|handler| handler.pointer()).collect();

        file.register(&wanted)?;
        if let Some(key) = profile.managed_key.filter(|_| options.managed) {
            file.set_key(key, managed_value.as_ref())?;
        }
        wrapped = rewrap(file, path)?;

        match &profile.shell_prefix {
            // The script is written before the setting that names it.
            Some(prefix) if timing.sets_prefix => {
                let script = shell_prefix::script_path(path);
                file.set_prefix(prefix.variable, &script)?;
                let touched = &*file.touched;
                changes.push(shell_prefix::write_script(
                    &script, dialect, prefix, invocation, touched,
                )?);
            }
            // Running sessions still use the script, so it stays until `uninstall`.
            Some(prefix) => file.unset_prefix(prefix.variable)?,
            None => {}
        }
        Ok(())
    })?;
    changes.push(change);

    for other in dialect.other_hooks_files(&ThisMachine, path) {
        let edit = |file: &mut HooksFile| rewrap(file, &other).map(|count| wrapped += count);
        changes.extend(edit_if_possible(dialect, &other, touched, edit));
    }
    if let Some(path) = profile.toml_file.map(|name| path.with_file_name(name)) {
        let is_kept = |handler: &Handler| is_kept(&path, handler);
        match rewrap_toml(&path, timing.wraps.then_some(&wrapper), is_kept, touched) {
            Ok((change, count)) if options.wrap || change.check().is_ok() => {
                changes.push(change);
                wrapped += count;
            }
            Err(error) if options.wrap => return Err(error),
            _ => {}
        }
    }

    let mut summary = if covered {
        "the managed hooks report its events".to_owned()
    } else {
        format!("{} events in {}", events.len(), path.display())
    };
    if !platform::HAS_POSIX_SHELL && (touched.wraps || has_other_hooks) && timing.wraps {
        summary += "; your own hooks are not timed, since Windows has no shell that would run \
                    them unchanged if the shim were gone";
    } else if wrapped > 0 || touched.wraps {
        summary += &format!("; {wrapped} of your hooks wrapped");
    }
    if timing.sets_prefix {
        summary += "; all shell-form hooks timed, through a script beside it that must go wherever it goes";
    }
    Ok(Step { dialect, changes, summary })
}

/// Somebody else's file that is broken or cannot be written only goes untimed.
fn edit_if_possible(
    dialect: &dyn Installable,
    path: &Path,
    touched: &mut Touched,
    edit: impl FnOnce(&mut HooksFile) -> anyhow::Result<()>,
) -> Option<Change> {
    let mut change = Change::of(path).ok()?;
    HooksFile::edit(&mut change, dialect.profile().layout, touched, edit).ok()?;
    change.check().is_ok().then_some(change)
}

/// Takes the shim out of every file in the receipt, and out of `usual` in case the receipt is lost.
pub fn uninstall(
    dialect: &'static dyn Installable,
    usual: PathBuf,
    receipt: &mut Receipt,
) -> anyhow::Result<Step> {
    // A file that does not name the shim is not ours to edit, nor to complain of.
    let names_shim = |path: &Path| match files::unless_missing(std::fs::read(path)) {
        Ok(bytes) => bytes.is_some_and(|bytes| memmem::find(&bytes, b"hooktrail-").is_some()),
        Err(_) => true,
    };
    let (profile, mut changes) = (dialect.profile(), Vec::new());
    for path in receipt.files_of(dialect.name(), usual) {
        let touched = receipt.files.entry(path.clone()).or_default();
        touched.agent = dialect.name().to_owned();
        if names_shim(&path) {
            let mut change = Change::of(&path)?;
            HooksFile::edit(&mut change, profile.layout, touched, |file| {
                if let Some(prefix) = &profile.shell_prefix {
                    file.unset_prefix(prefix.variable)?;
                }
                if path == dialect.managed_hooks_file() {
                    profile.managed_key.map_or(Ok(()), |key| file.set_key(key, None))?;
                }
                file.unwrap()?;
                file.remove_own(|_| true)
            })?;
            changes.push(change);
        }
        for other in dialect.other_hooks_files(&ThisMachine, &path) {
            if names_shim(&other) {
                let mut change = Change::of(&other)?;
                HooksFile::edit(&mut change, profile.layout, touched, HooksFile::unwrap)?;
                changes.push(change);
            }
        }

        // The users of a managed machine cannot be told to restart their sessions.
        let script = shell_prefix::script_path(&path);
        let is_in_use = path == dialect.managed_hooks_file()
            && platform::runs_in_sight_of(profile.program, &script);
        if is_in_use {
            warn!("{} stays for the sessions that run; uninstall again later", script.display());
        } else if profile.shell_prefix.is_some() {
            changes.push(Change { after: None, ..Change::of(&script)? });
        }
        let toml_file = profile.toml_file.map(|name| path.with_file_name(name));
        if let Some(path) = toml_file.filter(|path| names_shim(path)) {
            changes.push(rewrap_toml(&path, None, |_| false, touched)?.0);
        }
    }
    let mut summary = "hooks removed".to_owned();
    let unwraps =
        |change: &Change| change.before.iter().any(|text| text.contains(" wrap --agent "));
    if profile.after_change.is_some() && changes.iter().any(unwraps) {
        summary += "; your own are unwrapped, so it may skip them until you review them again";
    }
    if changes
        .iter()
        .any(|change| change.is_needed() && change.path.ends_with(shell_prefix::SCRIPT))
    {
        summary += "; restart its running sessions, which still use the shell prefix";
    }
    Ok(Step { dialect, changes, summary })
}

impl Step {
    pub fn is_needed(&self) -> bool {
        self.changes.iter().any(Change::is_needed)
    }

    pub fn show(&self) {
        for change in self.changes.iter().filter(|change| change.is_needed()) {
            say!("{}", change.diff().trim_end_matches('\n'));
        }
    }

    pub fn check(&self) -> anyhow::Result<()> {
        self.changes.iter().try_for_each(Change::check)
    }

    /// The files that name the shim even after this step.
    pub fn leftovers(&self) -> impl Iterator<Item = &Path> {
        let names_shim = |change: &&Change| {
            change.after.as_ref().is_some_and(|text| text.contains(handlers::PROGRAM))
        };
        self.changes.iter().filter(names_shim).map(|change| change.path.as_path())
    }

    pub fn apply(&self, public: bool) -> anyhow::Result<()> {
        self.changes.iter().try_for_each(|change| change.apply(public))
    }
}
