//! Where Codex's hooks are registered, and in what form.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Codex, obstacles};
use crate::dialects::handlers::Handler;
use crate::dialects::install::SystemFolder;
use crate::dialects::replay::Replay;
use crate::dialects::{
    Configuration, Installable, Machine, Obstacle, Profile, Registration, Version,
};

pub const SYSTEM_FOLDER: SystemFolder = SystemFolder {
    linux: "/etc/codex",
    macos: "/etc/codex",
    windows: r"C:\ProgramData\OpenAI\Codex",
};

impl Installable for Codex {
    fn profile(&self) -> &'static Profile {
        &Profile {
            program: "codex",
            config_folder: ".codex",
            config_variable: Some("CODEX_HOME"),
            toml_file: Some("config.toml"),
            // Codex ignores an event that it does not know, so guessing high does no harm.
            assumed_version: Version(0, 150, 0),
            after_change: Some(
                "Codex skips new and changed hooks, your own wrapped ones too, until you trust \
                 them: start Codex and review them in /hooks.",
            ),
            transcripts_folder: "sessions",
            transcripts_depth: 4,
            when_silent: "restart Codex, and see what /hooks and its warnings say",
            ..Profile::USUAL
        }
    }

    fn configuration(&self) -> &'static Configuration {
        &super::inventory::CONFIGURATION
    }

    /// Codex trusts a handler by its hash, so any change here costs every user another review.
    fn handler(
        &self,
        machine: &dyn Machine,
        event: &str,
        words: &[String],
        _version: Option<Version>,
    ) -> Value {
        // On these two, Codex warns of anything longer.
        let timeout = if matches!(event, "SessionEnd" | "Interrupt") { 3 } else { 10 };
        let line = machine.line_for_own_shell(words);
        json!({"type": "command", "command": line, "timeout": timeout})
    }

    fn managed_hooks_file(&self) -> PathBuf {
        SYSTEM_FOLDER.join("hooks.json")
    }

    fn obstacles(&self, registration: &Registration) -> Vec<Obstacle> {
        obstacles::find(registration)
    }

    fn is_reviewed(&self, machine: &dyn Machine, file: &Path, handler: &Handler) -> bool {
        obstacles::is_reviewed(machine, file, handler)
    }

    fn fails_closed(&self, handler: &Handler) -> bool {
        handler.fields["onFailure"] == "block"
    }

    /// The end of a turn is written after its Stop hooks, so the answer before it is taken.
    fn last_answer<'a>(&self, first_row: &Value, rows: &'a [Value]) -> Option<&'a Value> {
        // The source of a subagent or of Codex's own work is an object, and they have no Stop.
        first_row["payload"]["source"].as_str()?;

        let end = rows.iter().rposition(|row| row["payload"]["type"] == "task_complete")?;
        rows[end]["payload"]["last_agent_message"].as_str()?;
        rows[..end].iter().rfind(|row| row["payload"]["role"] == "assistant")
    }

    fn other_transcript_folders(&self) -> &'static [&'static str] {
        &["archived_sessions"]
    }

    fn replay(&self, _machine: &dyn Machine, path: &Path) -> Option<Box<dyn Replay>> {
        (path.extension()? != "json").then(|| Box::<super::replay::Transcript>::default() as _)
    }
}
