//! The settings by which Claude Code skips hooks without a word.

use super::flaws;
use super::policy::{self, Source};
use crate::agents::{Obstacle, Registration};
use crate::files::Stamp;
use crate::install::handlers;

pub fn find(registration: &Registration) -> Vec<Obstacle> {
    let mut found = Vec::new();
    let mut disabled = |cause: String, remedy: &str| {
        found.push(Obstacle { state: "disabled", cause, remedy: remedy.to_owned() });
    };
    let higher = policy::higher_source(registration.config_folder);
    let outranks = higher.as_ref().filter(|source| !lets_managed_hooks_run(source));
    if let Some(source) = outranks.filter(|_| registration.managed) {
        disabled(
            format!("{} outranks the managed settings files", source.path.display()),
            "set \"managedSourcesBehavior\": \"merge\" there, or put the hooks there",
        );
    }

    let policy = in_force(higher);
    if let Some(path) = switched_on(&policy, "disableAllHooks") {
        disabled(format!("{path} sets disableAllHooks"), "an administrator must remove it");
    }
    if registration.managed {
        // The helper may print the hooks itself, which shows once one has run.
        let is_unproven = |source: &&Source| {
            let changed_us = Stamp::of(&source.path).map_or(0, |stamp| stamp.modified_us);
            source.settings["policyHelper"].is_object() && registration.last_hook_us <= changed_us
        };
        if let Some(source) = policy.iter().find(is_unproven) {
            disabled(
                format!(
                    "{} sets a policyHelper, which replaces the managed files",
                    source.path.display()
                ),
                "an administrator must have the helper print Hooktrail's hooks",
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
    if let Some(flaw) = flaws::find(registration.settings) {
        disabled(format!("it ignores all of {}, which has {flaw}", user.display()), "correct that");
    }
    let own: Vec<_> = [user].into_iter().chain(project).filter_map(Source::load).collect();
    if let Some(path) = switched_on(&own, "disableAllHooks") {
        disabled(format!("{path} sets disableAllHooks"), "remove that setting");
    }
    found
}

fn lets_managed_hooks_run(higher: &Source) -> bool {
    merges(higher) || handlers::all(&higher.settings).any(|handler| handler.is_own())
}

fn merges(higher: &Source) -> bool {
    higher.settings["managedSourcesBehavior"] == "merge"
}

/// The managed sources that Claude Code reads, the weakest first.
fn in_force(higher: Option<Source>) -> Vec<Source> {
    let mut files = policy::managed_files();
    match higher {
        Some(higher) if merges(&higher) => files.push(higher),
        Some(higher) => files = vec![higher],
        None if files.is_empty() => files.extend(policy::lowest_source()),
        None => {}
    }
    files
}

/// The last file that has the key decides.
fn switched_on(sources: &[Source], key: &str) -> Option<String> {
    let Source { path, settings } =
        sources.iter().rfind(|source| source.settings.get(key).is_some())?;
    let lists_hooks = settings[key].as_array().is_some_and(|list| list.contains(&"hooks".into()));
    (settings[key] == true || lists_hooks).then(|| path.display().to_string())
}
