//! Where Cursor's hooks are registered, and in what form.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Cursor, EVENTS};
use crate::dialects::handlers::{Handler, Layout};
use crate::dialects::install::SystemFolder;
use crate::dialects::{
    Configuration, Installable, Machine, Objection, Obstacle, Phase, Profile, Registration, Version,
};

pub const SYSTEM_FOLDER: SystemFolder = SystemFolder {
    linux: "/etc/cursor",
    macos: "/Library/Application Support/Cursor",
    windows: r"C:\ProgramData\Cursor",
};

const TIMEOUT_SECONDS: u32 = 10;

impl Installable for Cursor {
    fn profile(&self) -> &'static Profile {
        &Profile {
            program: "cursor-agent",
            config_folder: ".cursor",
            layout: Layout {
                has_groups: false,
                has_comments: true,
                file_version: Some(1),
                ..Layout::GROUPED
            },
            ..Profile::USUAL
        }
    }

    fn configuration(&self) -> &'static Configuration {
        &super::inventory::CONFIGURATION
    }

    /// Without those that ask for a permission, where a silent hook may count as an answer.
    fn events_of(&self, _version: Option<Version>) -> Vec<&'static str> {
        let asks = |phase| matches!(phase, Phase::BeforeTool | Phase::SubagentStart);
        EVENTS.iter().filter(|event| !asks(event.phase)).map(|event| event.name).collect()
    }

    fn handler(
        &self,
        machine: &dyn Machine,
        _event: &str,
        words: &[String],
        _version: Option<Version>,
    ) -> Value {
        let line = machine.line_for_own_shell(words);
        json!({"command": line, "timeout": TIMEOUT_SECONDS})
    }

    fn managed_hooks_file(&self) -> PathBuf {
        SYSTEM_FOLDER.join("hooks.json")
    }

    /// Its documents name no setting that turns hooks off.
    fn obstacles(&self, _registration: &Registration) -> Vec<Obstacle> {
        Vec::new()
    }

    /// No run of Cursor has shown that wrapping changes nothing.
    fn objection_to_wrapping(
        &self,
        _machine: &dyn Machine,
        _file: &Path,
        _handler: &Handler,
    ) -> Option<Objection> {
        Some(Objection::UnlessAsked)
    }

    fn fails_closed(&self, handler: &Handler) -> bool {
        handler.fields["failClosed"] == true
    }

    /// The format of its transcripts is not documented.
    fn last_answer<'a>(&self, _first_row: &Value, _rows: &'a [Value]) -> Option<&'a Value> {
        None
    }
}
