//! Works out the changes to the agents' files, without making any.

use std::path::{Path, PathBuf};

use super::change::Change;
use super::hooks_file::HooksFile;
use super::receipt::Receipt;
use super::{Options, detect, status};
use crate::agents::{self, Adapter, Version};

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
    let mut change = Change::of(path)?;
    HooksFile::edit(&mut change, touched, |file| file.register(&wanted))?;

    let summary = if covered {
        "the managed hooks report its events".to_owned()
    } else {
        format!("{} events in {}", events.len(), path.display())
    };
    Ok(Step { adapter, changes: vec![change], summary })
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
        if agents::named(&touched.agent).is_some_and(|named| named.name() == adapter.name()) {
            let mut change = Change::of(path)?;
            HooksFile::edit(&mut change, touched, |file| file.remove_own(|_| true))?;
            changes.push(change);
        }
    }
    Ok(Step { adapter, changes, summary: "hooks removed".to_owned() })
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
