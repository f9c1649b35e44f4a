//! What configures Codex.

use serde_json::Value;

use super::install::SYSTEM_FOLDER;
use super::obstacles;
use crate::dialects::Base::{ConfigFolder, Home, Plugin, Project, System};
use crate::dialects::Contents::{Json, Skills, Text, Toml};
use crate::dialects::found::{self, Setting, elements, strings};
use crate::dialects::handlers::Layout;
use crate::dialects::{Configuration, Found, Place, commands, parse_settings};
use crate::wire::Trait::{AllowsAll, Bypass, HooksOff, SandboxOff};

const PLACES: &[Place] = &[
    Place::new(ConfigFolder, "config.toml", Toml(config)),
    Place::new(ConfigFolder, "*.config.toml", Toml(config)),
    Place::new(ConfigFolder, "hooks.json", Json(hooks)),
    Place::new(ConfigFolder, "rules/*.rules", Text(rules)),
    Place::new(ConfigFolder, "skills", Skills),
    Place::new(Home, ".agents/skills", Skills),
    Place::new(Plugin, ".codex-plugin/plugin.json", Json(found::manifest)),
    Place::new(Plugin, ".mcp.json", Json(found::server_file)),
    Place::new(Plugin, "hooks/hooks.json", Json(hooks)),
    Place::new(Plugin, "skills", Skills),
    Place::new(Project, ".codex/config.toml", Toml(config)),
    Place::new(Project, ".codex/hooks.json", Json(hooks)),
    Place::new(Project, ".codex/rules/*.rules", Text(rules)),
    Place::new(Project, ".codex/skills", Skills),
    Place::new(Project, ".agents/skills", Skills),
    Place::new(System, "config.toml", Toml(config)),
    Place::new(System, "managed_config.toml", Toml(config)),
    Place::new(System, "requirements.toml", Toml(config)),
    Place::new(System, "hooks.json", Json(hooks)),
    Place::new(System, "rules/*.rules", Text(rules)),
    Place::new(System, "skills", Skills),
];

const SETTINGS: &[Setting] = &[
    ("approval_policy", &[("never", Bypass)]),
    ("approvals_reviewer", &[]),
    ("sandbox_mode", &[("danger-full-access", SandboxOff)]),
    ("sandbox_workspace_write.network_access", &[]),
    ("sandbox_workspace_write.writable_roots", &[]),
    ("web_search", &[]),
    ("features.hooks", &[("false", HooksOff)]),
    ("features.codex_hooks", &[("false", HooksOff)]),
    ("profile", &[]),
    ("profiles.*.approval_policy", &[("never", Bypass)]),
    ("profiles.*.sandbox_mode", &[("danger-full-access", SandboxOff)]),
    ("projects.*.trust_level", &[]),
    ("allowed_approval_policies", &[]),
    ("allowed_sandbox_modes", &[]),
    ("allow_managed_hooks_only", &[]),
];

#[rustfmt::skip]
pub static CONFIGURATION: Configuration = Configuration {
    project_lists: &["config.toml"],
    plugin_folders: &["plugins/cache/*/*/*"],
    more_tools: &[
        "Edit", "Write", "Agent", "update_plan", "view_image", "send_input", "wait_agent",
        "close_agent", "resume_agent", "request_permissions", "list_mcp_resources",
        "read_mcp_resource",
    ],
    has_exact_matchers: true,
    managed_hooks_only: Some("allow_managed_hooks_only"),
    skips: obstacles::skips,
    ..Configuration::of(&SYSTEM_FOLDER, PLACES)
};

fn config(file: &Value) -> Vec<Found> {
    let mut items = found::settings(file, SETTINGS);
    items.extend(found::servers(&file["mcp_servers"]));
    items.extend(hooks(file));
    items.extend(found::enabled_plugins(&file["plugins"]));

    for rule in elements(&file["rules"]["prefix_rules"]) {
        let steps = elements(&rule["pattern"]);
        let steps = steps.map(|step| step.get("token").or(step.get("any_of")).unwrap_or(step));
        items.push(prefix_rule(rule["decision"].as_str().unwrap_or("prompt"), steps));
    }
    items
}

fn hooks(file: &Value) -> Vec<Found> {
    found::hooks(Layout::GROUPED, file).collect()
}

/// A step is a word, or a list of words of which any will do.
fn prefix_rule<'a>(decision: &str, steps: impl Iterator<Item = &'a Value>) -> Found {
    let words = Vec::from_iter(steps.map(|step| Vec::from_iter(strings(step)).join("|")));
    let is_shell = |word: &String| matches!(word.as_str(), "bash" | "sh" | "zsh" | "-c" | "-lc");
    let is_open = decision == "allow" && !words.is_empty() && words.iter().all(is_shell);

    Found {
        traits: Vec::from_iter(is_open.then_some(AllowsAll)),
        tool: Some("Bash".to_owned()),
        ..Found::rule(decision, &format!("prefix({})", commands::join(&words)))
    }
}

/// The file is Starlark. A rule whose pattern it works out is listed without one.
fn rules(text: &str) -> Option<Vec<Found>> {
    let tokens = tokens(text)?;
    let calls = tokens.split(|token| token == "prefix_rule").skip(1);

    let read = |call: &[String]| {
        let decision = argument(call, "decision").or(Some("allow".into()))?;
        let pattern = argument(call, "pattern").unwrap_or_else(|| ["…"].into());
        call.contains(&")".to_owned())
            .then(|| prefix_rule(decision.as_str().unwrap_or("allow"), elements(&pattern)))
    };
    calls.map(read).collect()
}

/// The value after `name =`, if it is a string or a list of them.
fn argument(call: &[String], name: &str) -> Option<Value> {
    let start = call.windows(2).position(|pair| pair[0] == name && pair[1] == "=")? + 2;

    let mut depth = 0;
    let length = call[start..].iter().position(|token| {
        depth += i32::from(token == "[") - i32::from(token == "]");
        depth == 0
    })?;
    let json = format!(r#"{{"value": {}}}"#, call[start..=start + length].concat());
    Some(parse_settings(&json)?["value"].take())
}

/// Words, signs, and strings as JSON spells them. `None` if a string has no end.
fn tokens(text: &str) -> Option<Vec<String>> {
    let mut tokens = Vec::new();
    let mut rest = crate::text::strip_bom(text).trim_start();
    while let Some(first) = rest.chars().next() {
        let in_word = |character: char| character.is_alphanumeric() || character == '_';
        let length = match first {
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '"' | '\'' => {
                let (string, length) = string_at(rest, first)?;
                tokens.push(Value::from(string).to_string());
                length
            }
            _ => {
                let word = rest.find(|character| !in_word(character)).unwrap_or(rest.len());
                let length = word.max(first.len_utf8());
                tokens.push(rest[..length].to_owned());
                length
            }
        };
        rest = rest[length..].trim_start();
    }
    Some(tokens)
}

fn string_at(text: &str, quote: char) -> Option<(String, usize)> {
    let (mut string, mut characters) = (String::new(), text.char_indices().skip(1));
    loop {
        match characters.next()? {
            (at, character) if character == quote => return Some((string, at + 1)),
            (_, '\\') => string.push(match characters.next()?.1 {
                'n' | 't' => ' ',
                escaped => escaped,
            }),
            (_, character) => string.push(character),
        }
    }
}
