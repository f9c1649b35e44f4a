//! What `install` did, so that `uninstall` can take back exactly that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files::{self, Stamp};
use crate::state::{FORMAT, State};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    v: u32,
    /// The shim and the state's folder, as a user's hooks name them.
    pub program: Option<String>,
    pub state: Option<PathBuf>,
    /// The shim's file as it was then, by which the next install knows an upgrade.
    pub program_stamp: Option<Stamp>,
    /// By the path of the hooks file.
    pub files: BTreeMap<PathBuf, Touched>,
    /// The agents whose hooks were taken out since the last install.
    pub uninstalled: Vec<String>,
    /// Since then, `uninstall` has run for all agents, even if there were none.
    pub all_uninstalled: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Touched {
    pub agent: String,
    pub version: Option<String>,
    pub created_file: bool,
    pub created_folder: bool,
    /// The folder above that one.
    pub created_outer_folder: bool,
    /// The whole text of a file that was blank.
    pub blank: Option<String>,
    /// How the containers that were empty were spelled, by JSON pointer.
    pub empty: BTreeMap<String, String>,
    /// The wrapped commands that were spelled otherwise than we would spell them.
    pub spellings: Vec<String>,
    /// The places of those that were spelled our way, as another with the same command may not be.
    pub plain_places: BTreeSet<String>,
    /// These three stay in force on later installs, until another of them is given.
    pub no_timing: bool,
    pub wraps: bool,
    pub times_all_hooks: bool,
    /// The shell prefix that ours runs in its turn, and how the settings spelled it.
    pub earlier_prefix: Option<String>,
    pub earlier_prefix_spelling: Option<String>,
}

pub fn registered_program(state: &State) -> Option<PathBuf> {
    Receipt::of_user(state).ok()?.program.map(PathBuf::from)
}

impl Receipt {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        Ok(Self { v: FORMAT, ..files::load_json(path)?.unwrap_or_default() })
    }

    /// In a home that was moved or copied, it speaks of this home's files and not the original's.
    pub fn of_user(state: &State) -> anyhow::Result<Self> {
        let mut receipt = Self::load(&state.receipt_path())?;
        let elsewhere = receipt.state.take_if(|old| !files::is_same_place(old, state.folder()));
        if let Some(old) = elsewhere.map(State::at) {
            let here = |(path, touched): (PathBuf, Touched)| match path.strip_prefix(old.home()) {
                Ok(inside) => Some((state.home().join(inside), touched)),
                Err(_) => (!old.folder().exists()).then_some((path, touched)),
            };
            receipt.files =
                std::mem::take(&mut receipt.files).into_iter().filter_map(here).collect();
        }
        Ok(receipt)
    }

    /// The agent's files that were touched and `usual`, each once whatever links lead to it.
    pub fn files_of(&self, agent: &str, usual: PathBuf) -> Vec<PathBuf> {
        let touched = self.files.iter().filter(|(_, touched)| touched.agent == agent);
        let mut paths: Vec<PathBuf> = Vec::new();
        for path in touched.map(|(path, _)| path).filter(|path| path.exists()).chain([&usual]) {
            if !paths.iter().any(|known| files::is_same_place(known, path)) {
                paths.push(path.clone());
            }
        }
        paths
    }
}
