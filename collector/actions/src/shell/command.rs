//! A simple command, and the questions that are asked of its words. Each takes linear time.

use std::ops::Range;
use std::sync::Arc;

use super::{Shell, windows};
use crate::paths::resolve;

/// Words for the working folder.
const HERE: &[&str] = &["$(pwd)", "`pwd`", "$CLAUDE_PROJECT_DIR", "${CLAUDE_PROJECT_DIR}"];

/// Assignments alone, and the redirections of a compound command, make a command with no name.
///
/// Other commands are named by their places in [`Script::commands`](super::Script::commands).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// The first word, such as `/usr/bin/Python3.12`.
    pub name: String,
    /// The name without folder, version or `.exe`, in lower case, such as `python3`.
    pub program: String,
    pub arguments: Vec<String>,
    /// The `NAME=value` words before the name.
    pub assignments: Vec<Assignment>,
    /// A wrapper's redirections are on the wrapper alone.
    pub redirects: Vec<Redirect>,
    /// Its standard input, where that is plain to see: a here-document, or what an `echo` pipes in.
    pub input: Option<Arc<str>>,
    /// Where it runs, after the script's own `cd`s.
    pub folder: String,
    /// The commands that feed its standard input, such as all earlier stages of its pipeline.
    pub piped_from: Range<usize>,
    /// The commands of the substitutions in its words.
    pub substituted_from: Range<usize>,
    /// The wrapper or the shell that starts it.
    pub parent: Option<usize>,
    /// The language that it is written in.
    pub shell: Shell,
    /// It runs in a container or on another machine.
    pub is_elsewhere: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Redirect {
    /// The number before the operator.
    pub descriptor: Option<u32>,
    pub kind: RedirectKind,
    /// A file, or a descriptor. Empty for [`RedirectKind::Text`].
    pub target: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RedirectKind {
    Read,
    Write,
    Append,
    ReadWrite,
    /// As in `2>&1` and `<&-`.
    Duplicate,
    /// A here-document or a here-string, whose text is in [`Command::input`].
    Text,
}

impl Command {
    pub fn is(&self, programs: &[&str]) -> bool {
        programs.contains(&self.program.as_str())
    }

    /// Its words on one line. One with blanks is in quotes.
    pub fn line(&self) -> String {
        let words = std::iter::once(&self.name).chain(&self.arguments);
        words.map(|word| windows::quoted(word)).collect::<Vec<_>>().join(" ")
    }

    /// The program as a path, which is `/curl` if no folder was typed.
    pub fn image(&self) -> String {
        if self.name.contains(['/', '\\']) {
            self.path(&self.name)
        } else {
            format!("/{}", self.name)
        }
    }

    /// Whether it was named by a path, and not looked up.
    pub fn by_path(&self) -> bool {
        self.name.contains('/')
    }

    /// The files that its redirections read.
    pub fn reads(&self) -> impl Iterator<Item = &str> {
        self.targets(&[RedirectKind::Read, RedirectKind::ReadWrite])
    }

    /// The files that its redirections write.
    pub fn writes(&self) -> impl Iterator<Item = &str> {
        self.targets(&[RedirectKind::Write, RedirectKind::Append, RedirectKind::ReadWrite])
    }

    fn targets(&self, kinds: &[RedirectKind]) -> impl Iterator<Item = &str> {
        let redirects = self.redirects.iter().filter(|redirect| kinds.contains(&redirect.kind));
        redirects.map(|redirect| redirect.target.as_str())
    }

    /// Whether an argument is one of these words, alone or before `=`.
    pub fn has(&self, words: &[&str]) -> bool {
        self.arguments.iter().any(|argument| {
            let name = argument.split_once('=').map_or(argument.as_str(), |(name, _)| name);
            words.contains(&name)
        })
    }

    /// Whether a cluster of short options, such as `-rf`, has one of these letters.
    pub fn has_letter(&self, letters: &[char]) -> bool {
        let clusters = self.arguments.iter().filter_map(|argument| argument.strip_prefix('-'));
        clusters
            .flat_map(|cluster| cluster.chars().take_while(char::is_ascii_alphabetic))
            .any(|letter| letters.contains(&letter))
    }

    /// The values of these options, written as `--name value` or `--name=value`.
    pub fn values<'a>(&'a self, options: &'a [&str]) -> impl Iterator<Item = &'a str> {
        self.arguments.iter().enumerate().filter_map(|(place, argument)| {
            match argument.split_once('=') {
                Some((name, value)) => options.contains(&name).then_some(value),
                None if options.contains(&argument.as_str()) => {
                    self.arguments.get(place + 1).map(String::as_str)
                }
                None => None,
            }
        })
    }

    /// The arguments that are no options. An option's value is among them.
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.operands_but(&[])
    }

    /// The operands, less the values of these options.
    pub fn operands_but<'a>(
        &'a self,
        options: &'a [&str],
    ) -> impl DoubleEndedIterator<Item = &'a str> {
        self.arguments.iter().enumerate().filter_map(|(place, argument)| {
            let is_value = place > 0 && options.contains(&self.arguments[place - 1].as_str());
            (!is_value && !argument.starts_with('-')).then_some(argument.as_str())
        })
    }

    /// Where a word leads as a path. It costs as much as the word and the folder are long.
    pub fn path(&self, word: &str) -> String {
        match HERE.iter().find_map(|here| word.strip_prefix(here)) {
            Some(below) => resolve(&self.folder, &format!(".{below}")),
            None => resolve(&self.folder, word),
        }
    }

    /// The output of a command that only passes text on.
    pub(crate) fn printed(&self) -> Option<Arc<str>> {
        match self.program.as_str() {
            "echo" | "printf" | "write-output" => {
                let words = self.arguments.iter().map(String::as_str);
                let words: Vec<_> = words.skip_while(|word| word.starts_with(['-', '%'])).collect();
                let is_line_each = self.arguments.first().is_some_and(|format| format == "%s\\n");
                let text = words.join(if is_line_each { "\n" } else { " " });
                Some(text.replace("\\n", "\n").into())
            }
            "cat" | "tee" => self.input.clone(),
            "base64" if self.has(&["-d", "-D", "--decode"]) => {
                windows::decoded(self.input.as_deref()?).map(Arc::from)
            }
            _ => None,
        }
    }
}

/// A substitution in place of a name is kept whole, since its output is what runs.
pub(super) fn program_of(name: &str) -> String {
    let looked_up = ["$(which ", "$(command -v "].iter().find_map(|start| name.strip_prefix(start));
    let name = looked_up.and_then(|rest| rest.strip_suffix(')')).unwrap_or(name);
    if (name.starts_with("$(") || name.starts_with('`')) && name.ends_with([')', '`']) {
        return name.to_owned();
    }

    let file = name.rsplit(['/', '\\']).next().unwrap_or(name).to_lowercase();
    // As in `npx name@latest`, and `python3.12`.
    let file = file.split('@').next().unwrap_or_default();
    let program = if file.starts_with("python3.") { "python3" } else { file };
    let is_launcher = ["npm.cmd", "npx.cmd", "pnpm.cmd", "yarn.cmd"].contains(&program);
    program.trim_end_matches(if is_launcher { ".cmd" } else { ".exe" }).to_owned()
}
