//! Where Copilot CLI's hooks are registered, and in what form. The shim's have a file of their own.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Copilot, names};
use crate::dialects::handlers::{Handler, Layout, OR_NOTHING};
use crate::dialects::install::SystemFolder;
use crate::dialects::replay::Replay;
use crate::dialects::tools::{mcp_name, rename};
use crate::dialects::{
    Configuration, Installable, Key, Machine, Objection, Obstacle, Process, Profile, Registration,
    Version, is_plain_name,
};

pub const SYSTEM_FOLDER: SystemFolder = SystemFolder {
    linux: "/etc/github-copilot",
    macos: "/etc/github-copilot",
    windows: r"C:\ProgramData\GitHub\Copilot",
};

const TIMEOUT_SECONDS: u32 = 30;

impl Installable for Copilot {
    fn profile(&self) -> &'static Profile {
        &Profile {
            program: "copilot",
            config_folder: ".copilot",
            config_variable: Some("COPILOT_HOME"),
            hooks_file: "hooks/hooktrail.json",
            layout: Layout {
                has_groups: false,
                command_keys: &["bash", "command"],
                has_comments: true,
                file_version: Some(1),
            },
            transcripts_folder: "session-state",
            transcripts_depth: 2,
            when_silent: "restart Copilot CLI, and see whether disabledHooks lists the shim's",
            ..Profile::USUAL
        }
    }

    fn configuration(&self) -> &'static Configuration {
        &super::inventory::CONFIGURATION
    }

    /// In a policy, a hook with only `command` fails, and that stops the whole session.
    fn handler(
        &self,
        machine: &dyn Machine,
        _event: &str,
        words: &[String],
        _version: Option<Version>,
    ) -> Value {
        let line = machine.command_line(words) + OR_NOTHING;
        let mut handler = json!({"type": "command", "bash": line, "timeoutSec": TIMEOUT_SECONDS});
        if !machine.has_posix_shell() {
            handler["powershell"] = machine.infallible_line(words).into();
        }
        handler
    }

    fn managed_hooks_file(&self) -> PathBuf {
        SYSTEM_FOLDER.join("policy.d").join("50-hooktrail.json")
    }

    /// No setting of a user's reaches the hooks of a policy.
    fn obstacles(&self, registration: &Registration) -> Vec<Obstacle> {
        let of_user = ["config.json", "settings.json", self.profile().hooks_file]
            .map(|name| registration.config_folder.join(name));
        let of_project = registration.project.into_iter().flat_map(|project| {
            let folder = project.join(".github/copilot");
            ["settings.json", "settings.local.json"].map(|name| folder.join(name))
        });

        let files = of_user.into_iter().chain(of_project).filter(|_| !registration.managed);
        let disables = |path: &PathBuf| {
            registration.machine.json_with_comments(path)["disableAllHooks"] == true
        };
        let obstacle = |path: PathBuf| Obstacle {
            state: "disabled",
            cause: format!("{} sets disableAllHooks", path.display()),
            remedy: "remove that setting".to_owned(),
        };
        files.filter(disables).map(obstacle).collect()
    }

    fn other_hooks_files(&self, machine: &dyn Machine, hooks_file: &Path) -> Vec<PathBuf> {
        let Some(folder) = hooks_file.parent() else { return Vec::new() };
        let names = machine.names_in(folder).into_iter().filter(|name| name.ends_with(".json"));
        let beside = names.map(|name| folder.join(name)).filter(|path| path != hooks_file);
        beside.chain([folder.with_file_name("settings.json")]).collect()
    }

    /// It lists a disabled hook by a key that wrapping might change, and so enable it.
    fn objection_to_wrapping(
        &self,
        machine: &dyn Machine,
        file: &Path,
        _handler: &Handler,
    ) -> Option<Objection> {
        let disables_any = |folder: &Path| {
            !machine.json_with_comments(&folder.join("settings.json"))["disabledHooks"][0].is_null()
        };
        let mut folders = file.ancestors().skip(1).take(2);
        folders.any(disables_any).then_some(Objection::UnlessAsked)
    }

    fn complete_event(&self, machine: &dyn Machine, event: &mut Value) {
        if let Some(name) = names::event(event).filter(|_| Key::EventName.of(event).is_null()) {
            event["hook_event_name"] = name.into();
        }

        let Some(tool) = Key::ToolName.of(event).as_str() else { return };
        let name = match names::mcp_tool(tool, || mcp_servers(machine, event)) {
            Some((server, tool)) => mcp_name(server, tool),
            None => names::tool(tool, Key::Input.of(event)).to_owned(),
        };
        rename(event, &name);
    }

    fn last_answer<'a>(&self, _first_row: &Value, rows: &'a [Value]) -> Option<&'a Value> {
        rows.iter().rfind(|row| {
            row["type"] == "assistant.message"
                && row["data"]["toolRequests"][0].is_null()
                && row["agentId"].is_null()
        })
    }

    /// Its events name the transcript only once a turn has ended.
    fn process(&self, machine: &dyn Machine, session_id: &str) -> Process {
        let folder = config_folder(machine).filter(|_| is_plain_name(session_id));
        let in_folder = Path::new("session-state").join(session_id).join("events.jsonl");
        let version = machine.variable("COPILOT_CLI_BINARY_VERSION").unwrap_or_default();

        Process {
            transcript: folder.map(|folder| folder.join(in_folder)),
            version: Version::find(&version),
            pid: None,
        }
    }

    fn replay(&self, _machine: &dyn Machine, path: &Path) -> Option<Box<dyn Replay>> {
        // Older versions keep each session in a file of its own name, and in no folder.
        let is_transcript = path.ends_with("events.jsonl")
            || (path.parent()?.ends_with("session-state") && path.extension()? == "jsonl");
        is_transcript.then(|| Box::new(super::replay::Transcript) as _)
    }
}

fn config_folder(machine: &dyn Machine) -> Option<PathBuf> {
    let home = machine.variable("HOME").or_else(|| machine.variable("USERPROFILE"))?;
    Some(Copilot.profile().config_folder_in(machine, home.as_ref()))
}

fn mcp_servers(machine: &dyn Machine, event: &Value) -> Vec<String> {
    let of_user = config_folder(machine).map(|folder| folder.join("mcp-config.json"));
    let of_project = event["cwd"].as_str().map(|cwd| Path::new(cwd).join(".mcp.json"));
    let names = |path: PathBuf| {
        let config = machine.json_with_comments(&path);
        Some(Vec::from_iter(config["mcpServers"].as_object()?.keys().cloned()))
    };
    of_user.into_iter().chain(of_project).filter_map(names).flatten().collect()
}
