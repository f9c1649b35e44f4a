//! Which files configure an agent, and how each is read for the inventory.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::handlers::{Handler, without_comments};
use super::install::SystemFolder;
use super::{Found, Machine};
use crate::text::strip_bom;
use crate::wire::{Flaw, ItemScope};

/// What a place's pattern starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    ConfigFolder,
    Home,
    Project,
    System,
    /// The folder of each installed plugin.
    Plugin,
}

#[derive(Clone, Copy)]
pub enum Contents {
    Json(fn(&Value) -> Vec<Found>),
    Toml(fn(&Value) -> Vec<Found>),
    /// `None` if the text cannot be parsed.
    Text(fn(&str) -> Option<Vec<Found>>),
    /// A folder, with a folder for each skill.
    Skills,
}

pub struct Place {
    pub base: Base,
    /// A step may start with `*`.
    pub pattern: &'static str,
    pub contents: Contents,
    pub scope: ItemScope,
    /// Another agent reads it too, so it counts only where this one has a config folder.
    pub is_shared: bool,
}

impl Place {
    pub(super) const fn new(base: Base, pattern: &'static str, contents: Contents) -> Self {
        let scope = match base {
            Base::ConfigFolder | Base::Home | Base::Plugin => ItemScope::User,
            Base::Project => ItemScope::Project,
            Base::System => ItemScope::Managed,
        };
        Self { base, pattern, contents, scope, is_shared: false }
    }

    pub(super) const fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }

    pub(super) const fn managed(self) -> Self {
        Self { scope: ItemScope::Managed, ..self }
    }
}

pub struct Configuration {
    pub places: &'static [Place],
    /// Files, from the config folder, with a key under `projects` for each folder that the agent has
    /// worked in. A project that switches hooks off would be seen in no other way.
    pub project_lists: &'static [&'static str],
    /// Patterns, from the config folder.
    pub plugin_folders: &'static [&'static str],
    /// A file that marks a plugin's folder as left over from an earlier version.
    pub leftover_mark: Option<&'static str>,
    /// The variables by which a hook's command names its project, and its plugin's folder.
    pub project_variables: &'static [&'static str],
    pub plugin_variables: &'static [&'static str],
    /// What a matcher can match, beside the dialect's own tools and those of MCP servers.
    pub more_tools: &'static [&'static str],
    /// A matcher of plain words is a list of whole names, and no regular expression.
    pub has_exact_matchers: bool,
    /// The setting by which an administrator lets only managed hooks run.
    pub managed_hooks_only: Option<&'static str>,
    pub skips: SkipsHook,
    pub(super) system_folder: &'static SystemFolder,
}

/// Why the agent passes over a hook of the user's or of a project, if it does.
pub type SkipsHook = fn(&dyn Machine, config_folder: &Path, file: &Path, &Handler) -> Option<Flaw>;

impl Configuration {
    pub(super) const fn of(system_folder: &'static SystemFolder, places: &'static [Place]) -> Self {
        Self {
            places,
            project_lists: &[],
            plugin_folders: &[],
            leftover_mark: None,
            project_variables: &["CLAUDE_PROJECT_DIR"],
            plugin_variables: &["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT"],
            more_tools: &[],
            has_exact_matchers: false,
            managed_hooks_only: None,
            skips: |_, _, _, _| None,
            system_folder,
        }
    }

    pub fn system_folder(&self) -> PathBuf {
        self.system_folder.join("")
    }
}

/// Settings as people save them: with a byte-order mark, comments or a comma too many.
pub fn parse_settings(text: &str) -> Option<Value> {
    let text = strip_bom(text);
    if text.trim().is_empty() {
        return Some(Value::Object(Default::default()));
    }

    let lenient = || serde_json::from_str(&without_last_commas(&without_comments(text))).ok();
    serde_json::from_str(text).ok().or_else(lenient).filter(Value::is_object)
}

fn without_last_commas(json: &str) -> String {
    let (mut is_in_string, mut is_escaped) = (false, false);
    let is_kept = |&(at, character): &(usize, char)| {
        is_in_string ^= character == '"' && !is_escaped;
        is_escaped = is_in_string && character == '\\' && !is_escaped;
        is_in_string || character != ',' || !json[at + 1..].trim_start().starts_with([']', '}'])
    };
    json.char_indices().filter(is_kept).map(|(_, character)| character).collect()
}
