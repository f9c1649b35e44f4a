//! What configures Cursor, from its documents.

use serde_json::Value;

use super::Cursor;
use super::install::SYSTEM_FOLDER;
use crate::dialects::Base::{ConfigFolder, Plugin, Project, System};
use crate::dialects::Contents::{Json, Skills};
use crate::dialects::found::{self, Setting, strings};
use crate::dialects::{Configuration, Found, Installable, Place};
use crate::wire::Trait::{Bypass, SandboxOff};

const PLACES: &[Place] = &[
    Place::new(ConfigFolder, "mcp.json", Json(found::server_file)),
    Place::new(ConfigFolder, "hooks.json", Json(settings)),
    Place::new(ConfigFolder, "cli-config.json", Json(settings)),
    Place::new(ConfigFolder, "permissions.json", Json(settings)),
    Place::new(ConfigFolder, "skills", Skills),
    Place::new(Plugin, ".cursor-plugin/plugin.json", Json(found::manifest)),
    Place::new(Plugin, "mcp.json", Json(found::server_file)),
    Place::new(Plugin, "hooks/hooks.json", Json(settings)),
    Place::new(Plugin, "skills", Skills),
    Place::new(Project, ".cursor/mcp.json", Json(found::server_file)),
    Place::new(Project, ".cursor/hooks.json", Json(settings)),
    Place::new(Project, ".cursor/cli.json", Json(settings)),
    Place::new(Project, ".cursor/skills", Skills),
    Place::new(System, "hooks.json", Json(settings)),
];

const SETTINGS: &[Setting] = &[
    ("approvalMode", &[("unrestricted", Bypass)]),
    ("sandbox.mode", &[("disabled", SandboxOff)]),
    ("sandbox.networkAccess", &[]),
];

pub static CONFIGURATION: Configuration = Configuration {
    plugin_folders: &["plugins/local/*", "plugins/cache/*/*/*"],
    project_variables: &["CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"],
    plugin_variables: &["CURSOR_PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT"],
    more_tools: &["Delete"],
    ..Configuration::of(&SYSTEM_FOLDER, PLACES)
};

fn settings(file: &Value) -> Vec<Found> {
    let mut items = found::settings(file, SETTINGS);
    items.extend(found::hooks(Cursor.profile().layout, file));
    items.extend(found::permissions(&file["permissions"]));

    for (tool, key) in [("Shell", "terminalAllowlist"), ("Mcp", "mcpAllowlist")] {
        let rule = |pattern| Found::rule("allow", &format!("{tool}({pattern})"));
        items.extend(strings(&file[key]).map(rule));
    }
    items
}
