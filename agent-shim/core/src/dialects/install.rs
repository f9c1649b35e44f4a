//! What a dialect says of the files that configure its agent. The shim does the reading and writing.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::handlers::{Handler, Layout};
use super::{Configuration, Dialect, Replay, Version};

/// The machine that the shim runs on, as a dialect may look at it. What cannot be read is missing.
pub trait Machine {
    fn text(&self, path: &Path) -> Option<String>;

    /// Null if the text is not TOML.
    fn parse_toml(&self, text: &str) -> Value;

    /// Sorted, without hidden files.
    fn names_in(&self, folder: &Path) -> Vec<String>;

    /// Of a regular file.
    fn modified_us(&self, path: &Path) -> Option<i64>;

    /// The path with every link resolved.
    fn resolve(&self, path: &Path) -> Option<PathBuf>;

    fn variable(&self, name: &str) -> Option<String>;

    /// The settings in a macOS profile or under HKLM, and where they are.
    fn device_policy(&self, domain: &str, registry_key: &str) -> Option<(PathBuf, Value)>;

    /// The same under HKCU.
    fn user_policy(&self, registry_key: &str) -> Option<(PathBuf, Value)>;

    /// Whether agents are known to run a hook's command line in a POSIX shell.
    fn has_posix_shell(&self) -> bool;

    fn command_line(&self, words: &[String]) -> String;

    /// The command line of a user's own passive hook, which nobody notices where the shim is gone.
    /// A managed hook has none: a shell would stand between it and the agent, whose home it must
    /// find.
    fn harmless_line(&self, words: &[String]) -> Option<String> {
        let is_managed = words.last().is_some_and(|word| word == "--managed");
        let is_possible = self.has_posix_shell() && !is_managed;
        is_possible.then(|| self.command_line(words) + super::handlers::OR_NOTHING)
    }

    /// For an agent that on Windows gives the line to PowerShell, where a first word in quotes is
    /// only a string. The `&` is left out where it can be, since cmd does not take it.
    fn line_for_own_shell(&self, words: &[String]) -> String {
        let line = self.harmless_line(words).unwrap_or_else(|| self.command_line(words));
        let is_string = !self.has_posix_shell() && line.starts_with(['"', '\'']);
        if is_string { format!("& {line}") } else { line }
    }

    /// For an agent that refuses a call when a hook fails, so that even a managed hook must not.
    fn infallible_line(&self, words: &[String]) -> String {
        match self.has_posix_shell() {
            true => self.command_line(words) + super::handlers::OR_NOTHING,
            false => format!("& {} ; exit 0", self.command_line(words)),
        }
    }

    /// Null if the file cannot be read.
    fn json_with_comments(&self, path: &Path) -> Value {
        let text = super::handlers::without_comments(&self.text(path).unwrap_or_default());
        serde_json::from_str(crate::text::strip_bom(&text)).unwrap_or_default()
    }

    fn json(&self, path: &Path) -> Option<Value> {
        serde_json::from_str(crate::text::strip_bom(&self.text(path)?)).ok()
    }

    fn toml(&self, path: &Path) -> Value {
        self.parse_toml(&self.text(path).unwrap_or_default())
    }
}

/// Where an administrator's settings live. No variable moves these, since a repository could set it.
pub(super) struct SystemFolder {
    pub linux: &'static str,
    pub macos: &'static str,
    pub windows: &'static str,
}

impl SystemFolder {
    pub fn join(&self, name: &str) -> PathBuf {
        let folder = match std::env::consts::OS {
            "macos" => self.macos,
            "windows" => self.windows,
            _ => self.linux,
        };
        Path::new(folder).join(name)
    }
}

/// An agent's way to run every command line through a program of the user's.
pub struct ShellPrefix {
    /// Names that program, in the `env` of the settings.
    pub variable: &'static str,
    /// A shell command that succeeds if the line is a hook's.
    pub is_hook: &'static str,
    /// Shell code that lets the hook in `$1` take the agent for its parent.
    pub keep_parent: &'static str,
    /// Bash code for Linux that sets `hooktrail_prefix` to the prefix that a managed one hides.
    pub find_hidden: &'static str,
    /// Whether an administrator has set another prefix.
    pub is_managed_elsewhere: fn(&dyn Machine) -> bool,
    /// `peek` gives the start of the command's input, and may wait for it.
    pub purpose: fn(&dyn Machine, line: &str, peek: &dyn Fn() -> Vec<u8>) -> Purpose,
}

/// What a command line that reaches the shell prefix is for.
#[derive(PartialEq)]
pub enum Purpose {
    ShellTool,
    McpServer,
    Hook,
    /// A status line, a hook in the background, or anything that cannot be told.
    Other,
}

pub struct Profile {
    pub program: &'static str,
    /// Its config folder under the home, and the variable that moves it.
    pub config_folder: &'static str,
    pub config_variable: Option<&'static str>,
    /// That variable names a home, with the config folder in it.
    pub variable_names_home: bool,
    /// In the config folder.
    pub hooks_file: &'static str,
    pub layout: Layout,
    /// A TOML file beside it, where the user may have more hooks.
    pub toml_file: Option<&'static str>,
    /// Whether a handler may give `args` instead of a command line.
    pub has_exec_form: bool,
    /// The shell code in front of a wrapped command line.
    pub launcher: &'static str,
    pub shell_prefix: Option<ShellPrefix>,
    /// The version whose events are registered where the agent's own cannot be found.
    pub assumed_version: Version,
    /// What a user must still do once hooks are added or changed.
    pub after_change: Option<&'static str>,
    /// A setting that goes into the managed file beside the hooks: see [`Installable::managed_value`].
    pub managed_key: Option<&'static str>,
    /// Where the transcripts are in the config folder, and how many levels down.
    pub transcripts_folder: &'static str,
    pub transcripts_depth: usize,
    /// What to try when it runs no hook, and no cause is known.
    pub when_silent: &'static str,
}

impl Profile {
    /// What most agents have in common.
    pub(super) const USUAL: Self = Self {
        program: "",
        config_folder: "",
        config_variable: None,
        variable_names_home: false,
        hooks_file: "hooks.json",
        layout: Layout::GROUPED,
        toml_file: None,
        has_exec_form: false,
        launcher: crate::launcher::FOR_LINE,
        shell_prefix: None,
        assumed_version: Version::ANY,
        after_change: None,
        managed_key: None,
        transcripts_folder: "",
        transcripts_depth: 0,
        when_silent: "restart it",
    };

    pub fn config_folder_in(&self, machine: &dyn Machine, home: &Path) -> PathBuf {
        let moved = self.config_variable.and_then(|variable| machine.variable(variable));
        match moved.and_then(|path| std::path::absolute(path).ok()) {
            Some(home) if self.variable_names_home => home.join(self.config_folder),
            Some(folder) => folder,
            None => home.join(self.config_folder),
        }
    }

    pub fn config_folder_of<'a>(&self, hooks_file: &'a Path) -> &'a Path {
        let depth = Path::new(self.hooks_file).components().count();
        hooks_file.ancestors().nth(depth).unwrap_or(hooks_file)
    }
}

/// Why one of the user's hooks is not wrapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objection {
    /// Something would change that its user may accept, by asking for `--wrap`.
    UnlessAsked,
    /// It would no longer do what it does.
    Always,
}

#[derive(Default)]
pub struct Process {
    /// For events that do not name it.
    pub transcript: Option<PathBuf>,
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
    pub machine: &'a dyn Machine,
    pub config_folder: &'a Path,
    /// The user's hooks file.
    pub settings: &'a Value,
    pub managed: bool,
    /// A repository whose own settings count too.
    pub project: Option<&'a Path>,
    /// When one of the shim's own hooks last ran, or 0.
    pub last_hook_us: i64,
}

pub trait Installable: Dialect {
    fn profile(&self) -> &'static Profile;

    /// What the inventory reads.
    fn configuration(&self) -> &'static Configuration;

    /// The events that this version knows.
    fn events_of(&self, version: Option<Version>) -> Vec<&'static str> {
        let version = version.unwrap_or(self.profile().assumed_version);
        let known = self.events().iter().filter(|event| event.since <= version);
        known.map(|event| event.name).collect()
    }

    /// The entry of a hooks file that runs `words` on `event`.
    fn handler(
        &self,
        machine: &dyn Machine,
        event: &str,
        words: &[String],
        version: Option<Version>,
    ) -> Value;

    /// The hooks file that only an administrator can change.
    fn managed_hooks_file(&self) -> PathBuf;

    /// The value of the profile's `managed_key` under which the managed file lifts no policy.
    /// Fails, with the reason, if there is none.
    fn managed_value(&self, _machine: &dyn Machine) -> Result<Option<Value>, String> {
        Ok(None)
    }

    /// How the managed file, as it is, lifts a policy.
    fn managed_hazard(&self, _machine: &dyn Machine, _managed_settings: &Value) -> Option<Hazard> {
        None
    }

    fn obstacles(&self, registration: &Registration) -> Vec<Obstacle>;

    /// Whether the user has approved this hook of `file`, and any change would undo that.
    fn is_reviewed(&self, _machine: &dyn Machine, _file: &Path, _handler: &Handler) -> bool {
        false
    }

    /// The files beside the shim's own `hooks_file` in which others have their hooks.
    fn other_hooks_files(&self, _machine: &dyn Machine, _hooks_file: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    fn objection_to_wrapping(
        &self,
        machine: &dyn Machine,
        file: &Path,
        handler: &Handler,
    ) -> Option<Objection> {
        self.is_reviewed(machine, file, handler).then_some(Objection::UnlessAsked)
    }

    /// Whether the settings make this hook block when it fails, which its input does not say.
    fn fails_closed(&self, _handler: &Handler) -> bool {
        false
    }

    /// Gives a hook's input the names of its event and its tool, as the rest of Hooktrail knows
    /// them. It comes before capture, so that the policy's rules for those names apply.
    fn complete_event(&self, _machine: &dyn Machine, _event: &mut Value) {}

    /// The subagents that a row of a transcript tells of, where no event does.
    fn subagents_in_row<'a>(&self, _row: &'a Value) -> Vec<&'a str> {
        Vec::new()
    }

    /// Among the last `rows` of a transcript, the latest answer that a hook must have followed.
    fn last_answer<'a>(&self, first_row: &Value, rows: &'a [Value]) -> Option<&'a Value>;

    /// What the agent tells this session's hooks of itself.
    fn process(&self, _machine: &dyn Machine, _session_id: &str) -> Process {
        Process::default()
    }

    /// Since when the process that writes this transcript has had no question open, if it tells.
    fn free_since_us(&self, _machine: &dyn Machine, _transcript: &Path, _pid: u32) -> Option<i64> {
        None
    }

    /// The id of the call that started the subagent whose transcript this is, where no row has it.
    fn delegating_call(&self, _machine: &dyn Machine, _transcript: &Path) -> Option<String> {
        None
    }

    /// Where it keeps transcripts beside the profile's folder for them, from its config folder.
    fn other_transcript_folders(&self) -> &'static [&'static str] {
        &[]
    }

    /// What reads this file for `import`, if it is one of its transcripts.
    fn replay(&self, _machine: &dyn Machine, _path: &Path) -> Option<Box<dyn Replay>> {
        None
    }

    /// Where a subagent writes, given the transcript that one of its events names.
    fn subagent_transcript(&self, _machine: &dyn Machine, transcript: &Path, _id: &str) -> PathBuf {
        transcript.to_owned()
    }

    /// What a hook's timeout says for one second.
    fn timeout_of_a_second(&self) -> f64 {
        1.0
    }
}
