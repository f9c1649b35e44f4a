//! Where a shell command works, and which commits it could have made.
//!
//! Time alone does not tell whose a commit is: a person or another session may commit while the
//! command runs.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::history::Step;
use super::script::{Piece, SHELLS, name_of, split};

const MAX_FOLDERS: usize = 32;
const MAX_MESSAGES: usize = 64;
const MESSAGE_CHARACTERS: usize = 80;
/// Scripts within `sh -c` and the like are read to this depth.
const MAX_NESTING: usize = 3;

const COMMITTING: &[&str] = &["merge", "pull", "rebase", "cherry-pick", "revert", "am"];
/// Any other subcommand may be an alias that commits.
const NOT_COMMITTING: &str = "add apply archive bisect blame branch cat-file checkout clean clone \
    config describe diff fetch gc grep init log ls-files ls-remote mv push reflog remote reset \
    restore rev-list rev-parse rm shortlog show stash status submodule switch tag worktree";
/// Programs that only show or look for their arguments.
const QUOTING: &[&str] = &["echo", "printf", "grep", "rg", "cat", "man", "which", "ls", "sed"];
/// Tasks that commonly commit, as in `npm version` or `make release`.
const TASKS: &[&str] = &["commit", "release", "version", "bump", "publish", "deploy", "ship"];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Intent {
    /// Where it goes by `cd` or `git -C`, in order.
    pub folders: Vec<PathBuf>,
    /// Where it runs what may commit.
    pub committing_in: Vec<PathBuf>,
    /// One of those is behind a variable.
    pub has_unknown_folder: bool,
    pub is_backdated: bool,
    /// For each `git commit`, the start of its message if that is spelled out.
    messages: Vec<Option<String>>,
    verbs: Vec<String>,
    runs_script: bool,
}

/// How well a commit fits a command, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Script,
    Verb,
    /// A hook of git's may add to a message.
    SimilarMessage,
    Message,
}

impl Intent {
    pub fn of(script: &str, cwd: &Path) -> Self {
        let mut intent =
            Self { is_backdated: script.contains("GIT_COMMITTER_DATE"), ..Self::default() };
        intent.read(script, cwd.to_owned(), 0);
        intent
    }

    pub fn fit(&self, step: &Step) -> Option<Fit> {
        let subject = comparable(&step.subject);
        let by_message = self.messages.iter().filter_map(|message| match message {
            None => Some(Fit::Verb),
            Some(message) if *message == subject => Some(Fit::Message),
            Some(message) => {
                let start = &message[..message.floor_char_boundary(MESSAGE_CHARACTERS / 2)];
                subject.contains(start).then_some(Fit::SimilarMessage)
            }
        });
        let by_message = by_message.max().filter(|_| step.verb() == "commit");
        let by_verb = self.verbs.iter().any(|verb| verb == step.verb()).then_some(Fit::Verb);
        by_message.or(by_verb).or(self.runs_script.then_some(Fit::Script))
    }

    /// Whether so many commits with just its messages are all that it can have made.
    pub fn is_met_by(&self, exact_fits: usize) -> bool {
        exact_fits >= self.messages.len()
    }

    fn read(&mut self, script: &str, mut folder: PathBuf, depth: usize) {
        let mut outer_folders = Vec::new();
        for piece in split(script) {
            match piece {
                Piece::Open => outer_folders.push(folder.clone()),
                Piece::Close => folder = outer_folders.pop().unwrap_or(folder),
                Piece::Command(words) => self.command(&words, &mut folder, depth),
            }
        }
    }

    fn command(&mut self, words: &[String], folder: &mut PathBuf, depth: usize) {
        let is_preamble = |word: &&String| {
            word.contains('=') || matches!(word.as_str(), "{" | "!" | "if" | "then" | "else" | "do")
        };
        let words = &words[words.iter().take_while(is_preamble).count()..];
        let Some((program, arguments)) = words.split_first() else { return };
        let position =
            |names: &[&str]| words.iter().position(|word| names.contains(&name_of(word)));

        if QUOTING.contains(&name_of(program)) {
            return;
        }
        if matches!(program.as_str(), "cd" | "pushd" | "Set-Location") {
            let target = arguments.iter().find(|word| !word.starts_with('-'));
            *folder = self.enter(folder, target.map_or("~", String::as_str));
        } else if let Some(git) = position(&["git"]) {
            self.git(&words[git + 1..], folder.clone());
        } else if let Some(script) =
            position(SHELLS).and_then(|shell| inline_script(&words[shell..]))
        {
            if depth < MAX_NESTING {
                self.read(script, folder.clone(), depth + 1);
            }
        } else if position(SHELLS).is_some()
            || is_script(program)
            || words.iter().any(|word| is_task(word))
        {
            self.runs_script = true;
            self.commits_in(folder.clone());
        }
    }

    fn git(&mut self, mut words: &[String], mut folder: PathBuf) {
        let (verb, arguments) = loop {
            let Some((word, rest)) = words.split_first() else { return };
            let (option, attached) = word
                .split_once('=')
                .map_or((word.as_str(), None), |(option, value)| (option, Some(value)));
            let takes_value =
                matches!(option, "-C" | "-c" | "--git-dir" | "--work-tree" | "--namespace");
            if !word.starts_with('-') {
                break (word.as_str(), rest);
            }

            let value = attached.or(rest.first().map(String::as_str));
            if let ("-C" | "--git-dir", Some(value)) = (option, value) {
                folder = self.enter(&folder, value);
            }
            words = rest.get(usize::from(takes_value && attached.is_none())..).unwrap_or_default();
        };

        if NOT_COMMITTING.split(' ').any(|known| known == verb) {
            return;
        }
        let goes_on =
            arguments.iter().any(|word| matches!(word.as_str(), "--continue" | "--exec" | "-x"));
        if verb == "commit" || goes_on {
            let message = message_in(arguments).filter(|_| self.messages.len() < MAX_MESSAGES - 1);
            self.messages.truncate(MAX_MESSAGES - 1);
            self.messages.push(message);
        }
        if COMMITTING.contains(&verb) && !self.verbs.iter().any(|known| known == verb) {
            self.verbs.push(verb.to_owned());
        }
        self.runs_script |= verb != "commit" && !COMMITTING.contains(&verb);
        self.commits_in(folder);
    }

    fn enter(&mut self, folder: &Path, target: &str) -> PathBuf {
        let in_home = ["~", "$HOME", "${HOME}"].iter().find_map(|home| target.strip_prefix(home));
        let entered = match (in_home, crate::platform::home()) {
            (Some(rest), Some(home)) => home.join(rest.trim_start_matches('/')),
            _ if target.contains(['$', '`', '*']) => {
                self.has_unknown_folder = true;
                return folder.to_owned();
            }
            _ => folder.join(target),
        };
        if self.folders.len() >= MAX_FOLDERS {
            return folder.to_owned();
        }
        self.folders.push(entered.clone());
        entered
    }

    fn commits_in(&mut self, folder: PathBuf) {
        if !self.committing_in.contains(&folder) {
            self.committing_in.push(folder);
        }
    }
}

fn is_script(program: &str) -> bool {
    program.ends_with(".sh") || (program.contains('/') && !program.starts_with('/'))
}

fn is_task(word: &str) -> bool {
    !word.starts_with('-')
        && word.split(['-', '_', ':', '.', '/']).any(|part| TASKS.contains(&part))
}

fn inline_script(shell: &[String]) -> Option<&str> {
    let takes_script = |word: &String| {
        word == "eval" || word == "-Command" || (word.starts_with('-') && word.ends_with('c'))
    };
    shell.get(shell.iter().position(takes_script)? + 1).map(String::as_str)
}

/// `None` where the shell or redaction has had a hand in the message.
fn message_in(arguments: &[String]) -> Option<String> {
    let takes_message = |word: &str| {
        word == "--message"
            || (word.starts_with('-') && !word.starts_with("--") && word.ends_with('m'))
    };
    let message = arguments.iter().enumerate().find_map(|(index, word)| {
        match word.strip_prefix("--message=") {
            None if takes_message(word) => arguments.get(index + 1).map(String::as_str),
            attached => attached,
        }
    })?;

    // Agents like to write `"$(cat <<'EOF'`, and the message on the lines below.
    let mut lines = message.trim_start().lines();
    let subject = if message.starts_with("$(cat <<") { lines.nth(1) } else { lines.next() }?;
    let is_literal = !subject.contains(['$', '`', '%'])
        && !subject.contains("[redacted:")
        && !subject.contains("{}");
    Some(comparable(subject)).filter(|subject| is_literal && !subject.is_empty())
}

/// Quoting and escapes do not matter to it.
fn comparable(subject: &str) -> String {
    subject
        .chars()
        .filter(|character| character.is_alphanumeric())
        .take(MESSAGE_CHARACTERS)
        .collect()
}
