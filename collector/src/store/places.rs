//! Where a collector keeps things.

use std::path::PathBuf;

use anyhow::Context;

use super::Location;
use crate::base::values::under_home;

/// What the settings give. The defaults are worked out only when they are needed, since a
/// machine may have no home folder.
#[derive(Clone, Default)]
pub struct Places {
    pub data_dir: Option<PathBuf>,
    pub database: Option<Location>,
}

impl Places {
    pub fn data_dir(&self) -> anyhow::Result<PathBuf> {
        let default = || Some(std::env::home_dir()?.join(".local/share/hooktrail"));
        let given = self.data_dir.as_deref().map(under_home);
        given.or_else(default).context("there is no home folder; give --data-dir")
    }

    pub fn database(&self) -> anyhow::Result<Location> {
        match &self.database {
            Some(location) => Ok(location.clone()),
            None => Ok(Location::Sqlite(self.data_dir()?.join("hooktrail.db"))),
        }
    }
}
