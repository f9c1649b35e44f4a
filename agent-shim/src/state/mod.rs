//! One user's folder: who this device is, the policy in force, and the spool.
//!
//! A repository can set a hook's environment. So a registered command names its folder, and
//! everything that decides where records go and what they hold is read from files in it.
//!
//! The folder has mode 0700, and its files 0600. They are a stored format:
//!
//! | Path | Holds |
//! | --- | --- |
//! | `device.json` | URL, CA, proxy and the device's token, which can only write |
//! | `policy.json` | The capture policy and the spool's limit: all that a hook reads |
//! | `install.json` | What `uninstall` needs, which can include the text of a wrapped command |
//! | `AGENT.last-hook` | Nothing. Its time is that of the agent's last hook |
//! | `AGENT.FILE.registered` | Nothing. Its time is that from which the agent's turns must have hooks |
//! | `spool/` | See [`crate::spool`] |
//! | `host`, `hosts/NAME/` | The host that enrolled first, and the device, policy and spool of each other one that shares this home |

mod device;
mod hosts;
mod managed;

use std::path::{Path, PathBuf};

use anyhow::Context;
use hooktrail_core::capture::{Capture, Policy};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

pub use device::{Connection, Device, Setup};
pub use managed::Managed;

use crate::spool::{self, Spool};
use crate::{clock, files, platform, random};

/// The `v` of every file that this release stores.
pub const FORMAT: u32 = 1;

const FOLDER: &str = ".hooktrail";

#[derive(Clone, Debug)]
pub struct State {
    folder: PathBuf,
    /// Holds the device, the policy and the spool. It is `folder`, unless hosts share that.
    own: PathBuf,
}

/// All that a hook has to read.
#[derive(Serialize, Deserialize)]
pub struct Rules {
    v: u32,
    pub spool_limit_bytes: u64,
    policy: Policy,
    /// Changes when the policy does. `None` while the collector's is not known.
    #[serde(default)]
    pub revision: Option<i64>,
}

impl Rules {
    /// The default policy, with a key that nobody can use to guess at a fingerprint.
    pub fn provisional() -> std::io::Result<Self> {
        let policy = Policy { fingerprint_key: random::hex::<32>()?, ..Policy::default() };
        Ok(Self { v: FORMAT, spool_limit_bytes: spool::DEFAULT_LIMIT, policy, revision: None })
    }

    /// Whether one call may have another level than the next.
    pub fn has_exceptions(&self) -> bool {
        !self.policy.rules.is_empty()
    }

    pub fn collector(&self) -> String {
        collector_of(&self.policy)
    }

    pub fn capture(&self) -> Capture {
        Capture::new(&self.policy)
    }
}

/// A name for the collector that sent this policy. Each database makes its own key for
/// fingerprints, which a restore or a move keeps.
pub fn collector_of(policy: &Policy) -> String {
    hex::encode(&Sha256::digest(format!("collector {}", policy.fingerprint_key))[..8])
}

impl State {
    pub fn at(folder: PathBuf) -> Self {
        Self { own: hosts::own_folder(&folder), folder }
    }

    pub fn under(home: &Path) -> Self {
        Self::at(home.join(FOLDER))
    }

    pub fn of_user() -> anyhow::Result<Self> {
        let home = platform::home().context("HOME is not set")?;
        Ok(Self::under(&std::path::absolute(home)?))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn home(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }

    pub fn spool(&self) -> Spool {
        Spool::at(self.own.join("spool"))
    }

    pub fn create(&self) -> std::io::Result<()> {
        platform::create_private_folder(&self.folder)?;
        if let Some(hosts) = self.own.parent().filter(|_| self.own != self.folder) {
            platform::create_private_folder(hosts)?;
            platform::create_private_folder(&self.own)?;
        }
        self.spool().create()
    }

    /// Enrolled, or bound to enrol on first use.
    pub fn is_set_up(&self) -> bool {
        self.device_path().exists() || Managed::path().exists()
    }

    pub fn device(&self) -> anyhow::Result<Option<Device>> {
        files::load_json(&self.device_path())
    }

    pub fn save_device(&self, device: &Device) -> anyhow::Result<()> {
        self.claim_for_this_host()?;
        files::save_json(&self.device_path(), device)
    }

    /// As the collector last sent them.
    pub fn rules(&self) -> Option<Rules> {
        files::load_json(&self.policy_path()).ok().flatten()
    }

    /// `None` where the shim is not set up, and so records nothing.
    pub fn rules_for_recording(&self) -> Option<Rules> {
        self.rules().or_else(|| {
            self.is_set_up().then(|| self.create().and_then(|()| Rules::provisional()).ok())?
        })
    }

    pub fn save_policy(&self, policy: Policy, setup: &Setup) -> anyhow::Result<()> {
        let unchanged = self.rules().filter(|rules| json!(rules.policy) == json!(policy));
        let revision = unchanged.and_then(|rules| rules.revision).or(Some(clock::now_us()));
        let rules =
            Rules { v: FORMAT, spool_limit_bytes: setup.spool_limit_bytes, policy, revision };
        files::save_json(&self.policy_path(), &rules)
    }

    pub fn receipt_path(&self) -> PathBuf {
        self.folder.join("install.json")
    }

    pub fn import_lock_path(&self) -> PathBuf {
        self.folder.join("import.lock")
    }

    fn device_path(&self) -> PathBuf {
        self.own.join("device.json")
    }

    fn policy_path(&self) -> PathBuf {
        self.own.join("policy.json")
    }
}
