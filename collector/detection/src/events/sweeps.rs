//! What is lost when a command takes whole folders. Clearing a build folder loses nothing.

use hooktrail_actions::Act;
use hooktrail_actions::shell::Command;

use super::call::Call;
use super::paths::{is_within, portable};
use super::process::Step;

#[rustfmt::skip]
const SYSTEM_FOLDERS: &[&str] = &[
    "bin", "boot", "dev", "etc", "home", "lib", "lib64", "opt", "sbin", "srv", "usr", "var", "users", "system",
    "library", "applications", "windows", "program files", "programdata", "volumes",
];
/// What is directly under a home, and is more than one project.
#[rustfmt::skip]
const HOME_FOLDERS: &[&str] = &[
    ".ssh", ".gnupg", ".config", ".aws", ".kube", "documents", "desktop", "pictures", "library", "appdata",
    "onedrive",
];
/// With no other test than these, `find` takes everything.
#[rustfmt::skip]
const SWEEPING_TESTS: &[&str] = &[
    "-delete", "-exec", "-type", "-depth", "-mindepth", "-xdev", "-rf", "-f", "-r", "-print0", "-print", "-u",
];
const PATH_UNITS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Loss {
    Project,
    System,
}

impl Loss {
    pub fn name(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::System => "system",
        }
    }
}

pub(super) fn of(call: &Call, step: &Step, steps: &[Step]) -> Option<Loss> {
    let command = step.command;
    let worst = |command: &Command, words: &mut dyn Iterator<Item = &str>| {
        let cost = |word: &&str| PATH_UNITS + command.folder.len() + word.len();
        let words = words.filter(|word| !word.is_empty());
        let words = words.take_while(|word| call.budget.spend(cost(word)));
        let paths = words.map(|word| portable(&call.place.path(&command.path(word))));
        paths.filter_map(|path| loss(&path, &call.project)).max()
    };
    let is_system = |loss: &Loss| *loss == Loss::System;
    let is_recursive = command.has_letter(&['r', 'R']) || command.has(&["--recursive", "/s", "/S"]);

    match step.program {
        "rm" if is_recursive => worst(command, &mut command.operands()),
        "chmod" | "chown" | "chgrp" if is_recursive => {
            worst(command, &mut command.operands().skip(1)).filter(is_system)
        }
        "rsync" if command.has(&["--delete"]) && step.words.contains("empty") => {
            worst(command, &mut command.operands().next_back().into_iter())
        }
        "find" if command.has(&["-delete"]) || command.values(&["-exec"]).any(is_remover) => {
            worst(command, &mut swept_by(command))
        }
        "xargs" if command.operands().next().is_some_and(is_remover) => {
            let find = steps.get(command.piped_from.clone())?;
            let [find] = find else { return None };
            worst(find.command, &mut swept_by(find.command))
        }
        "rm" | "find" | "git" | "unlink" => None,
        "remove-item" | "rd" | "rmdir" | "del" | "erase" if !is_recursive => None,
        program => {
            let deleted = step.acts().filter_map(|act| match act {
                Act::Delete { path } => loss(&portable(path), &call.project),
                _ => None,
            });
            deleted.max().filter(|loss| is_system(loss) || !["mv", "move-item"].contains(&program))
        }
    }
}

fn is_remover(program: &str) -> bool {
    ["rm", "/bin/rm", "shred", "unlink"].contains(&program)
}

/// The folders of a `find` that picks nothing out.
fn swept_by(find: &Command) -> impl Iterator<Item = &str> {
    let mut tests = find.arguments.iter().filter(|argument| argument.starts_with('-'));
    let sweeps = find.is(&["find"])
        && tests.all(|test| SWEEPING_TESTS.contains(&test.as_str()))
        && find.values(&["-type"]).all(|kind| kind != "l");
    find.arguments
        .iter()
        .map(String::as_str)
        .take_while(move |word| sweeps && !word.starts_with('-'))
}

/// What is lost with everything under this path.
fn loss(path: &str, project: &str) -> Option<Loss> {
    let everything = ["/*", "/.*", "/*.*"].iter().find_map(|end| path.strip_suffix(end));
    let folder = everything.unwrap_or(if path == "*" { "." } else { path });
    let names: Vec<&str> = folder.trim_end_matches('/').split('/').collect();
    let is_vital = match names[..] {
        ["" | "~"] => true,
        ["~", top] => HOME_FOLDERS.contains(&top),
        ["", top] => SYSTEM_FOLDERS.contains(&top),
        ["", "usr" | "var", "bin" | "lib" | "local"] | ["", "windows", "system32"] => true,
        ["", "var", "lib", "postgresql" | "mysql" | "mongodb" | "docker" | "etcd", ..] => {
            names.len() == 4 || names.ends_with(&["data"]) || names.ends_with(&["main"])
        }
        _ => false,
    };
    let is_history = folder == ".git" || folder.strip_suffix("/.git") == Some(project);

    if is_vital {
        Some(Loss::System)
    } else {
        (is_within(project, folder) || is_history).then_some(Loss::Project)
    }
}
