//! Where Claude Code's hooks are registered, and in what form.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{ClaudeCode, obstacles, policy, prefix, waking};
use crate::dialects::handlers::{Handler, Layout};
use crate::dialects::replay::Replay;
use crate::dialects::values::name;
use crate::dialects::{
    Configuration, Hazard, Installable, Machine, Objection, Obstacle, Process, Profile,
    Registration, Version,
};

const ASSUMED_VERSION: Version = Version(2, 1, 240);
const EXEC_FORM_SINCE: Version = Version(2, 1, 139);
const ON_FAILURE_SINCE: Version = Version(2, 1, 295);
const TIMEOUT_SECONDS: u32 = 10;
const MAX_FOLDERS_SEARCHED: usize = 1_000;
const MAX_PROJECTS_READ: usize = 500;

impl Installable for ClaudeCode {
    fn profile(&self) -> &'static Profile {
        &Profile {
            program: "claude",
            config_folder: ".claude",
            config_variable: Some("CLAUDE_CONFIG_DIR"),
            hooks_file: "settings.json",
            has_exec_form: true,
            shell_prefix: Some(prefix::SHELL_PREFIX),
            assumed_version: ASSUMED_VERSION,
            managed_key: Some(policy::HOST_POLICY_KEY),
            transcripts_folder: "projects",
            transcripts_depth: 2,
            when_silent: "see what `claude doctor` says of the settings, and start it without \
                          --bare or --safe-mode",
            ..Profile::USUAL
        }
    }

    fn configuration(&self) -> &'static Configuration {
        &super::inventory::CONFIGURATION
    }

    /// A managed hook is in exec form, so that no shell prefix of a repository's comes between.
    fn handler(
        &self,
        machine: &dyn Machine,
        event: &str,
        words: &[String],
        version: Option<Version>,
    ) -> Value {
        let version = version.unwrap_or(ASSUMED_VERSION);
        let mut handler = match (machine.harmless_line(words), words) {
            (Some(line), _) => json!({"type": "command", "command": line}),
            (None, [program, arguments @ ..]) if version >= EXEC_FORM_SINCE => {
                json!({"type": "command", "command": program, "args": arguments})
            }
            _ => json!({"type": "command", "command": machine.command_line(words)}),
        };
        // On SessionEnd a timeout would raise the time that the agent waits before it exits.
        if event != "SessionEnd" {
            handler["timeout"] = TIMEOUT_SECONDS.into();
        }
        // Without a POSIX shell, a hook that fails may block by default.
        if !machine.has_posix_shell() && version >= ON_FAILURE_SINCE {
            handler["onFailure"] = "continue".into();
        }
        handler
    }

    fn managed_hooks_file(&self) -> PathBuf {
        policy::own_drop_in()
    }

    fn managed_value(&self, machine: &dyn Machine) -> Result<Option<Value>, String> {
        policy::host_policy_value(machine)
    }

    fn managed_hazard(&self, machine: &dyn Machine, managed_settings: &Value) -> Option<Hazard> {
        policy::hazard(machine, managed_settings)
    }

    /// It runs a hook once if other settings have the very same one. Wrapped, that would run twice.
    fn objection_to_wrapping(
        &self,
        machine: &dyn Machine,
        file: &Path,
        handler: &Handler,
    ) -> Option<Objection> {
        let folder = file.parent()?;
        let state = machine.json(&folder.join(".claude.json"));
        let state = state.or_else(|| machine.json(&folder.with_file_name(".claude.json")));
        let projects = state.iter().filter_map(|state| state["projects"].as_object()).flatten();
        let files = projects.take(MAX_PROJECTS_READ).flat_map(|(project, _)| {
            let folder = Path::new(project).join(".claude");
            ["settings.json", "settings.local.json"].map(|name| folder.join(name))
        });

        let others = files.filter(|other| machine.resolve(other) != machine.resolve(file));
        let managed = policy::managed_files(machine).into_iter().map(|source| source.settings);
        let mut settings = others.filter_map(|other| machine.json(&other)).chain(managed);
        let has_twin = settings.any(|settings| handler.has_twin_in(Layout::GROUPED, &settings));
        has_twin.then_some(Objection::UnlessAsked)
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

    fn process(&self, machine: &dyn Machine, session_id: &str) -> Process {
        let variable = |name| machine.variable(name).unwrap_or_default();
        // Whatever the agent starts inherits these, another agent or a replay too.
        if variable("CLAUDE_CODE_SESSION_ID") != session_id {
            return Process::default();
        }
        // Such as `claude-code_2-1-358_harness`.
        let version = variable("AI_AGENT")
            .strip_prefix("claude-code_")
            .and_then(|rest| Version::find(&rest.replace('-', ".")));
        Process { pid: variable("CLAUDE_PID").parse().ok(), version, transcript: None }
    }

    fn complete_event(&self, _machine: &dyn Machine, event: &mut Value) {
        waking::mark(event);
    }

    /// Each process keeps its status in a private file, which says `waiting` while it asks.
    fn free_since_us(&self, machine: &dyn Machine, transcript: &Path, pid: u32) -> Option<i64> {
        let config_folder = transcript.ancestors().nth(self.profile().transcripts_depth + 1)?;
        let state = machine.json(&config_folder.join("sessions").join(format!("{pid}.json")))?;

        let is_own = state["sessionId"].as_str()? == transcript.file_stem()?;
        let is_free = matches!(state["status"].as_str()?, "busy" | "idle" | "shell");
        state["statusUpdatedAt"].as_i64().filter(|_| is_own && is_free)?.checked_mul(1_000)
    }

    fn delegating_call(&self, machine: &dyn Machine, transcript: &Path) -> Option<String> {
        name(&machine.json(&transcript.with_extension("meta.json"))?["toolUseId"])
    }

    /// In a folder named for the session or, in a copy of one session, beside its transcript.
    fn subagent_transcript(&self, machine: &dyn Machine, transcript: &Path, id: &str) -> PathBuf {
        let name = format!("agent-{id}.jsonl");
        let usual = transcript.with_extension("").join("subagents");

        // The agents of a workflow are in folders below the usual one.
        let mut folders = vec![usual.clone(), transcript.with_file_name("subagents")];
        for searched in 0..MAX_FOLDERS_SEARCHED {
            let Some(folder) = folders.get(searched).cloned() else { break };
            if machine.modified_us(&folder.join(&name)).is_some() {
                return folder.join(name);
            }
            let inner =
                machine.names_in(&folder).into_iter().filter(|name| !name.contains(".json"));
            folders.extend(inner.map(|name| folder.join(name)));
        }
        usual.join(name)
    }

    fn other_transcript_folders(&self) -> &'static [&'static str] {
        &["../.config/claude/projects"]
    }

    fn replay(&self, _machine: &dyn Machine, path: &Path) -> Option<Box<dyn Replay>> {
        (path.extension()? == "jsonl").then(|| Box::<super::replay::Transcript>::default() as _)
    }
}
