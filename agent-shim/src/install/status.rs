//! Whether each agent will really run the shim's hooks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hooktrail_core::dialects::handlers::Handler;
use hooktrail_core::dialects::{
    self, Hazard, Installable, Key, Machine, Obstacle, Phase, Registration, Version,
};
use hooktrail_core::wire::AgentStatus;
use serde_json::Value;

use super::json_text::JsonText;
use super::receipt::Receipt;
use super::unrecorded::{self, UnrecordedTurn};
use super::{detect, shell_prefix, silence, wrapping};
use crate::files;
use crate::machine::ThisMachine;
use crate::state::State;

pub struct Inspection {
    pub dialect: &'static dyn Installable,
    pub hooks_file: PathBuf,
    /// An install has registered hooks there.
    pub expected: bool,
    pub version: Option<String>,
    pub settings: anyhow::Result<Value>,
    /// The user's other files with hooks in them.
    other_settings: Vec<Value>,
    pub managed_settings: Value,
    pub times_all_hooks: bool,
    pub obstacles: Vec<Obstacle>,
    state_folder: PathBuf,
}

/// What a check-in says of the agents.
pub struct Report {
    pub agents: Vec<AgentStatus>,
    pub uninstalled: bool,
    pub unrecorded: Option<UnrecordedTurn>,
}

/// Hooks are neither missing from an agent that this machine does not have, nor untrusted by it.
pub fn report(state: &State, enrolled_us: i64) -> Report {
    let receipt = Receipt::of_user(state).unwrap_or_default();
    let status_of = |agent: &Inspection| {
        let mut status = agent.status();
        let was_removed = receipt.uninstalled.contains(&status.agent) && status.hooks == "missing";
        if was_removed && receipt.files.is_empty() {
            status.hooks = AgentStatus::UNINSTALLED.to_owned();
            return Some(status);
        }
        if status.hooks == "untrusted" && !agent.is_in_use() {
            status.hooks = AgentStatus::ABSENT.to_owned();
        }
        (agent.expected || agent.is_managed() || agent.is_in_use()).then_some(status)
    };

    let inspections = inspect(state, None);
    Report {
        agents: inspections.iter().filter_map(status_of).collect(),
        uninstalled: receipt.all_uninstalled && !inspections.iter().any(Inspection::is_managed),
        unrecorded: unrecorded::latest(state, &inspections, enrolled_us),
    }
}

/// Those that an install has put hooks in, whatever variable named them then.
pub fn config_folders(state: &State, dialect: &dyn Installable) -> Vec<PathBuf> {
    let receipt = Receipt::of_user(state).unwrap_or_default();
    let touched = receipt.files.iter().filter(|(_, touched)| touched.agent == dialect.name());
    touched.map(|(path, _)| dialect.profile().config_folder_of(path).to_owned()).collect()
}

/// One for each file that an install has touched, and for each other agent's usual file.
pub fn inspect(state: &State, project: Option<&Path>) -> Vec<Inspection> {
    let receipt = Receipt::of_user(state).unwrap_or_default();
    let mut inspections = Vec::new();
    for dialect in dialects::all_installable() {
        let layout = dialect.profile().layout;
        let touched = receipt.files.iter().filter(|(_, touched)| touched.agent == dialect.name());
        let mut places: Vec<_> =
            touched.map(|(path, touched)| (path.clone(), Some(touched))).collect();
        if places.is_empty() {
            let profile = dialect.profile();
            places.push((state.home().join(profile.config_folder).join(profile.hooks_file), None));
        }
        for (hooks_file, touched) in places {
            let settings = read_settings(dialect, &hooks_file);
            let managed_settings =
                read_settings(dialect, &dialect.managed_hooks_file()).unwrap_or_default();
            let config_folder = dialect.profile().config_folder_of(&hooks_file);
            let toml_file = dialect.profile().toml_file.map(|name| hooks_file.with_file_name(name));
            let registration = Registration {
                machine: &ThisMachine,
                config_folder,
                settings: settings.as_ref().unwrap_or(&Value::Null),
                managed: layout.has_own_hooks(&managed_settings),
                project,
                last_hook_us: silence::last_hook_us(state, dialect),
            };

            let mut obstacles = dialect.obstacles(&registration);
            if obstacles.is_empty()
                && (registration.managed || layout.has_own_hooks(registration.settings))
            {
                // No setting of the user's can mend managed hooks.
                let files = match registration.managed {
                    true => vec![dialect.managed_hooks_file()],
                    false => toml_file.iter().chain([&hooks_file]).cloned().collect(),
                };
                obstacles.extend(silence::find(state, dialect, config_folder, &files));
            }

            let (expected, version) =
                (touched.is_some(), touched.and_then(|it| it.version.clone()));
            let others = dialect.other_hooks_files(&ThisMachine, &hooks_file).into_iter();
            let others = others.map(|path| ThisMachine.json_with_comments(&path));
            inspections.push(Inspection {
                other_settings: others
                    .chain(toml_file.map(|path| ThisMachine.toml(&path)))
                    .collect(),
                times_all_hooks: touched.is_some_and(|touched| touched.times_all_hooks)
                    || shell_prefix::script_in(dialect, &managed_settings).is_some(),
                dialect,
                hooks_file,
                expected,
                version,
                settings,
                managed_settings,
                obstacles,
                state_folder: state.folder().to_owned(),
            });
        }
    }
    inspections
}

pub fn read_settings(dialect: &dyn Installable, path: &Path) -> anyhow::Result<Value> {
    let text = files::read_text(path)?.unwrap_or_default();
    Ok(JsonText::parse(&text, dialect.profile().layout.has_comments)?.value())
}

/// Whether a hook that `install` wrote in the agent's own files reports this event, which then need
/// not be recorded from the files that it borrows.
pub fn has_own_hook(state: &State, dialect: &dyn Installable, event: &Value) -> bool {
    let phase = Phase::of(Key::EventName.of(event).as_str().unwrap_or_default());
    let reports = |handler: Handler| {
        handler.is_own() && handler.is_installed() && Phase::of(handler.event) == phase
    };

    [detect::hooks_file(dialect, state.home()), dialect.managed_hooks_file()].iter().any(|path| {
        dialect.profile().layout.handlers(&ThisMachine.json_with_comments(path)).any(reports)
    })
}

impl Inspection {
    pub fn handlers<'a>(&self, settings: &'a Value) -> impl Iterator<Item = Handler<'a>> + use<'a> {
        self.dialect.profile().layout.handlers(settings)
    }

    /// In all of the user's files.
    fn users_handlers(&self) -> impl Iterator<Item = Handler<'_>> {
        self.settings.iter().chain(&self.other_settings).flat_map(|file| self.handlers(file))
    }

    /// The version on `PATH`, which may know more events than the one that was installed for.
    pub fn present_version(&self) -> Option<Version> {
        let depends_on_it = self.dialect.events().iter().any(|event| event.since > Version::ANY);
        depends_on_it.then(|| detect::version(self.dialect)).flatten()
    }

    fn is_managed(&self) -> bool {
        self.dialect.profile().layout.has_own_hooks(&self.managed_settings)
    }

    pub fn is_in_use(&self) -> bool {
        detect::is_in_use(self.dialect, &self.hooks_file)
    }

    /// Why hooks that the agent does run would record nothing here.
    pub fn dead_end(&self) -> Option<String> {
        let shims = self.users_handlers().chain(self.handlers(&self.managed_settings));
        let shims: Vec<_> = shims.filter(Handler::is_installed).collect();
        if shims.iter().any(|handler| self.is_lost_on_powershell(handler)) {
            return Some(
                "the hooks start with a path in quotes, which PowerShell does not run".into(),
            );
        }

        let invocations: BTreeSet<_> = shims.iter().map(Handler::invocation).collect();
        invocations.iter().find_map(|words| match &words[..] {
            [program, ..] if !Path::new(program).is_file() => {
                Some(format!("the hooks run {program}, which is gone"))
            }
            [program, ..] if !detect::shim_runs(program.as_ref()) => {
                Some(format!("the hooks run {program}, which does not start"))
            }
            [.., flag, folder]
                if flag == "--state"
                    && Path::new(folder) != self.state_folder
                    && !files::is_same_place(folder.as_ref(), &self.state_folder) =>
            {
                Some(format!("the hooks record in {folder}, which is not this user's state"))
            }
            _ => None,
        })
    }

    /// Whether a line starts with quotes, where the one that `install` would write does not.
    fn is_lost_on_powershell(&self, handler: &Handler) -> bool {
        let is_quoted = |fields: &Value| {
            fields["command"].as_str().is_some_and(|line| line.starts_with(['"', '\'']))
        };
        let written =
            || self.dialect.handler(&ThisMachine, handler.event, &handler.invocation(), None);

        !ThisMachine.has_posix_shell()
            && is_quoted(handler.fields)
            && written()["args"].is_null()
            && !is_quoted(&written())
    }

    /// The ways in which observing could change what the agent does.
    pub fn hazards(&self) -> Vec<Hazard> {
        let settings = self.settings.as_ref().unwrap_or(&Value::Null);
        let mut hazards =
            Vec::from_iter(self.dialect.managed_hazard(&ThisMachine, &self.managed_settings));

        let hooks = self.users_handlers();
        let wrapped = hooks.filter(|handler| handler.is_wrapped() && handler.is_installed());
        if let count @ 1.. = wrapped.filter(|handler| !handler.has_launcher()).count() {
            let next = self.dialect.profile().after_change.unwrap_or_default();
            hazards.push(Hazard {
                cause: format!("{count} wrapped hook(s) would not run without the shim"),
                remedy: format!("run `hooktrail-shim install --repair`. {next}")
                    .trim_end()
                    .to_owned(),
            });
        }

        let scripts = [settings, &self.managed_settings]
            .map(|file| shell_prefix::script_in(self.dialect, file));
        for script in scripts.iter().flatten().filter(|script| !Path::new(script).is_file()) {
            hazards.push(Hazard {
                cause: format!("every hook and command goes through {script}, which is gone"),
                remedy: "run the same `hooktrail-shim install` again, or `uninstall`".to_owned(),
            });
        }
        hazards
    }

    pub fn status(&self) -> AgentStatus {
        let settings = self.settings.as_ref().unwrap_or(&Value::Null);
        let managed = self.is_managed();
        let has_own = self.dialect.profile().layout.has_own_hooks(settings);
        let hooks = match self.obstacles.first() {
            _ if !(managed || has_own) || self.dead_end().is_some() => "missing",
            Some(obstacle) => obstacle.state,
            None if managed => "managed",
            None => "installed",
        };
        let users: Vec<Handler> = self
            .users_handlers()
            .filter(|handler| !handler.is_own() && !handler.runs_in_background())
            .collect();
        let timed = |handler: &&Handler| {
            let has_prefix = self.times_all_hooks && handler.fields["args"].is_null();
            (handler.is_wrapped() || has_prefix) && !wrapping::looks_at_parent(handler)
        };
        AgentStatus {
            agent: self.dialect.name().to_owned(),
            version: self.version.clone(),
            hooks: hooks.to_owned(),
            user_hooks: users.len() as u32,
            wrapped_hooks: users.iter().filter(timed).count() as u32,
        }
    }
}
