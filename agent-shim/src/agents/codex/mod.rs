//! OpenAI Codex.

mod obstacles;
mod transcript;

use std::path::{Path, PathBuf};

use hooktrail_core::words::Agent;
use serde_json::{Value, json};

use super::{Adapter, Obstacle, Profile, Registration, Version};
use crate::install::handlers::{self, Handler};
use crate::platform;

/// Each event, and the first version that is known to have it. The two events of each request to
/// the model are left out: they would start two more processes and show no decision.
const EVENTS: &[(&str, Version)] = &[
    ("SessionStart", Version::ANY),
    ("SessionEnd", Version::ANY),
    ("UserPromptSubmit", Version::ANY),
    ("PreToolUse", Version::ANY),
    ("PermissionRequest", Version::ANY),
    ("PostToolUse", Version::ANY),
    ("PreCompact", Version::ANY),
    ("PostCompact", Version::ANY),
    ("SubagentStart", Version::ANY),
    ("SubagentStop", Version::ANY),
    ("Stop", Version::ANY),
    ("Interrupt", Version(0, 150, 0)),
];

/// Codex ignores an event that it does not know, so guessing high does no harm.
const ASSUMED_VERSION: Version = Version(0, 150, 0);

pub struct Codex;

impl Adapter for Codex {
    fn profile(&self) -> &'static Profile {
        &Profile {
            agent: Agent::Codex,
            title: "Codex",
            program: "codex",
            config_folder: ".codex",
            config_variable: "CODEX_HOME",
            hooks_file: "hooks.json",
            toml_file: Some("config.toml"),
            has_exec_form: false,
            prefix_variable: None,
            after_change: Some(
                "Codex skips new and changed hooks, your own wrapped ones too, until you trust \
                 them: start Codex and review them in /hooks.",
            ),
            managed_key: None,
            transcripts_folder: "sessions",
            transcripts_depth: 4,
            when_silent: "restart Codex, and see what /hooks and its warnings say",
        }
    }

    fn events(&self, version: Option<Version>) -> Vec<&'static str> {
        version.unwrap_or(ASSUMED_VERSION).knows(EVENTS)
    }

    /// Codex trusts a handler by its hash, so any change here costs every user another review.
    fn handler(&self, event: &str, words: &[String], _version: Option<Version>) -> Value {
        // On these two, Codex warns of anything longer.
        let timeout = if matches!(event, "SessionEnd" | "Interrupt") { 3 } else { 10 };
        let line = handlers::harmless_line(words).unwrap_or_else(|| platform::command_line(words));
        json!({"type": "command", "command": line, "timeout": timeout})
    }

    fn managed_hooks_file(&self) -> PathBuf {
        Path::new(platform::SYSTEM_FOLDERS.codex).join("hooks.json")
    }

    fn obstacles(&self, registration: &Registration) -> Vec<Obstacle> {
        obstacles::find(registration)
    }

    fn is_reviewed(&self, file: &Path, handler: &Handler) -> bool {
        obstacles::is_reviewed(file, handler)
    }

    /// The end of a turn is written after its Stop hooks, so the answer before it is taken.
    fn last_answer<'a>(&self, first_row: &Value, rows: &'a [Value]) -> Option<&'a Value> {
        // The source of a subagent or of Codex's own work is an object, and they have no Stop.
        first_row["payload"]["source"].as_str()?;

        let end = rows.iter().rposition(|row| row["payload"]["type"] == "task_complete")?;
        rows[end]["payload"]["last_agent_message"].as_str()?;
        rows[..end].iter().rfind(|row| row["payload"]["role"] == "assistant")
    }

    fn version_in_row<'a>(&self, row: &'a Value) -> &'a Value {
        &row["payload"]["cli_version"]
    }

    fn allowed_fields(&self, row: &Value) -> Option<Value> {
        transcript::allowed_fields(row)
    }
}
