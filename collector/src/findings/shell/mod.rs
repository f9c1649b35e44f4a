//! Reads a shell script into the commands that it would run.
//!
//! Quoted text stays text, and wrappers such as `sudo` or `bash -c` are looked through. Nothing is
//! run, so a word that a program computes stays as it was written.

mod walk;
mod words;
mod wrappers;

pub(super) use wrappers::SHELLS;

pub(super) const UNKNOWN_FOLDER: &str = "/unknown/working/folder";

#[derive(Clone, Debug, Default)]
pub(super) struct Command {
    /// Without its folder, in lower case.
    pub program: String,
    /// It was named by a path, and not looked up.
    pub by_path: bool,
    pub arguments: Vec<String>,
    /// The files of `<` and `>`.
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    /// A here-document, or what an `echo` pipes in.
    pub input: Option<String>,
    /// Where it runs, after the script's own `cd`s.
    pub folder: String,
    /// The commands from this place in the script up to this one feed its standard input.
    pub piped_from: Option<usize>,
    /// As `piped_from`, for the substitutions in its words.
    pub substituted_from: usize,
}

#[derive(Debug, Default)]
pub(super) struct Script {
    /// In the order in which their output is used.
    pub commands: Vec<Command>,
    /// The variables that it sets, where a value is plain to see.
    pub variables: std::collections::HashMap<String, String>,
    /// A limit was reached, and part of the script was not read.
    pub cut_short: bool,
}

impl Script {
    pub fn read(text: &str, folder: &str) -> Self {
        walk::read(text, folder)
    }
}

impl Command {
    pub fn is(&self, programs: &[&str]) -> bool {
        programs.contains(&self.program.as_str())
    }

    pub fn has(&self, words: &[&str]) -> bool {
        let name = |argument: &'_ str| argument.split('=').next().unwrap_or_default().to_owned();
        self.arguments.iter().any(|argument| words.contains(&name(argument).as_str()))
    }

    /// Whether a cluster of short options, such as `-rf`, has one of these letters.
    pub fn has_letter(&self, letters: &[char]) -> bool {
        let clusters = self.arguments.iter().filter_map(|argument| argument.strip_prefix('-'));
        let mut clusters = clusters.map(|it| it.split(|it: char| !it.is_ascii_alphabetic()).next());
        clusters.any(|cluster| cluster.is_some_and(|cluster| cluster.contains(letters)))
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
        self.arguments.iter().map(String::as_str).filter(|argument| !argument.starts_with('-'))
    }

    /// The operands, less the values of these options.
    pub fn operands_but<'a>(&'a self, options: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let values: Vec<&str> = self.values(options).take(64).collect();
        self.operands().filter(move |word| !values.contains(word))
    }

    pub fn path(&self, word: &str) -> String {
        const HERE: [&str; 4] = ["$(pwd)", "`pwd`", "$CLAUDE_PROJECT_DIR", "${CLAUDE_PROJECT_DIR}"];
        let below = HERE.iter().find_map(|here| word.strip_prefix(here));
        resolve(&self.folder, &below.map_or(word.to_owned(), |below| format!(".{below}")))
    }
}

/// A path from the root, or from `~`, in lower case and with forward slashes.
pub(super) fn resolve(folder: &str, word: &str) -> String {
    let rooted = word.starts_with(['/', '\\', '~', '$']) || word.get(1..2) == Some(":");
    let whole = if rooted { word.to_owned() } else { format!("{folder}/{word}") };
    let whole = whole.to_lowercase();
    let mut pieces = whole.split(['/', '\\']);
    let mut parts: Vec<&str> = pieces.next().into_iter().collect();
    for piece in pieces {
        match piece {
            "" | "." => {}
            ".." if parts.len() > 1 => drop(parts.pop()),
            ".." => {}
            piece => parts.push(piece),
        }
    }
    if parts == [""] { "/".to_owned() } else { parts.join("/") }
}
