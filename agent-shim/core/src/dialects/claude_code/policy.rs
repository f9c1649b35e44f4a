//! Claude Code's managed settings, and how the shim's drop-in joins them without lifting any.
//!
//! Once an administrator's source has any key, Claude Code drops the restrictions that a host, such
//! as an IDE or an SDK app, passes to it. So a drop-in that is the only source asks it to merge
//! them. Beside another source it must not: it would override that one's choice.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::dialects::handlers::Layout;
use crate::dialects::install::SystemFolder;
use crate::dialects::{Hazard, Machine};

pub const SYSTEM_FOLDER: SystemFolder = SystemFolder {
    linux: "/etc/claude-code",
    macos: "/Library/Application Support/ClaudeCode",
    windows: r"C:\Program Files\ClaudeCode",
};

pub const HOST_POLICY_KEY: &str = "parentSettingsBehavior";

const REGISTRY_KEY: &str = "ClaudeCode";

/// A file of settings, or a place in the registry.
pub struct Source {
    pub path: PathBuf,
    pub settings: Value,
}

impl Source {
    pub fn load(machine: &dyn Machine, path: PathBuf) -> Option<Self> {
        let settings = machine.json(&path)?;
        Some(Self { path, settings })
    }

    fn of_system((path, settings): (PathBuf, Value)) -> Self {
        Self { path, settings }
    }

    fn has_policy(&self) -> bool {
        self.settings.as_object().is_some_and(|keys| keys.keys().any(|key| key != "$schema"))
    }
}

pub fn own_drop_in() -> PathBuf {
    drop_in_folder().join("50-hooktrail.json")
}

fn drop_in_folder() -> PathBuf {
    SYSTEM_FOLDER.join("managed-settings.d")
}

/// In the order in which they apply.
pub fn managed_files(machine: &dyn Machine) -> Vec<Source> {
    let main = SYSTEM_FOLDER.join("managed-settings.json");
    let names = machine.names_in(&drop_in_folder()).into_iter();
    let drop_ins =
        names.filter(|name| name.ends_with(".json")).map(|name| drop_in_folder().join(name));
    let sources = [main].into_iter().chain(drop_ins).filter_map(|path| Source::load(machine, path));
    sources.filter(Source::has_policy).collect()
}

/// Managed sources do not merge by default: the server's settings come first, then an MDM's.
pub fn higher_source(machine: &dyn Machine, config_folder: &Path) -> Option<Source> {
    let from_server = Source::load(machine, config_folder.join("remote-settings.json"));
    from_server.filter(Source::has_policy).or_else(|| device_source(machine))
}

fn device_source(machine: &dyn Machine) -> Option<Source> {
    let policy = machine.device_policy("com.anthropic.claudecode", REGISTRY_KEY);
    policy.map(Source::of_system).filter(Source::has_policy)
}

/// It counts only where there is no other.
pub fn lowest_source(machine: &dyn Machine) -> Option<Source> {
    machine.user_policy(REGISTRY_KEY).map(Source::of_system).filter(Source::has_policy)
}

pub fn host_policy_value(machine: &dyn Machine) -> Result<Option<Value>, String> {
    let has_other_file = managed_files(machine).iter().any(|source| source.path != own_drop_in());
    if has_other_file || device_source(machine).is_some() {
        return Ok(None);
    }

    if let Some(source) = lowest_source(machine) {
        return Err(format!(
            "managed hooks switch off the policy in {}; move it to HKLM or managed-settings.json",
            source.path.display()
        ));
    }
    Ok(Some("merge".into()))
}

pub fn hazard(machine: &dyn Machine, drop_in: &Value) -> Option<Hazard> {
    Layout::GROUPED.handlers(drop_in).next()?;
    let file = own_drop_in().display().to_string();

    let cause = match (host_policy_value(machine), drop_in.get(HOST_POLICY_KEY)) {
        (Err(reason), _) => reason,
        (Ok(Some(_)), None) => format!("{file} switches off the policy of IDEs and SDK apps"),
        (Ok(None), Some(_)) => format!("{file} sets {HOST_POLICY_KEY} for other managed settings"),
        (Ok(_), _) => return None,
    };
    Some(Hazard { cause, remedy: "an administrator must run `install --managed` again".to_owned() })
}
