//! The settings by which Claude Code skips hooks without a word.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agents::{Obstacle, Registration};
use crate::install::read_settings;
use crate::{files, platform};

pub fn drop_in_folder() -> PathBuf {
    Path::new(platform::SYSTEM_FOLDERS.claude_code).join("managed-settings.d")
}

pub fn find(registration: &Registration) -> Vec<Obstacle> {
    let mut found = Vec::new();
    let mut disabled = |cause: String, remedy: &str| {
        found.push(Obstacle { state: "disabled", cause, remedy: remedy.to_owned() });
    };
    let higher = higher_source(registration.config_folder);
    let policy = match &higher {
        Some((path, settings)) => vec![(path.clone(), settings.clone())],
        None => managed_files(),
    };
    if let Some(path) = switched_on(&policy, "disableAllHooks") {
        disabled(format!("{path} sets disableAllHooks"), "an administrator must remove it");
    }
    if registration.managed {
        if let Some((path, settings)) = higher
            && settings["managedSourcesBehavior"] != "merge"
        {
            disabled(
                format!("{} outranks the managed settings files", path.display()),
                "set \"managedSourcesBehavior\": \"merge\" there, or put the hooks there",
            );
        }
        return found;
    }
    for key in ["allowManagedHooksOnly", "strictPluginOnlyCustomization"] {
        if let Some(path) = switched_on(&policy, key) {
            disabled(format!("{path} sets {key}"), "an administrator must run `install --managed`");
        }
    }
    let project = registration.project.into_iter().flat_map(|project| {
        ["settings.json", "settings.local.json"].map(|name| project.join(".claude").join(name))
    });
    let user = registration.config_folder.join("settings.json");
    let own: Vec<_> = [user].into_iter().chain(project).filter_map(load).collect();
    if let Some(path) = switched_on(&own, "disableAllHooks") {
        disabled(format!("{path} sets disableAllHooks"), "remove that setting");
    }
    found
}

/// The last file that has the key decides.
fn switched_on(sources: &[(PathBuf, Value)], key: &str) -> Option<String> {
    let (path, settings) = sources.iter().rfind(|(_, settings)| settings.get(key).is_some())?;
    let lists_hooks = settings[key].as_array().is_some_and(|list| list.contains(&"hooks".into()));
    (settings[key] == true || lists_hooks).then(|| path.display().to_string())
}

fn managed_files() -> Vec<(PathBuf, Value)> {
    let main = Path::new(platform::SYSTEM_FOLDERS.claude_code).join("managed-settings.json");
    let names = files::names_in(&drop_in_folder()).unwrap_or_default().into_iter();
    let drop_ins =
        names.filter(|name| name.ends_with(".json")).map(|name| drop_in_folder().join(name));
    [main].into_iter().chain(drop_ins).filter_map(load).collect()
}

/// Managed sources do not merge by default: the server's settings come first, then an MDM's.
fn higher_source(config_folder: &Path) -> Option<(PathBuf, Value)> {
    let from_server = load(config_folder.join("remote-settings.json"));
    from_server
        .filter(|(_, settings)| settings.as_object().is_some_and(|keys| !keys.is_empty()))
        .or_else(|| platform::device_policy("com.anthropic.claudecode", "ClaudeCode"))
}

fn load(path: PathBuf) -> Option<(PathBuf, Value)> {
    let settings = read_settings(&path).ok()?;
    Some((path, settings))
}
