//! Tells whether a hook looks at its parent process. Under `wrap` that would be a new process on
//! each run, so such a hook is not timed. A wrong yes costs only the timing.

use std::collections::VecDeque;
use std::io::Read;
use std::path::{Path, PathBuf};

use memchr::memmem;

use crate::platform;

const MAX_PATHS_TRIED: usize = 64;
const MAX_SCRIPTS: usize = 8;
const MAX_SCRIPT_BYTES: u64 = 256 << 10;
/// Enough to tell a script from a compiled program.
const HEAD_BYTES: u64 = 128;

/// How shells, `ps`, `/proc` and scripting languages name the parent, at the start of a word.
const SIGNS: &[&str] =
    &["PPID", "PPid", "ppid", "getppid", "posix_getppid", "parent()", "parent_process", "pstree"];

const SCRIPT_ENDINGS: &[&str] =
    &[".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php"];

/// `words` are a command line, or a program and its arguments. The scripts that they name are read
/// too, and the scripts that those name.
pub fn looks_at_parent(words: &[String]) -> bool {
    if words.iter().any(|word| has_sign(word.as_bytes())) {
        return true;
    }

    let mut paths: VecDeque<PathBuf> = words.iter().flat_map(|word| paths_in_line(word)).collect();
    let mut read = Vec::new();
    for _ in 0..MAX_PATHS_TRIED {
        let Some(path) = paths.pop_front().filter(|_| read.len() < MAX_SCRIPTS) else { break };
        if read.contains(&path) {
            continue;
        }
        let Some(script) = read_script(&path) else { continue };
        if has_sign(script.as_bytes()) {
            return true;
        }

        paths.extend(paths_in_script(&script, &path).take(MAX_PATHS_TRIED));
        read.push(path);
    }
    false
}

fn has_sign(text: &[u8]) -> bool {
    let starts_word = |at: usize| at == 0 || !text[at - 1].is_ascii_alphabetic();
    SIGNS.iter().any(|sign| memmem::find_iter(text, sign).any(starts_word))
}

fn paths_in_line(line: &str) -> Vec<PathBuf> {
    let quoted = shlex::split(line).unwrap_or_default();
    let program = quoted.first().filter(|program| !program.contains('/'));
    let mut paths = program.map(|program| platform::on_path(program)).unwrap_or_default();
    paths.truncate(1);

    let words = [line].into_iter().chain(quoted.iter().map(String::as_str)).chain(pieces(line));
    for path in words.filter(|word| word.contains(['/', '.', '$'])).map(expanded) {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths
}

/// A script mostly finds its helpers from its own folder, in more ways than can be followed.
fn paths_in_script(script: &str, path: &Path) -> impl Iterator<Item = PathBuf> {
    let folder = path.parent().unwrap_or(path);
    let is_script = |word: &&str| SCRIPT_ENDINGS.iter().any(|ending| word.ends_with(ending));
    pieces(script).filter(is_script).flat_map(move |word| {
        let endings = word.match_indices('/').map(|(slash, _)| &word[slash + 1..]);
        let beside = [word].into_iter().chain(endings).map(|ending| folder.join(ending));
        [expanded(word)].into_iter().chain(beside)
    })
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

fn read_script(path: &Path) -> Option<String> {
    let mut file = platform::open_regular_file(path).ok()?;
    let mut bytes = Vec::new();
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes).ok()?;
    if bytes.contains(&0) {
        return None;
    }

    file.take(MAX_SCRIPT_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::has_sign;

    #[test]
    fn the_parent_is_told_from_words_that_only_hold_its_letters() {
        for text in ["told-$PPID", "${PPID}", "os.getppid()", "process.ppid", "ps -o ppid= -p $$"] {
            assert!(has_sign(text.as_bytes()), "{text}");
        }
        for text in ["$APPID", "appid=7", "Path(name).parent"] {
            assert!(!has_sign(text.as_bytes()), "{text}");
        }
    }
}
