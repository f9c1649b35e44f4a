//! What configures Claude Code.

use serde_json::Value;

use super::policy::SYSTEM_FOLDER;
use crate::dialects::Base::{ConfigFolder, Home, Plugin, Project, System};
use crate::dialects::Contents::{Json, Skills};
use crate::dialects::found::{self, Setting, elements, entries};
use crate::dialects::handlers::Layout;
use crate::dialects::{Configuration, Found, Place};
use crate::wire::Trait::{AllowsAll, Bypass, HooksOff, SandboxOff};

const PLACES: &[Place] = &[
    Place::new(ConfigFolder, "settings.json", Json(settings)),
    Place::new(ConfigFolder, "skills", Skills),
    Place::new(ConfigFolder, "plugins/installed_plugins.json", Json(installed_plugins)),
    // It is in the config folder only where a variable has moved that.
    Place::new(ConfigFolder, ".claude.json", Json(state)),
    Place::new(Home, ".claude.json", Json(state)),
    Place::new(Plugin, ".claude-plugin/plugin.json", Json(plugin)),
    Place::new(Plugin, ".mcp.json", Json(found::server_file)),
    Place::new(Plugin, "hooks/hooks.json", Json(plugin)),
    Place::new(Plugin, "skills", Skills),
    Place::new(Project, ".claude/settings.json", Json(settings)),
    Place::new(Project, ".claude/settings.local.json", Json(settings)),
    Place::new(Project, ".claude/skills", Skills),
    Place::new(Project, ".mcp.json", Json(found::server_file)),
    Place::new(System, "managed-settings.json", Json(settings)),
    Place::new(System, "managed-settings.d/*.json", Json(settings)),
    Place::new(System, "managed-mcp.json", Json(found::server_file)),
    Place::new(System, ".claude/skills", Skills),
    Place::new(ConfigFolder, "remote-settings.json", Json(settings)).managed(),
];

const SETTINGS: &[Setting] = &[
    ("permissions.defaultMode", &[("bypassPermissions", Bypass)]),
    ("permissions.disableBypassPermissionsMode", &[]),
    ("permissions.additionalDirectories", &[]),
    ("skipDangerousModePermissionPrompt", &[("true", Bypass)]),
    ("sandbox.enabled", &[("false", SandboxOff)]),
    ("sandbox.autoAllowBashIfSandboxed", &[]),
    ("sandbox.allowUnsandboxedCommands", &[]),
    ("sandbox.enableWeakerNestedSandbox", &[]),
    ("sandbox.excludedCommands", &[]),
    ("sandbox.filesystem.allowWrite", &[]),
    ("sandbox.filesystem.denyRead", &[]),
    ("sandbox.filesystem.denyWrite", &[]),
    ("sandbox.network.allowedDomains", &[]),
    ("sandbox.network.deniedDomains", &[]),
    ("sandbox.network.allowUnixSockets", &[]),
    ("sandbox.network.allowAllUnixSockets", &[]),
    ("disableAllHooks", &[("true", HooksOff)]),
    ("allowManagedHooksOnly", &[]),
    ("allowManagedPermissionRulesOnly", &[]),
    ("enableAllProjectMcpServers", &[("true", AllowsAll)]),
    ("enabledMcpjsonServers", &[]),
    ("disabledMcpjsonServers", &[]),
    ("allowedMcpServers", &[]),
    ("deniedMcpServers", &[]),
    ("extraKnownMarketplaces", &[]),
];

#[rustfmt::skip]
pub static CONFIGURATION: Configuration = Configuration {
    project_lists: &[".claude.json", "../.claude.json"],
    plugin_folders: &["plugins/cache/*/*/*"],
    leftover_mark: Some(".orphaned_at"),
    more_tools: &[
        "Skill", "SlashCommand", "TodoWrite", "TodoRead", "TaskCreate", "TaskUpdate", "TaskList",
        "TaskGet", "TaskOutput", "TaskStop", "BashOutput", "KillShell", "KillBash", "EnterPlanMode",
        "EnterWorktree", "ExitWorktree", "NotebookRead", "LSP", "Monitor", "ToolSearch", "Workflow",
        "SendMessage", "TeamCreate", "TeamDelete", "CronCreate", "CronDelete", "CronList",
        "ScheduleWakeup", "RemoteTrigger", "PushNotification", "ListMcpResourcesTool",
        "ReadMcpResourceTool",
    ],
    has_exact_matchers: true,
    managed_hooks_only: Some("allowManagedHooksOnly"),
    ..Configuration::of(&SYSTEM_FOLDER, PLACES)
};

fn settings(file: &Value) -> Vec<Found> {
    let mut items = found::settings(file, SETTINGS);
    items.extend(found::servers(&file["mcpServers"]));
    items.extend(found::hooks(Layout::GROUPED, file));
    items.extend(found::enabled_plugins(&file["enabledPlugins"]));
    items.extend(found::permissions(&file["permissions"]));
    items
}

/// The rest of this file is an account and a history.
fn state(file: &Value) -> Vec<Found> {
    let mut items = Vec::from_iter(found::servers(&file["mcpServers"]));
    for (folder, project) in entries(&file["projects"]) {
        let own = found::servers(&project["mcpServers"])
            .chain(found::rules("allow", &project["allowedTools"]));
        items.extend(own.map(|item| item.in_project(folder)));
    }
    items
}

fn plugin(file: &Value) -> Vec<Found> {
    found::servers(&file["mcpServers"]).chain(found::hooks(Layout::GROUPED, file)).collect()
}

/// A plugin has a list of installs, or just one in the first version of the file.
fn installed_plugins(file: &Value) -> Vec<Found> {
    let mut items = Vec::new();
    for (name, installs) in entries(&file["plugins"]) {
        for install in elements(installs).chain([installs]).filter(|install| install.is_object()) {
            items.push(Found {
                project: install["projectPath"].as_str().map(str::to_owned),
                ..found::installed_plugin(name, install)
            });
        }
    }
    items
}
