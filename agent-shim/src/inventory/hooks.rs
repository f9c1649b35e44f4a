//! A hook's scripts, and what shows without running it that it cannot work.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use hooktrail_core::capture::{Capture, FileDigests, is_credential_file};
use hooktrail_core::dialects::commands::{self, Answers, REPOSITORY_VARIABLE};
use hooktrail_core::dialects::{Finished, FoundHook, Installable, Phase, matches_no_tool};
use hooktrail_core::wire::{Flaw, InventoryItem, ItemScope, SourceState, Trait};
use hooktrail_core::words::Verdict;
use serde_json::Value;

use super::disk;
use super::places::Location;
use super::scan::Scanned;
use crate::files::Stamp;
use crate::machine::ThisMachine;

const MAX_SCRIPT_BYTES: u64 = 64 << 20;
const MAX_SCRIPTS_OF_HOOK: usize = 8;
/// What is in these changes with the system, and is no version of a hook.
const SYSTEM_FOLDERS: &[&str] = &["/bin", "/usr/bin"];

/// Those that this scan has read, since many hooks share one.
#[derive(Default)]
pub struct Scripts(HashMap<PathBuf, Result<Script, SourceState>>);

#[derive(Clone)]
struct Script {
    digests: FileDigests,
    answers: Answers,
    lacks_interpreter: bool,
}

impl Scripts {
    fn read(&mut self, path: &Path, capture: &Capture) -> Result<Script, SourceState> {
        let read = || {
            let bytes = disk::read(path, MAX_SCRIPT_BYTES)?;
            let unknown = Answers { may_decide: true, ..Answers::default() };
            let text = str::from_utf8(&bytes);
            Ok(Script {
                digests: capture.digests(&bytes),
                answers: text.map_or(unknown, Answers::of),
                lacks_interpreter: cfg!(unix) && text.is_ok_and(lacks_interpreter),
            })
        };
        self.0.entry(path.to_owned()).or_insert_with(read).clone()
    }
}

/// A carriage return at the end of the first line becomes a part of the interpreter's name.
fn lacks_interpreter(text: &str) -> bool {
    let Some(line) = text.split('\n').next().and_then(|line| line.strip_prefix("#!")) else {
        return false;
    };

    let words = Vec::from_iter(line.split([' ', '\t']).filter(|word| !word.is_empty()));
    match words[..] {
        [launcher, name] if launcher.ends_with("/env") && name.ends_with('\r') => true,
        [program, ..] => program.starts_with('/') && disk::is_absent(Path::new(program)),
        [] => false,
    }
}

pub struct Hook<'a> {
    pub dialect: &'a dyn Installable,
    pub at: &'a Location,
    pub settings: &'a Value,
    pub hook: &'a FoundHook,
    pub home: &'a str,
}

#[derive(Default)]
pub struct Examined {
    pub digests: Vec<FileDigests>,
    pub stamps: Vec<(PathBuf, Option<Stamp>)>,
    pub flaw: Option<Flaw>,
}

impl Hook<'_> {
    pub fn examine(&self, scripts: &mut Scripts, capture: &Capture) -> Examined {
        let mut examined = Examined::default();
        let mut answers = Answers::of(&self.hook.line);

        let named = commands::scripts(&self.hook.words);
        for script in named.iter().take(MAX_SCRIPTS_OF_HOOK) {
            let Some(path) = self.resolve(&script.path) else {
                answers.may_decide = true;
                continue;
            };
            // A repository's hook can name any file, and a credential file gets no digest.
            let is_of_system = SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder));
            if (is_of_system || is_credential_file(&path.to_string_lossy())) && path.exists() {
                continue;
            }

            examined.stamps.push((path.clone(), Stamp::of(&path)));
            let flaw = match scripts.read(&path, capture) {
                Ok(read) => {
                    examined.digests.push(read.digests);
                    // Run by another program, the same script is another version of the hook.
                    for launcher in &script.launchers {
                        let in_any_home =
                            launcher.strip_prefix(self.home).map(|rest| format!("~{rest}"));
                        let path = in_any_home.as_ref().unwrap_or(launcher);
                        examined.digests.push(capture.digests(path.as_bytes()));
                    }
                    answers = answers.or(read.answers);
                    (script.is_program && (read.lacks_interpreter || !disk::is_executable(&path)))
                        .then_some(Flaw::NotExecutable)
                }
                Err(SourceState::Absent) => Some(Flaw::MissingScript),
                Err(_) if path.is_dir() && !script.is_program => None,
                Err(_) => Some(Flaw::UnreadableScript),
            };
            examined.flaw = examined.flaw.or(flaw);
        }

        let is_altered = named.first().is_some_and(|script| script.is_altered);
        examined.flaw = examined
            .flaw
            .or_else(|| self.flaw_in_fields())
            .or_else(|| self.flaw_in_settings(answers))
            .or(is_altered.then_some(Flaw::AlteredCommand));
        examined
    }

    fn flaw_in_fields(&self) -> Option<Flaw> {
        let fields = self.settings.pointer(&self.hook.pointer)?;
        let needs_type = self.dialect.profile().layout.has_groups;
        let is_command = fields["type"].as_str().map_or(!needs_type, |kind| kind == "command");
        if !is_command && !self.hook.line.is_empty() {
            return Some(Flaw::NotACommand);
        }

        let timeout = fields["timeoutSec"].as_f64().or(fields["timeout"].as_f64())?;
        (timeout < self.dialect.timeout_of_a_second()).then_some(Flaw::TimeoutTooShort)
    }

    /// `None` where the path depends on a session: on its variables, or on where it works.
    fn resolve(&self, word: &str) -> Option<PathBuf> {
        let configuration = self.dialect.configuration();
        let project = self.at.source.project.as_deref();

        let (first, rest) = word.split_once('/').unwrap_or((word, ""));
        let variable = first.strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
        let folder = match variable.and_then(|name| name.split(':').next()) {
            _ if rest.contains('$') => return None,
            None if first == "~" => Path::new(self.home),
            None if Path::new(word).is_absolute() => return Some(word.into()),
            None if first.contains(['$', '%', '~']) => return None,
            None => return Some(project?.join(word)),
            Some("HOME") => Path::new(self.home),
            Some(REPOSITORY_VARIABLE) => project?,
            Some(name) if configuration.project_variables.contains(&name) => project?,
            Some(name) if configuration.plugin_variables.contains(&name) => {
                self.at.plugin_folder.as_deref()?
            }
            Some(_) => return None,
        };
        Some(folder.join(rest))
    }

    fn flaw_in_settings(&self, answers: Answers) -> Option<Flaw> {
        let Self { dialect, at, hook, .. } = *self;
        let phase = Phase::of(&hook.event);
        let handler = dialect
            .profile()
            .layout
            .handlers(self.settings)
            .find(|handler| handler.pointer() == hook.pointer);

        let is_about_tools = matches!(
            phase,
            Phase::BeforeTool | Phase::Permission | Phase::AfterTool | Phase::ToolFailure
        );
        if is_about_tools && matches_no_tool(dialect, &hook.matcher) {
            return Some(Flaw::MatchesNoTool);
        }

        let handler = handler?;
        let failure = Finished { event: &hook.event, exit_code: Some(1), stdout: "", stderr: "no" };
        let one_blocks =
            dialect.fails_closed(&handler) || dialect.answer(&failure).verdict == Verdict::Block;
        let hides_exit = hides_exit_code(&hook.line);

        if phase.guards() && answers.exits_two {
            if hook.runs_in_background || hides_exit && !answers.may_decide {
                return Some(Flaw::AnswerIgnored);
            }
        } else if phase.guards() && answers.exits_one && !answers.may_decide && !one_blocks {
            return Some(Flaw::OnlyExitsOne);
        }

        if at.source.scope == ItemScope::Managed || at.plugin_folder.is_some() {
            return None;
        }
        (dialect.configuration().skips)(&ThisMachine, &at.config_folder, &at.source.path, &handler)
    }
}

fn hides_exit_code(line: &str) -> bool {
    let ends_with = |ends: &[&str]| ends.iter().any(|end| line.ends_with(*end));
    let is_logged = !line.contains("pipefail")
        && line.rsplit_once(" | ").is_some_and(|(_, last)| last.starts_with("tee "));

    // A line that exits 2 by itself may well end in `exit 0`.
    ends_with(&["|| true", "|| :", "; true"])
        || !Answers::of(line).exits_two && (is_logged || ends_with(&["|| exit 0", "; exit 0"]))
}

/// A setting that switches hooks off.
struct Switch {
    /// Missing if it holds in every project.
    project: Option<PathBuf>,
    reaches_managed: bool,
}

/// A setting in one file can switch off the hooks of another. `all` are one agent's.
pub fn mark_switched_off(dialect: &dyn Installable, all: &mut [Scanned]) {
    let only_managed = dialect.configuration().managed_hooks_only;
    let mut switches = Vec::new();
    for Scanned { source, items, .. } in all.iter() {
        let is_managed = source.scope == ItemScope::Managed;
        let bars_others = |item: &InventoryItem| {
            is_managed && Some(item.name.as_str()) == only_managed && item.detail == "true"
        };

        let turns_off = items.iter().any(|item| item.traits.contains(&Trait::HooksOff));
        if turns_off || items.iter().any(bars_others) {
            let reaches_managed = is_managed && turns_off;
            switches.push(Switch { project: source.project.clone(), reaches_managed });
        }
    }

    for Scanned { source, items, .. } in all {
        let reaches = |Switch { project, reaches_managed }: &Switch| {
            (project.is_none() || *project == source.project)
                && (*reaches_managed || source.scope != ItemScope::Managed)
        };
        if switches.iter().any(reaches) {
            for facts in items.iter_mut().filter_map(|item| item.hook.as_mut()) {
                let certain = facts.flaw.filter(|flaw| *flaw != Flaw::AlteredCommand);
                facts.flaw = certain.or(Some(Flaw::SwitchedOff));
            }
        }
    }
}
