//! The system-wide config, with which each user of a managed machine enrols on first use.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Setup;
use crate::{files, platform};

#[derive(Serialize, Deserialize)]
pub struct Managed {
    pub v: u32,
    pub enroll_token: String,
    pub setup: Setup,
    /// Random, and the same for as long as the machine stays managed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub installation_id: Option<String>,
}

impl Managed {
    pub fn path() -> PathBuf {
        PathBuf::from(platform::SYSTEM_FOLDER).join("managed.json")
    }

    pub fn receipt_path() -> PathBuf {
        Self::path().with_file_name("install.json")
    }

    /// Holds the token of the device that stands for the install itself. Only root can read it.
    pub fn device_path() -> PathBuf {
        Self::path().with_file_name("machine.json")
    }

    /// What this machine's devices call the install. The host's name tells apart the copies of one
    /// image, except on macOS, where it changes with the network.
    pub fn installation(&self) -> Option<String> {
        let host = whoami::hostname().ok().filter(|_| !cfg!(target_os = "macos"));
        let seed = format!("{} {}", self.installation_id.as_ref()?, host.unwrap_or_default());
        Some(hex::encode(&Sha256::digest(seed)[..16]))
    }

    pub fn load() -> anyhow::Result<Option<Self>> {
        files::load_json(&Self::path())
    }
}
