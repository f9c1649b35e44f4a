//! What `install` did, so that `uninstall` can take back exactly that.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::files;
use crate::state::FORMAT;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    v: u32,
    /// By the path of the hooks file.
    pub files: BTreeMap<PathBuf, Touched>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Touched {
    pub agent: String,
    pub version: Option<String>,
    pub created_file: bool,
    pub created_folder: bool,
    /// The whole text of a file that was blank.
    pub blank: Option<String>,
    /// How the containers that were empty were spelled, by JSON pointer.
    pub empty: BTreeMap<String, String>,
    /// The wrapped commands that were spelled otherwise than we would spell them.
    pub spellings: Vec<String>,
    /// These two stay in force on later installs, until `uninstall`.
    pub wraps: bool,
    pub times_all_hooks: bool,
    /// The shell prefix that ours runs in its turn, and how the settings spelled it.
    pub earlier_prefix: Option<String>,
    pub earlier_prefix_spelling: Option<String>,
}

impl Receipt {
    pub fn load(path: &std::path::Path) -> anyhow::Result<Self> {
        Ok(Self { v: FORMAT, ..files::load_json(path)?.unwrap_or_default() })
    }
}
