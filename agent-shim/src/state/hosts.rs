//! A home that several hosts share, as on a cluster. Each is a device, with a spool of its own.
//!
//! The first host to enrol has the state's folder itself, and each other one a folder in `hosts/`.

use std::fs;
use std::path::{Path, PathBuf};

use hooktrail_core::dialects::is_plain_name;

use super::{Managed, State};
use crate::files;

const HOSTS: &str = "hosts";
/// Holds the name of the first host.
const FIRST_HOST: &str = "host";

/// A host that was never set up reports as the first, since its records must not be lost.
pub(super) fn own_folder(folder: &Path) -> PathBuf {
    let own = folder_as_other_host(folder).filter(|own| own.is_dir() || Managed::path().exists());
    own.unwrap_or_else(|| folder.to_owned())
}

fn folder_as_other_host(folder: &Path) -> Option<PathBuf> {
    let name = this_host()?;
    let first = fs::read(folder.join(FIRST_HOST)).ok()?;
    (first != name.as_bytes()).then(|| folder.join(HOSTS).join(name))
}

/// On other systems the name can change with the network, and homes are seldom shared.
fn this_host() -> Option<String> {
    let name = cfg!(target_os = "linux").then(whoami::hostname)?.ok()?;
    let is_usable = name.split('.').all(is_plain_name);
    is_usable.then_some(name)
}

impl State {
    /// Where this host is to enrol, if the device that it has been using is another host's.
    pub fn apart_from_first_host(&self) -> Option<Self> {
        let own = folder_as_other_host(&self.folder).filter(|own| *own != self.own)?;
        Some(Self { folder: self.folder.clone(), own })
    }

    pub fn of_every_host(&self) -> Vec<Self> {
        let hosts = self.folder.join(HOSTS);
        let others =
            files::names_in(&hosts).unwrap_or_default().into_iter().map(|name| hosts.join(name));
        let folders = [self.folder.clone()].into_iter().chain(others);
        folders.map(|own| Self { folder: self.folder.clone(), own }).collect()
    }

    pub(super) fn claim_for_this_host(&self) -> std::io::Result<()> {
        let path = self.folder.join(FIRST_HOST);
        match this_host() {
            Some(name) if !path.exists() => files::replace(&path, name.as_bytes(), None),
            _ => Ok(()),
        }
    }
}
