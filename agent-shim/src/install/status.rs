//! Whether each agent will really run the shim's hooks.

use std::path::{Path, PathBuf};

use hooktrail_core::wire::AgentStatus;
use serde_json::Value;

use super::detect;
use super::handlers::{self, Handler};
use super::json_text::JsonText;
use super::receipt::Receipt;
use crate::agents::{self, Adapter, Obstacle, Registration};
use crate::files;
use crate::state::State;

pub struct Inspection {
    pub adapter: &'static dyn Adapter,
    pub hooks_file: PathBuf,
    /// An install has registered hooks there.
    pub expected: bool,
    pub version: Option<String>,
    pub settings: anyhow::Result<Value>,
    /// The hooks in the agent's TOML file.
    pub toml_settings: Value,
    pub managed_settings: Value,
    pub times_all_hooks: bool,
    pub obstacles: Vec<Obstacle>,
}

/// For a check-in. Hooks are not missing from an agent that this machine does not have.
pub fn statuses(state: &State) -> Vec<AgentStatus> {
    let matters =
        |it: &Inspection| it.expected || has_own_hooks(&it.managed_settings) || it.is_in_use();
    inspect(state, None).into_iter().filter(matters).map(|it| it.status()).collect()
}

/// One for each file that an install has touched, and for each other agent's usual file.
pub fn inspect(state: &State, project: Option<&Path>) -> Vec<Inspection> {
    let receipt = Receipt::of_user(state).unwrap_or_default();
    let mut inspections = Vec::new();
    for adapter in agents::ALL {
        let touched = receipt.files.iter().filter(|(_, touched)| touched.agent == adapter.name());
        let mut places: Vec<_> =
            touched.map(|(path, touched)| (path.clone(), Some(touched))).collect();
        if places.is_empty() {
            let profile = adapter.profile();
            places.push((state.home().join(profile.config_folder).join(profile.hooks_file), None));
        }
        for (hooks_file, touched) in places {
            let settings = read_settings(&hooks_file);
            let managed_settings = read_settings(&adapter.managed_hooks_file()).unwrap_or_default();
            let obstacles = adapter.obstacles(&Registration {
                config_folder: hooks_file.parent().unwrap_or(&hooks_file),
                settings: settings.as_ref().unwrap_or(&Value::Null),
                managed: has_own_hooks(&managed_settings),
                project,
            });
            let (expected, version) =
                (touched.is_some(), touched.and_then(|it| it.version.clone()));
            let toml_file = adapter.profile().toml_file.map(|name| hooks_file.with_file_name(name));
            inspections.push(Inspection {
                toml_settings: toml_file.map(|path| files::toml_or_null(&path)).unwrap_or_default(),
                times_all_hooks: touched.is_some_and(|touched| touched.times_all_hooks),
                adapter,
                hooks_file,
                expected,
                version,
                settings,
                managed_settings,
                obstacles,
            });
        }
    }
    inspections
}

pub fn read_settings(path: &Path) -> anyhow::Result<Value> {
    Ok(JsonText::parse(&files::read_text(path)?.unwrap_or_default())?.value())
}

pub fn has_own_hooks(settings: &Value) -> bool {
    handlers::all(settings).any(|handler| handler.is_own())
}

impl Inspection {
    pub fn is_in_use(&self) -> bool {
        detect::is_in_use(self.adapter, &self.hooks_file)
    }

    /// A copy of the shim that the hooks name, and that is no longer there.
    pub fn lost_program(&self) -> Option<String> {
        let shims = self.settings.iter().chain([&self.managed_settings]).flat_map(handlers::all);
        let mut programs = shims
            .filter(Handler::is_installed)
            .filter_map(|handler| handler.words().into_iter().next());
        programs.find(|program| !Path::new(program).is_file())
    }

    pub fn status(&self) -> AgentStatus {
        let settings = self.settings.as_ref().unwrap_or(&Value::Null);
        let managed = has_own_hooks(&self.managed_settings);
        let hooks = match self.obstacles.first() {
            _ if !(managed || has_own_hooks(settings)) || self.lost_program().is_some() => {
                "missing"
            }
            Some(obstacle) => obstacle.state,
            None if managed => "managed",
            None => "installed",
        };
        let users: Vec<Handler> = handlers::all(settings)
            .chain(handlers::all(&self.toml_settings))
            .filter(|handler| !handler.is_own() && !handler.runs_in_background())
            .collect();
        let timed = |handler: &&Handler| {
            handler.is_wrapped() || (self.times_all_hooks && handler.fields["args"].is_null())
        };
        AgentStatus {
            agent: self.adapter.name().to_owned(),
            version: self.version.clone(),
            hooks: hooks.to_owned(),
            user_hooks: users.len() as u32,
            wrapped_hooks: users.iter().filter(timed).count() as u32,
        }
    }
}
