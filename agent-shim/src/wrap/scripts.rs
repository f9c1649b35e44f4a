//! The files that a hook's command line may run, guessed without running any of it.

use std::path::{Path, PathBuf};

use crate::{platform, project};

const MAX_FOLDERS: usize = 8;
/// A longer line of a script is mostly a bundle, which has its imports in it.
const MAX_WORDS_OF_LINE: usize = 256;

const SCRIPT_ENDINGS: &[&str] =
    &[".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php"];

/// What an import leaves out of a file's name, where it names a path and where it names a module.
const PATH_ENDINGS: &[&str] = &["", ".js", ".mjs", ".cjs", ".ts", ".rb", "/index.js", "/index.ts"];
const MODULE_ENDINGS: &[&str] = &[".py", "/__init__.py", "/__main__.py", ".pm"];

const IMPORTS: &[&str] =
    &["import", "from", "require", "require_relative", "source", ".", "use", "exec"];

pub struct Line {
    pub files: Vec<PathBuf>,
    /// It works out where a script is, and no guess has found that.
    pub has_lost_script: bool,
    /// What a relative path may start from: this folder, its repository, and any that is named.
    folders: Vec<PathBuf>,
}

impl Line {
    pub fn read(words: &[String]) -> Self {
        let here = std::env::current_dir().unwrap_or_default();
        let root = project::root(&here).filter(|root| *root != here).map(Path::to_owned);
        let folders = [here].into_iter().chain(root).collect();
        let mut line = Self { files: Vec::new(), has_lost_script: false, folders };

        for (index, word) in words.iter().enumerate() {
            line.add(word, index > 0 && words[index - 1] == "-m");
        }
        line
    }

    fn add(&mut self, text: &str, is_module: bool) {
        let quoted = shlex::split(text).unwrap_or_default();
        let program = quoted.iter().find(|word| *word != "exec").filter(|word| !word.contains('/'));
        self.files.extend(program.and_then(|name| platform::on_path(name).into_iter().next()));

        // Whole words come first, since a folder's name may hold a space.
        let whole = [text].into_iter().chain(quoted.iter().map(String::as_str));
        let (mut found_names, mut previous) = (Vec::new(), if is_module { "-m" } else { "" });
        for word in whole.chain(pieces(text)).filter(|word| !word.is_empty()) {
            let places = match previous {
                "-m" => modules(word, &self.folders).collect(),
                "cd" | "pushd" => places(word, &self.folders),
                _ if word.contains(['/', '.', '$']) => places(word, &self.folders),
                _ => Vec::new(),
            };
            for place in places {
                if place.is_file() {
                    found_names.push(word);
                    self.files.push(place);
                } else if place.is_dir()
                    && self.folders.len() < MAX_FOLDERS
                    && !self.folders.contains(&place)
                {
                    self.folders.push(place);
                }
            }
            previous = word;
        }

        // A script that is plainly missing is no such case: that failure is worth a record.
        let works_out_path = text.contains("$(")
            || text.contains('`')
            || pieces(text).any(|word| matches!(word, "cd" | "pushd") || has_unset_variable(word));
        let start = text.trim_start().trim_start_matches("exec ").trim_start_matches('"');
        let runs_result = start.starts_with("$(") || start.starts_with('`');
        let is_lost = |word: &str| {
            (word.starts_with("./") || is_script(word))
                && !word.contains(['*', '\\'])
                && !SCRIPT_ENDINGS.contains(&word)
                && !found_names.iter().any(|name| name.ends_with(word))
        };
        self.has_lost_script |= (works_out_path && pieces(text).any(is_lost))
            || (runs_result && found_names.is_empty());
    }

    /// A script mostly finds its helpers from its own folder, in more ways than can be followed.
    pub fn paths_in_script<'a>(
        &self,
        script: &str,
        own_folders: impl Iterator<Item = &'a Path>,
    ) -> impl Iterator<Item = PathBuf> {
        let own_folders = own_folders.flat_map(|folder| folder.ancestors().take(2));
        let mut folders: Vec<_> = own_folders.map(Path::to_owned).collect();
        folders.extend(self.folders.iter().cloned());
        folders.sort();
        folders.dedup();

        script.lines().flat_map(move |line| {
            let mut paths: Vec<_> = words_of(line)
                .filter(|word| is_script(word))
                .flat_map(|word| places(word, &folders))
                .collect();
            paths.extend(imported(line, &folders));
            paths
        })
    }
}

/// Its variable filled in, and each of its endings from each folder.
fn places(word: &str, folders: &[PathBuf]) -> Vec<PathBuf> {
    let exact = expanded(word);
    if exact.is_absolute() && exact.exists() {
        return vec![exact];
    }

    let endings = word.match_indices('/').map(|(slash, _)| &word[slash + 1..]);
    let endings = [word].into_iter().chain(endings).filter(|ending| !ending.is_empty());
    endings.flat_map(|ending| folders.iter().map(move |folder| folder.join(ending))).collect()
}

fn imported(line: &str, folders: &[PathBuf]) -> Vec<PathBuf> {
    let words: Vec<_> = words_of(line).collect();
    // Further into a line, most of these words are prose.
    let is_statement = words.first().is_some_and(|first| IMPORTS.contains(first));
    let takes_path = |word: &&str| matches!(*word, "require" | "import" | "from" | "source");
    if !is_statement && !words.iter().any(takes_path) {
        return Vec::new();
    }

    let mut paths = Vec::new();
    for word in words.iter().filter(|word| !IMPORTS.contains(word)) {
        if word.contains('/') || words[0] == "require_relative" {
            let spellings = PATH_ENDINGS.iter().map(|ending| format!("{word}{ending}"));
            paths.extend(spellings.flat_map(|spelling| places(&spelling, folders)));
        } else if is_statement {
            paths.extend(modules(word, folders));
            if let ["from", package, ..] = words[..] {
                paths.extend(modules(&format!("{package}.{word}"), folders));
            }
        }
    }
    paths
}

fn modules<'a>(name: &str, folders: &'a [PathBuf]) -> impl Iterator<Item = PathBuf> + use<'a> {
    let path = name.trim_start_matches('.').replace("::", "/").replace('.', "/");
    MODULE_ENDINGS.iter().flat_map(move |ending| {
        let file = format!("{path}{ending}");
        folders.iter().map(move |folder| folder.join(&file))
    })
}

fn words_of(line: &str) -> impl Iterator<Item = &str> {
    let words = pieces(line).flat_map(|word| word.split(','));
    words.filter(|word| !word.is_empty()).take(MAX_WORDS_OF_LINE)
}

fn is_script(word: &str) -> bool {
    SCRIPT_ENDINGS.iter().any(|ending| word.ends_with(ending))
}

fn has_unset_variable(word: &str) -> bool {
    word.starts_with('$') && expanded(word) == Path::new(word)
}

fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| character.is_whitespace() || "\"'`;|&()<>".contains(character))
}

/// Fills in the `~` or the variable that a path starts with.
fn expanded(word: &str) -> PathBuf {
    let (first, rest) = word.split_at(word.find('/').unwrap_or(word.len()));
    let variable = match first.strip_prefix('$') {
        Some(name) => name.trim_matches(['{', '}']).split(':').next(),
        None => (first == "~").then_some("HOME"),
    };
    match variable.and_then(std::env::var_os) {
        Some(mut path) => {
            path.push(rest);
            path.into()
        }
        None => word.into(),
    }
}
