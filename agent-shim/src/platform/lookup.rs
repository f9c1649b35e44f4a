//! What the system knows of this account, and of other hosts' names. Nothing else may ask the C
//! library for these, since a static one needs help: Clippy holds the rest of the shim to that.
#![allow(clippy::disallowed_methods)]

use std::path::PathBuf;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
use super::unix::static_glibc;

/// From `HOME`, which costs a hook no lookup, and else the account's.
pub fn home() -> Option<PathBuf> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if std::env::var_os("HOME").is_none_or(|home| home.is_empty())
        && static_glibc::keep_modules_out()
    {
        return std::env::home_dir().or_else(|| Some(static_glibc::own_account()?.home));
    }
    std::env::home_dir()
}

pub fn user_name() -> Option<String> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if static_glibc::keep_modules_out() {
        return whoami::username().ok().or_else(|| Some(static_glibc::own_account()?.name));
    }
    whoami::username().ok()
}

/// A client that finds hosts as the machine's other programs do.
pub fn http_agent(config: ureq::config::Config) -> ureq::Agent {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if static_glibc::keep_modules_out() {
        let connector = ureq::unversioned::transport::DefaultConnector::default();
        return ureq::Agent::with_parts(config, connector, static_glibc::MachinesResolver);
    }
    config.into()
}
