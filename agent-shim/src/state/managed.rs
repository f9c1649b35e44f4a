//! The system-wide config, with which each user of a managed machine enrols on first use.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Setup;
use crate::{files, platform};

#[derive(Serialize, Deserialize)]
pub struct Managed {
    pub v: u32,
    pub enroll_token: String,
    pub setup: Setup,
}

impl Managed {
    pub fn path() -> PathBuf {
        PathBuf::from(platform::SYSTEM_FOLDER).join("managed.json")
    }

    pub fn receipt_path() -> PathBuf {
        Self::path().with_file_name("install.json")
    }

    pub fn load() -> anyhow::Result<Option<Self>> {
        files::load_json(&Self::path())
    }
}
