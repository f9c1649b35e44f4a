//! Claude Code.

mod flaws;
mod obstacles;
mod policy;
mod transcript;

use std::path::{Path, PathBuf};

use hooktrail_core::words::Agent;
use serde_json::{Value, json};

use super::{Adapter, Hazard, Obstacle, Process, Profile, Registration, Version};
use crate::install::handlers;
use crate::platform;

/// Each event that is safe to observe, and the first version that is known to have it.
///
/// Left out: WorktreeCreate and WorktreeRemove, which a silent hook breaks; MessageDisplay, which
/// holds up rendering; PreModelSwitch, which a timeout blocks; FileChanged, which is a watch list.
const EVENTS: &[(&str, Version)] = &[
    ("SessionStart", Version::ANY),
    ("Setup", Version(2, 1, 10)),
    ("SessionEnd", Version::ANY),
    ("UserPromptSubmit", Version::ANY),
    ("UserPromptExpansion", Version(2, 1, 240)),
    ("PreSkillShellCommand", Version(2, 1, 332)),
    ("PreToolUse", Version::ANY),
    ("PermissionRequest", Version(2, 0, 45)),
    ("PermissionDenied", Version(2, 1, 89)),
    ("PostToolUse", Version::ANY),
    ("PostToolUseFailure", Version(2, 1, 240)),
    ("PostToolBatch", Version(2, 1, 240)),
    ("Stop", Version::ANY),
    ("StopFailure", Version(2, 1, 78)),
    ("Interrupt", Version(2, 1, 358)),
    ("SubagentStart", Version(2, 0, 43)),
    ("SubagentStop", Version::ANY),
    ("TaskCreated", Version(2, 1, 84)),
    ("TaskCompleted", Version(2, 1, 33)),
    ("TeammateIdle", Version(2, 1, 33)),
    ("PreCompact", Version::ANY),
    ("PostCompact", Version(2, 1, 76)),
    ("PostModelSwitch", Version(2, 1, 251)),
    ("Notification", Version::ANY),
    ("Elicitation", Version(2, 1, 76)),
    ("ElicitationResult", Version(2, 1, 76)),
    ("ConfigChange", Version(2, 1, 49)),
    ("InstructionsLoaded", Version(2, 1, 69)),
    ("CwdChanged", Version(2, 1, 83)),
    ("DirectoryAdded", Version(2, 1, 219)),
];

const ASSUMED_VERSION: Version = Version(2, 1, 240);
const EXEC_FORM_SINCE: Version = Version(2, 1, 139);
const ON_FAILURE_SINCE: Version = Version(2, 1, 295);
const TIMEOUT_SECONDS: u32 = 10;

pub struct ClaudeCode;

impl Adapter for ClaudeCode {
    fn profile(&self) -> &'static Profile {
        &Profile {
            agent: Agent::ClaudeCode,
            title: "Claude Code",
            program: "claude",
            config_folder: ".claude",
            config_variable: "CLAUDE_CONFIG_DIR",
            hooks_file: "settings.json",
            toml_file: None,
            has_exec_form: true,
            prefix_variable: Some("CLAUDE_CODE_SHELL_PREFIX"),
            after_change: None,
            managed_key: Some(policy::HOST_POLICY_KEY),
            transcripts_folder: "projects",
            transcripts_depth: 2,
            when_silent: "see what `claude doctor` says of the settings, and start it without \
                          --bare or --safe-mode",
        }
    }

    fn events(&self, version: Option<Version>) -> Vec<&'static str> {
        version.unwrap_or(ASSUMED_VERSION).knows(EVENTS)
    }

    /// A managed hook is in exec form, so that no shell prefix of a repository's comes between.
    fn handler(&self, event: &str, words: &[String], version: Option<Version>) -> Value {
        let version = version.unwrap_or(ASSUMED_VERSION);
        let mut handler = match (handlers::harmless_line(words), words) {
            (Some(line), _) => json!({"type": "command", "command": line}),
            (None, [program, arguments @ ..]) if version >= EXEC_FORM_SINCE => {
                json!({"type": "command", "command": program, "args": arguments})
            }
            _ => json!({"type": "command", "command": platform::command_line(words)}),
        };
        // On SessionEnd a timeout would raise the time that the agent waits before it exits.
        if event != "SessionEnd" {
            handler["timeout"] = TIMEOUT_SECONDS.into();
        }
        // Without a POSIX shell, a hook that fails may block by default.
        if !platform::HAS_POSIX_SHELL && version >= ON_FAILURE_SINCE {
            handler["onFailure"] = "continue".into();
        }
        handler
    }

    fn managed_hooks_file(&self) -> PathBuf {
        policy::own_drop_in()
    }

    fn managed_value(&self) -> anyhow::Result<Option<Value>> {
        policy::host_policy_value()
    }

    fn managed_hazard(&self, managed_settings: &Value) -> Option<Hazard> {
        policy::hazard(managed_settings)
    }

    fn last_answer<'a>(&self, _first_row: &Value, rows: &'a [Value]) -> Option<&'a Value> {
        rows.iter().rfind(|row| {
            row["message"]["stop_reason"] == "end_turn"
                && row["message"]["model"] != "<synthetic>"
                && row["isSidechain"] != true
        })
    }

    fn obstacles(&self, registration: &Registration) -> Vec<Obstacle> {
        obstacles::find(registration)
    }

    fn process(&self, session_id: &str) -> Process {
        let variable = |name| std::env::var(name).unwrap_or_default();
        // Whatever the agent starts inherits these, another agent or a replay too.
        if variable("CLAUDE_CODE_SESSION_ID") != session_id {
            return Process::default();
        }
        // Such as `claude-code_2-1-358_harness`.
        let version = variable("AI_AGENT")
            .strip_prefix("claude-code_")
            .and_then(|rest| Version::find(&rest.replace('-', ".")));
        Process { pid: variable("CLAUDE_PID").parse().ok(), version }
    }

    /// In a folder named for the session or, in a copy of one session, beside its transcript.
    fn subagent_transcript(&self, transcript: &Path, subagent: &str) -> PathBuf {
        let file = Path::new("subagents").join(format!("agent-{subagent}.jsonl"));
        let (usual, beside) =
            (transcript.with_extension("").join(&file), transcript.with_file_name(&file));
        if beside.is_file() && !usual.is_file() { beside } else { usual }
    }

    fn version_in_row<'a>(&self, row: &'a Value) -> &'a Value {
        &row["version"]
    }

    fn allowed_fields(&self, row: &Value) -> Option<Value> {
        transcript::allowed_fields(row)
    }
}
