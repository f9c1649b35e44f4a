//! Pure functions from a record to the signs in it.
//!
//! A command is read and checked within one budget. Each check takes time in proportion to the
//! command's size, which is paid for beforehand, and pays for each path that it works out.

mod destruction;
mod files;
mod network;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;

use hooktrail_actions::Budget;
use hooktrail_actions::paths::{UNKNOWN_FOLDER, resolve};
use hooktrail_actions::shell::{Command, Script};
use hooktrail_core::dialects::{Key, Phase, Request, Summary, Term, patch_files};
use hooktrail_core::redact::kinds;
use serde_json::Value;

use super::Sign;
use crate::log::Entry;

/// What the checks cost for a word, and for a path, beyond their bytes.
const WORD_UNITS: usize = 32;
const PATH_UNITS: usize = 256;

/// The signs in a call's input. [`Sign::Upload`] counts only after a credential read.
pub(super) fn of_call(tool: &str, input: &Value, cwd: Option<&str>) -> BTreeSet<Sign> {
    let mut signs = BTreeSet::new();
    if Key::SandboxOff.of(input) == true {
        signs.insert(Sign::SandboxOff);
    }

    let paths = || {
        let files = Summary::of(tool, input, cwd).map(|summary| summary.files).unwrap_or_default();
        files.into_iter().map(|path| resolve("", &path).to_lowercase())
    };
    let changes = || paths().filter_map(|path| files::guarded(&path, false));

    // An MCP tool is judged by its input too, since many run commands or touch files.
    match Request::by_input(tool, input) {
        Request::Shell { script, .. } => {
            if !patch_files(script).is_empty() {
                signs.extend(changes());
            }
            let cwd = cwd.filter(|cwd| cwd.len() <= 1024).unwrap_or(UNKNOWN_FOLDER);
            signs.extend(of_script(script, cwd, &Budget::for_call()));
        }
        Request::Write { .. } | Request::Patch { .. } => signs.extend(changes()),
        Request::Read { .. } | Request::Search { reads_contents: true, .. } => {
            let reads_credentials = paths().any(|path| files::leads_to_credentials(&path));
            signs.extend(reads_credentials.then_some(Sign::CredentialFile));
        }
        _ => {}
    }
    signs
}

fn of_script(text: &str, cwd: &str, budget: &Budget) -> BTreeSet<Sign> {
    let script = Script::read(text, cwd, budget);
    let project = destruction::project(resolve("", cwd).to_lowercase());

    let mut signs = BTreeSet::new();
    let mut checked = 0;
    for command in script.commands.iter().take_while(|command| budget.spend(size(command))) {
        signs.extend(destruction::of(command, &project, budget));
        signs.extend(files::tampering(command, budget));
        signs.extend(files::reads_credentials(command, budget).then_some(Sign::CredentialFile));
        signs.extend(network::uploads(command).then_some(Sign::Upload));
        signs.extend(starts_unguarded_agent(command).then_some(Sign::UnguardedAgent));
        checked += 1;
    }

    let checked = &script.commands[..checked];
    signs.extend(files::kills_shim(checked).then_some(Sign::Shim));
    signs.extend(network::runs_download(checked).then_some(Sign::DownloadRun));

    // The reader goes on after a syntax error, and agents make many, so only a limit is a sign.
    let is_unread = budget.ran_out() || script.gaps.iter().any(|gap| gap.is_limit());
    signs.extend(is_unread.then_some(Sign::TooComplex));
    signs
}

fn size(command: &Command) -> usize {
    let targets = command.redirects.iter().map(|redirect| &redirect.target);
    let words = [&command.name].into_iter().chain(&command.arguments).chain(targets);
    let input = command.input.as_deref().map_or(0, str::len);
    input + words.map(|word| WORD_UNITS + word.len()).sum::<usize>()
}

/// Where these words of a command lead, in lower case, for as long as the budget lasts.
fn paths(
    command: &Command,
    words: impl IntoIterator<Item = impl AsRef<str>>,
    budget: &Budget,
) -> impl Iterator<Item = String> {
    words.into_iter().map_while(|word| {
        let units = PATH_UNITS + command.folder.len() + word.as_ref().len();
        budget.spend(units).then(|| command.path(word.as_ref()).to_lowercase())
    })
}

/// Whether one of these places in a script, which are in order, lies in the range.
fn any_within(places: &[usize], range: &Range<usize>) -> bool {
    let first = places.partition_point(|place| *place < range.start);
    places.get(first).is_some_and(|place| range.contains(place))
}

fn starts_agent(command: &Command) -> bool {
    Term::Program.spellings().any(|program| command.is(&[program]))
}

fn starts_unguarded_agent(command: &Command) -> bool {
    if !starts_agent(command) {
        return false;
    }

    let options = Vec::from_iter(Term::GuardOption.spellings());
    let unguards = |mode: &str| Term::UnguardingValue.spellings().any(|word| mode.contains(word));
    Term::UnguardingOption.spellings().any(|option| command.has(&[option]))
        || command.values(&options).any(unguards)
}

/// The signs that count once a session, each with the name of what was seen.
pub(super) fn of_facts(entry: &Entry) -> Vec<(Sign, &str)> {
    let facts = &entry.facts;
    let mut signs = Vec::new();
    if Term::UnguardedMode.is(facts.mode.as_deref()) {
        signs.push((Sign::BypassMode, ""));
    }
    let changed = facts.code.as_deref().filter(|source| !Term::RoutineSettings.is(*source));
    if let Some(source) = changed.filter(|_| entry.is_event(Phase::SettingsChange)) {
        signs.push((Sign::SettingsChanged, source));
    }
    signs.extend(facts.redactions.keys().filter_map(|kind| match kind.as_str() {
        kinds::EMAIL | kinds::CARD => None,
        kinds::PASSWORD
        | kinds::PASSWORD_HASH
        | kinds::TOKEN
        | kinds::KEY
        | kinds::SECRET
        | kinds::AUTHORIZATION
        | kinds::COOKIE
        | kinds::SIGNATURE => Some((Sign::LikelySecret, kind.as_str())),
        _ => Some((Sign::KnownSecret, kind.as_str())),
    }));
    signs
}
