//! The settings by which Claude Code skips hooks without a word.

use super::flaws;
use super::policy::{self, Source};
use crate::dialects::handlers::Layout;
use crate::dialects::{Machine, Obstacle, Registration};

pub fn find(registration: &Registration) -> Vec<Obstacle> {
    let machine = registration.machine;
    let mut found = Vec::new();
    let mut disabled = |cause: String, remedy: &str| {
        found.push(Obstacle { state: "disabled", cause, remedy: remedy.to_owned() });
    };
    let higher = policy::higher_source(machine, registration.config_folder);
    let outranks = higher.as_ref().filter(|source| !lets_managed_hooks_run(source));
    if let Some(source) = outranks.filter(|_| registration.managed) {
        disabled(
            format!("{} outranks the managed settings files", source.path.display()),
            "set \"managedSourcesBehavior\": \"merge\" there, or put the hooks there",
        );
    }

    let policy = in_force(machine, higher);
    if let Some(path) = switched_on(&policy, "disableAllHooks") {
        disabled(format!("{path} sets disableAllHooks"), "an administrator must remove it");
    }
    if registration.managed {
        // The helper may print the hooks itself, which shows once one has run.
        let is_unproven = |source: &&Source| {
            let changed_us = machine.modified_us(&source.path).unwrap_or(0);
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
    let has_run_since = registration.last_hook_us > machine.modified_us(&user).unwrap_or(0);
    let doubt = flaws::in_choices(registration.settings).filter(|_| !has_run_since);
    if let Some(flaw) = flaws::find(registration.settings).or(doubt) {
        disabled(format!("it ignores all of {}, which has {flaw}", user.display()), "correct that");
    }
    let own: Vec<_> =
        [user].into_iter().chain(project).filter_map(|path| Source::load(machine, path)).collect();
    if let Some(path) = switched_on(&own, "disableAllHooks") {
        disabled(format!("{path} sets disableAllHooks"), "remove that setting");
    }
    found
}

fn lets_managed_hooks_run(higher: &Source) -> bool {
    merges(higher) || Layout::GROUPED.has_own_hooks(&higher.settings)
}

fn merges(higher: &Source) -> bool {
    higher.settings["managedSourcesBehavior"] == "merge"
}

/// The managed sources that Claude Code reads, the weakest first.
fn in_force(machine: &dyn Machine, higher: Option<Source>) -> Vec<Source> {
    let mut files = policy::managed_files(machine);
    match higher {
        Some(higher) if merges(&higher) => files.push(higher),
        Some(higher) => files = vec![higher],
        None if files.is_empty() => files.extend(policy::lowest_source(machine)),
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
