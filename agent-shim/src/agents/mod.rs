//! What is particular to each agent. Supporting another is one more [`Adapter`].

mod claude_code;
mod codex;
mod fields;
mod sender;
mod shapes;
mod version;

use std::path::{Path, PathBuf};

use hooktrail_core::words::Agent;
use serde_json::Value;

use crate::install::handlers::Handler;

pub use sender::{
    IDENTIFYING_FIELDS, UNKNOWN, cwd, identifier, is_plain_name, label, session_id,
    version_in_event,
};
pub use version::Version;

pub const ALL: [&dyn Adapter; 2] = [&claude_code::ClaudeCode, &codex::Codex];

pub fn named(name: &str) -> Option<&'static dyn Adapter> {
    ALL.into_iter().find(|adapter| adapter.name().eq_ignore_ascii_case(name))
}

/// Names that an agent goes by.
pub struct Profile {
    pub agent: Agent,
    pub title: &'static str,
    pub program: &'static str,
    /// Its config folder under the home, and the variable that moves it.
    pub config_folder: &'static str,
    pub config_variable: &'static str,
    /// In the config folder.
    pub hooks_file: &'static str,
    /// A TOML file beside it, where the user may have more hooks.
    pub toml_file: Option<&'static str>,
    /// Whether a handler may give `args` instead of a command line.
    pub has_exec_form: bool,
    /// Names a program through which the agent runs every command line.
    pub prefix_variable: Option<&'static str>,
    /// What a user must still do once hooks are added or changed.
    pub after_change: Option<&'static str>,
    /// A setting that goes into the managed file beside the hooks: see [`Adapter::managed_value`].
    pub managed_key: Option<&'static str>,
    /// Where the transcripts are in the config folder, and how many levels down.
    pub transcripts_folder: &'static str,
    pub transcripts_depth: usize,
    /// What to try when it runs no hook, and no cause is known.
    pub when_silent: &'static str,
}

#[derive(Default)]
pub struct Process {
    pub pid: Option<u32>,
    pub version: Option<Version>,
}

/// Why hooks that are registered would not run.
pub struct Obstacle {
    /// `disabled` or `untrusted`, as a check-in says it.
    pub state: &'static str,
    pub cause: String,
    pub remedy: String,
}

/// A way in which the shim's being there could change what the agent does.
pub struct Hazard {
    pub cause: String,
    pub remedy: String,
}

/// Where the shim's hooks are registered.
pub struct Registration<'a> {
    pub config_folder: &'a Path,
    /// The user's hooks file.
    pub settings: &'a Value,
    pub managed: bool,
    /// A repository whose own settings count too.
    pub project: Option<&'a Path>,
    /// When one of the shim's own hooks last ran, or 0.
    pub last_hook_us: i64,
}

pub trait Adapter {
    fn profile(&self) -> &'static Profile;

    fn name(&self) -> &'static str {
        self.profile().agent.as_str()
    }

    /// The events that are safe to observe and that this version knows.
    fn events(&self, version: Option<Version>) -> Vec<&'static str>;

    /// The entry of a hooks file that runs `words` on `event`.
    fn handler(&self, event: &str, words: &[String], version: Option<Version>) -> Value;

    /// The hooks file that only an administrator can change.
    fn managed_hooks_file(&self) -> PathBuf;

    /// The value of the profile's `managed_key` under which the managed file lifts no policy.
    /// Fails if there is none.
    fn managed_value(&self) -> anyhow::Result<Option<Value>> {
        Ok(None)
    }

    /// How the managed file, as it is, lifts a policy.
    fn managed_hazard(&self, _managed_settings: &Value) -> Option<Hazard> {
        None
    }

    fn obstacles(&self, registration: &Registration) -> Vec<Obstacle>;

    /// Whether the user has approved this hook of `file`, and any change would undo that.
    fn is_reviewed(&self, _file: &Path, _handler: &Handler) -> bool {
        false
    }

    /// Among the last `rows` of a transcript, the latest answer that a Stop hook must have followed.
    fn last_answer<'a>(&self, first_row: &Value, rows: &'a [Value]) -> Option<&'a Value>;

    /// What the agent tells this session's hooks of itself.
    fn process(&self, _session_id: &str) -> Process {
        Process::default()
    }

    /// Where a subagent writes, given the `transcript_path` of one of its events.
    fn subagent_transcript(&self, transcript: &Path, _subagent: &str) -> PathBuf {
        transcript.to_owned()
    }

    fn version_in_row<'a>(&self, row: &'a Value) -> &'a Value;

    /// What may be sent of a transcript's row, in the row's own shape. `None` for most rows.
    fn allowed_fields(&self, row: &Value) -> Option<Value>;
}
