//! Where Gemini CLI's hooks are registered, and in what form.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Gemini, transcript};
use crate::dialects::handlers::{Handler, Layout};
use crate::dialects::install::SystemFolder;
use crate::dialects::replay::Replay;
use crate::dialects::tools::{mcp_name, rename};
use crate::dialects::{
    Configuration, Installable, Machine, Objection, Obstacle, Profile, Registration, Version,
};
use crate::hook_name::OWN_HOOK;
use crate::launcher;

pub const SYSTEM_FOLDER: SystemFolder = SystemFolder {
    linux: "/etc/gemini-cli",
    macos: "/Library/Application Support/GeminiCli",
    windows: r"C:\ProgramData\gemini-cli",
};

const LAYOUT: Layout = Layout { has_comments: true, ..Layout::GROUPED };
const TIMEOUT_MS: u32 = 10_000;
const MAX_PROJECTS_READ: usize = 500;

impl Installable for Gemini {
    fn profile(&self) -> &'static Profile {
        &Profile {
            program: "gemini",
            config_folder: ".gemini",
            config_variable: Some("GEMINI_CLI_HOME"),
            variable_names_home: true,
            hooks_file: "settings.json",
            layout: LAYOUT,
            launcher: launcher::FOR_LINE_WITHOUT_BRACES,
            transcripts_folder: "tmp",
            transcripts_depth: 3,
            when_silent: "trust the folder, since it runs no hook in one that is not trusted",
            ..Profile::USUAL
        }
    }

    fn configuration(&self) -> &'static Configuration {
        &super::inventory::CONFIGURATION
    }

    /// Without a name, it would show the whole command line while the hook runs.
    fn handler(
        &self,
        machine: &dyn Machine,
        _event: &str,
        words: &[String],
        _version: Option<Version>,
    ) -> Value {
        let line = machine.infallible_line(words);
        json!({"type": "command", "name": OWN_HOOK, "command": line, "timeout": TIMEOUT_MS})
    }

    fn managed_hooks_file(&self) -> PathBuf {
        SYSTEM_FOLDER.join("settings.json")
    }

    fn obstacles(&self, registration: &Registration) -> Vec<Obstacle> {
        let sources =
            sources(registration.machine, registration.config_folder, registration.project);
        let disabled = |path: &Path, what: &str| Obstacle {
            state: "disabled",
            cause: format!("{} {what}", path.display()),
            remedy: "remove that from hooksConfig there".to_owned(),
        };

        let switch = sources.iter().rfind(|(_, config)| config["enabled"].is_boolean());
        let all_off = switch.filter(|(_, config)| config["enabled"] == false);
        let own_off = sources.iter().find(|(_, config)| disables(config, OWN_HOOK));

        let all_off = all_off.map(|(path, _)| disabled(path, "turns hooks off"));
        let own_off = own_off.map(|(path, _)| disabled(path, "disables Hooktrail's hooks"));
        all_off.into_iter().chain(own_off).collect()
    }

    /// It knows a hook with no name by its command line, both to disable it and to run it only once.
    fn objection_to_wrapping(
        &self,
        machine: &dyn Machine,
        file: &Path,
        handler: &Handler,
    ) -> Option<Objection> {
        let folder = file.parent()?;
        let home = machine.variable("HOME").unwrap_or_default();
        let spellings = [handler.command().to_owned(), handler.command().replace("$HOME", &home)];
        let is_disabled = sources(machine, folder, None)
            .iter()
            .any(|(_, config)| spellings.iter().any(|command| disables(config, command)));
        if is_disabled || home.contains('\'') || has_other_variable(handler.command()) {
            return Some(Objection::Always);
        }

        let known = machine.json_with_comments(&folder.join("projects.json"));
        let projects = known["projects"].as_object().into_iter().flatten().take(MAX_PROJECTS_READ);
        let files = projects.map(|(project, _)| Path::new(project).join(".gemini/settings.json"));
        let mut others = files.filter(|other| machine.resolve(other) != machine.resolve(file));
        let has_twin =
            others.any(|other| handler.has_twin_in(LAYOUT, &machine.json_with_comments(&other)));
        has_twin.then_some(Objection::UnlessAsked)
    }

    fn complete_event(&self, _machine: &dyn Machine, event: &mut Value) {
        let part = |key: &str| event["mcp_context"][key].as_str();
        if let Some((server, tool)) = part("server_name").zip(part("tool_name")) {
            let name = mcp_name(server, tool);
            rename(event, &name);
        }
    }

    fn subagents_in_row<'a>(&self, row: &'a Value) -> Vec<&'a str> {
        transcript::calls(row).filter_map(|call| call["agentId"].as_str()).collect()
    }

    /// An answer that turns out to have calls is written again with them.
    fn last_answer<'a>(&self, first_row: &Value, rows: &'a [Value]) -> Option<&'a Value> {
        let last = rows.iter().rfind(|row| row["type"] == "gemini")?;
        let has_text = last["content"].as_str().is_some_and(|text| !text.is_empty());
        (first_row["kind"] == "main" && has_text && last["toolCalls"].is_null()).then_some(last)
    }

    /// In a folder named for the session, whose own file has only the start of that name.
    fn subagent_transcript(&self, machine: &dyn Machine, transcript: &Path, id: &str) -> PathBuf {
        let stem = transcript.file_stem().unwrap_or_default().to_string_lossy();
        let start = stem.rsplit('-').next().unwrap_or_default();
        let beside = machine.names_in(transcript.parent().unwrap_or(transcript));
        let folder = beside.iter().find(|name| name.starts_with(start));
        transcript.with_file_name(folder.map_or(start, String::as_str)).join(format!("{id}.jsonl"))
    }

    fn replay(&self, machine: &dyn Machine, path: &Path) -> Option<Box<dyn Replay>> {
        Some(Box::new(super::replay::Transcript::at(machine, path)?))
    }

    fn timeout_of_a_second(&self) -> f64 {
        1_000.0
    }
}

/// Each file's `hooksConfig`, the weakest first.
fn sources(machine: &dyn Machine, folder: &Path, project: Option<&Path>) -> Vec<(PathBuf, Value)> {
    let files = [
        Some(SYSTEM_FOLDER.join("system-defaults.json")),
        Some(folder.join("settings.json")),
        project.map(|project| project.join(".gemini/settings.json")),
        Some(Gemini.managed_hooks_file()),
    ];
    let read = |path: PathBuf| {
        let config = machine.json_with_comments(&path)["hooksConfig"].clone();
        (path, config)
    };
    files.into_iter().flatten().map(read).collect()
}

pub fn disables(config: &Value, name: &str) -> bool {
    config["disabled"].as_array().is_some_and(|names| names.contains(&name.into()))
}

/// It pastes the values of variables into a command line, where they could end the quotes that
/// wrapping adds.
fn has_other_variable(line: &str) -> bool {
    line.split('$').skip(1).any(|rest| {
        let in_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
        let name = rest.trim_start_matches('{').split(|character| !in_name(character)).next();
        name.is_some_and(|name| name != "HOME" && name.starts_with(char::is_uppercase))
    })
}
