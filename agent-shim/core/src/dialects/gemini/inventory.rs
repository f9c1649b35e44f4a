//! What configures Gemini CLI.

use std::path::Path;

use serde_json::Value;

use super::install::{SYSTEM_FOLDER, disables};
use crate::dialects::Base::{ConfigFolder, Home, Plugin, Project, System};
use crate::dialects::Contents::{Json, Skills, Toml};
use crate::dialects::found::{self, Setting, elements, strings};
use crate::dialects::handlers::{Handler, Layout};
use crate::dialects::{Configuration, Found, Machine, Place};
use crate::wire::Flaw;
use crate::wire::Trait::{Bypass, HooksOff, SandboxOff};

/// A project's `policies/` has no effect.
const PLACES: &[Place] = &[
    Place::new(ConfigFolder, "settings.json", Json(settings)),
    Place::new(ConfigFolder, "policies/*.toml", Toml(policy)),
    Place::new(ConfigFolder, "skills", Skills),
    Place::new(Home, ".agents/skills", Skills).shared(),
    Place::new(Plugin, "gemini-extension.json", Json(found::manifest)),
    Place::new(Plugin, "hooks/hooks.json", Json(settings)),
    Place::new(Plugin, "policies/*.toml", Toml(policy)),
    Place::new(Plugin, "skills", Skills),
    Place::new(Project, ".gemini/settings.json", Json(settings)),
    Place::new(Project, ".gemini/skills", Skills),
    Place::new(Project, ".agents/skills", Skills).shared(),
    Place::new(System, "settings.json", Json(settings)),
    Place::new(System, "system-defaults.json", Json(settings)),
    Place::new(System, "policies/*.toml", Toml(policy)),
];

const SETTINGS: &[Setting] = &[
    ("general.defaultApprovalMode", &[("yolo", Bypass)]),
    ("security.disableYoloMode", &[]),
    ("security.folderTrust.enabled", &[]),
    ("tools.sandbox", &[("false", SandboxOff)]),
    ("tools.core", &[]),
    ("context.includeDirectories", &[]),
    ("hooksConfig.enabled", &[("false", HooksOff)]),
    ("hooksConfig.disabled", &[]),
    ("mcp.allowed", &[]),
    ("mcp.excluded", &[]),
];

#[rustfmt::skip]
pub static CONFIGURATION: Configuration = Configuration {
    project_lists: &["projects.json"],
    plugin_folders: &["extensions/*"],
    project_variables: &["GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR"],
    plugin_variables: &["extensionPath"],
    more_tools: &[
        "search_file_content", "save_memory", "write_todos", "activate_skill", "enter_plan_mode",
        "exit_plan_mode",
    ],
    skips,
    ..Configuration::of(&SYSTEM_FOLDER, PLACES)
};

fn settings(file: &Value) -> Vec<Found> {
    let mut items = found::settings(file, SETTINGS);
    items.extend(found::servers(&file["mcpServers"]));
    items.extend(found::hooks(Layout::GROUPED, file));
    items.extend(found::rules("allow", &file["tools"]["allowed"]));
    items.extend(found::rules("deny", &file["tools"]["exclude"]));
    items
}

fn policy(file: &Value) -> Vec<Found> {
    let read = |rule: &Value| {
        let named = |keys: &[&str]| {
            Vec::from_iter(keys.iter().flat_map(|key| strings(&rule[key]))).join("|")
        };
        let tool = Some(named(&["mcpName", "toolName"])).filter(|tool| !tool.is_empty());
        let tool = tool.unwrap_or_else(|| "*".to_owned());
        let text = match named(&["commandPrefix", "commandRegex", "argsPattern"]) {
            pattern if pattern.is_empty() => tool,
            pattern => format!("{tool}({pattern})"),
        };
        Found::rule(rule["decision"].as_str().unwrap_or("ask_user"), &text)
    };
    elements(&file["rule"]).map(read).collect()
}

/// It knows a hook by its name, or else by its command line.
fn skips(machine: &dyn Machine, folder: &Path, file: &Path, handler: &Handler) -> Option<Flaw> {
    let name = handler.fields["name"].as_str().unwrap_or(handler.command());
    let is_disabled =
        |path: &Path| disables(&machine.json_with_comments(path)["hooksConfig"], name);
    (is_disabled(file) || is_disabled(&folder.join("settings.json"))).then_some(Flaw::SwitchedOff)
}
