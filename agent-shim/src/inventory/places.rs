//! The files and folders that a dialect's places come to on this machine.
//!
//! No variable is read, so the shipper, which has none, finds the same as `install` and `flush`.

use std::path::{Path, PathBuf};

use hooktrail_core::dialects::{self, Base, Contents, Installable, Machine};
use hooktrail_core::text;
use hooktrail_core::wire::ItemScope;
use serde::{Deserialize, Serialize};

use super::disk;
use crate::install;
use crate::machine::ThisMachine;
use crate::state::State;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub agent: String,
    pub path: PathBuf,
    /// The path as it is reported.
    pub label: String,
    pub scope: ItemScope,
    pub project: Option<PathBuf>,
}

impl Source {
    pub fn id(&self) -> String {
        let whole = format!("{} {}", self.agent, self.path.display());
        format!("{:016x}", text::digest(whole.as_bytes()))
    }
}

pub struct Location {
    pub source: Source,
    /// Missing for a folder that cannot be listed.
    pub contents: Option<Contents>,
    pub config_folder: PathBuf,
    pub plugin_folder: Option<PathBuf>,
}

/// There is always one.
fn config_folders(state: &State, dialect: &dyn Installable) -> Vec<PathBuf> {
    let usual = state.home().join(dialect.profile().config_folder);
    let mut folders = install::config_folders(state, dialect);
    folders.extend((!folders.contains(&usual)).then_some(usual));
    folders
}

/// The folders that the agents themselves remember having worked in.
pub fn known_projects(state: &State) -> Vec<PathBuf> {
    let mut projects = Vec::new();
    for dialect in dialects::all_installable() {
        for folder in config_folders(state, dialect) {
            for name in dialect.configuration().project_lists {
                let list = match name.ends_with(".toml") {
                    true => ThisMachine.toml(&folder.join(name)),
                    false => ThisMachine.json(&folder.join(name)).unwrap_or_default(),
                };
                let named = list["projects"].as_object().into_iter().flatten();
                projects.extend(named.map(|(project, _)| PathBuf::from(project)));
            }
        }
    }
    projects
}

pub fn of_agent(state: &State, dialect: &dyn Installable, projects: &[&PathBuf]) -> Vec<Location> {
    let config_folders = config_folders(state, dialect);
    let is_present = config_folders.iter().any(|folder| folder.is_dir());

    let configuration = dialect.configuration();
    let mut finder = Finder {
        dialect,
        home: state.home(),
        config_folder: &config_folders[0],
        is_present,
        found: Vec::new(),
    };
    finder.add(Base::System, &configuration.system_folder());
    finder.add(Base::Home, state.home());
    for folder in &config_folders {
        finder.config_folder = folder;
        finder.add(Base::ConfigFolder, folder);
        finder.add_plugins();
    }

    finder.config_folder = &config_folders[0];
    for project in projects {
        finder.add(Base::Project, project);
    }
    finder.found
}

struct Finder<'a> {
    dialect: &'a dyn Installable,
    home: &'a Path,
    config_folder: &'a Path,
    is_present: bool,
    found: Vec<Location>,
}

impl Finder<'_> {
    fn add(&mut self, base: Base, folder: &Path) {
        for place in self.dialect.configuration().places {
            if place.base != base || place.is_shared && !self.is_present {
                continue;
            }

            let matches = disk::find(folder, place.pattern);
            for path in matches.paths {
                self.push(base, folder, path, place.scope, Some(place.contents));
            }
            for path in matches.unreadable_folders {
                self.push(base, folder, path, place.scope, None);
            }
        }
    }

    fn add_plugins(&mut self) {
        let (configuration, config_folder) = (self.dialect.configuration(), self.config_folder);
        let is_leftover = |folder: &Path| {
            configuration.leftover_mark.is_some_and(|mark| folder.join(mark).exists())
        };

        for pattern in configuration.plugin_folders {
            let matches = disk::find(config_folder, pattern);
            for folder in matches.paths.iter().filter(|folder| !is_leftover(folder)) {
                self.add(Base::Plugin, folder);
            }
            for path in matches.unreadable_folders {
                self.push(Base::ConfigFolder, config_folder, path, ItemScope::User, None);
            }
        }
    }

    /// A session in the home has the user's own files for its project's, and they count once.
    fn push(
        &mut self,
        base: Base,
        folder: &Path,
        path: PathBuf,
        scope: ItemScope,
        contents: Option<Contents>,
    ) {
        if disk::is_absent(&path) || self.found.iter().any(|known| known.source.path == path) {
            return;
        }

        let project = (base == Base::Project).then(|| folder.to_owned());
        let label = match (path.strip_prefix(folder), path.strip_prefix(self.home)) {
            (Ok(inside), _) if project.is_some() => inside.to_owned(),
            (_, Ok(inside)) => Path::new("~").join(inside),
            _ => path.clone(),
        };
        let (agent, label) = (self.dialect.name().to_owned(), label.display().to_string());

        self.found.push(Location {
            source: Source { agent, path, label, scope, project },
            contents,
            config_folder: self.config_folder.to_owned(),
            plugin_folder: (base == Base::Plugin).then(|| folder.to_owned()),
        });
    }
}
