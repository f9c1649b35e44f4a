//! What configures Copilot CLI.

use serde_json::Value;

use super::Copilot;
use super::install::SYSTEM_FOLDER;
use crate::dialects::Base::{ConfigFolder, Plugin, Project, System};
use crate::dialects::Contents::{Json, Skills};
use crate::dialects::found::{self, Setting, elements, entries, strings};
use crate::dialects::{Configuration, Found, Installable, Place};
use crate::wire::Trait::{HooksOff, SandboxOff};

const PLACES: &[Place] = &[
    Place::new(ConfigFolder, "settings.json", Json(settings)),
    Place::new(ConfigFolder, "config.json", Json(settings)),
    Place::new(ConfigFolder, "mcp-config.json", Json(found::server_file)),
    Place::new(ConfigFolder, "permissions-config.json", Json(approvals)),
    Place::new(ConfigFolder, "hooks/*.json", Json(settings)),
    Place::new(ConfigFolder, "skills", Skills),
    Place::new(Plugin, "plugin.json", Json(found::manifest)),
    Place::new(Plugin, ".github/plugin/plugin.json", Json(found::manifest)),
    Place::new(Plugin, ".claude-plugin/plugin.json", Json(found::manifest)),
    Place::new(Plugin, ".mcp.json", Json(found::server_file)),
    Place::new(Plugin, "hooks.json", Json(settings)),
    Place::new(Plugin, "hooks/hooks.json", Json(settings)),
    Place::new(Plugin, "skills", Skills),
    Place::new(Project, ".mcp.json", Json(found::server_file)).shared(),
    Place::new(Project, ".github/mcp.json", Json(found::server_file)),
    Place::new(Project, ".github/hooks/*.json", Json(settings)),
    Place::new(Project, ".github/copilot/settings.json", Json(settings)),
    Place::new(Project, ".github/copilot/settings.local.json", Json(settings)),
    Place::new(Project, ".github/skills", Skills),
    Place::new(System, "managed-settings.json", Json(settings)),
    Place::new(System, "policy.d/*.json", Json(settings)),
];

const SETTINGS: &[Setting] = &[
    ("disableAllHooks", &[("true", HooksOff)]),
    ("disabledMcpServers", &[]),
    ("sandbox.enabled", &[("false", SandboxOff)]),
    ("permissions.disableBypassPermissionsMode", &[]),
    ("trustedFolders", &[]),
    ("extraKnownMarketplaces", &[]),
];

#[rustfmt::skip]
pub static CONFIGURATION: Configuration = Configuration {
    plugin_folders: &["installed-plugins/*/*"],
    more_tools: &[
        "view", "create", "edit", "str_replace_editor", "apply_patch", "grep", "rg", "glob", "task",
        "web_fetch", "web_search", "ask_user", "update_todo", "PowerShell", "Read", "Write", "Edit",
        "Grep", "Glob", "Agent", "Task", "WebFetch", "WebSearch", "AskUserQuestion", "TodoWrite",
    ],
    ..Configuration::of(&SYSTEM_FOLDER, PLACES)
};

fn settings(file: &Value) -> Vec<Found> {
    let mut items = found::settings(file, SETTINGS);
    items.extend(found::servers(&file["mcpServers"]));
    items.extend(found::hooks(Copilot.profile().layout, file));
    items.extend(found::enabled_plugins(&file["enabledPlugins"]));
    items.extend(found::permissions(&file["permissions"]));

    for (decision, key) in [("allow", "allowedUrls"), ("deny", "deniedUrls")] {
        items.extend(strings(&file[key]).map(|url| Found::rule(decision, &format!("url({url})"))));
    }
    items
}

/// What its user has approved for good, folder by folder.
fn approvals(file: &Value) -> Vec<Found> {
    let mut items = Vec::new();
    for (folder, location) in entries(&file["locations"]) {
        for approval in elements(&location["tool_approvals"]) {
            let keys = ["commandIdentifiers", "serverName", "toolName"];
            let names = Vec::from_iter(keys.iter().flat_map(|key| strings(&approval[key])));
            let kind = approval["kind"].as_str().unwrap_or("tool");
            let rule = format!("{kind}({})", names.join(", "));
            items.push(Found::rule("allow", rule.trim_end_matches("()")).in_project(folder));
        }
    }
    items
}
