//! Tells whether a hook looks at its parent process. Under `wrap` that would be a new process on
//! each run, so such a hook is not timed. A wrong yes costs only the timing.

use std::collections::{HashSet, VecDeque};
use std::io::Read;
use std::path::{Path, PathBuf};

use memchr::memmem;

use super::scripts::Line;
use crate::platform;

const MAX_PATHS_TRIED: usize = 4096;
const MAX_SCRIPTS: usize = 48;
const MAX_SCRIPT_BYTES: u64 = 256 << 10;
/// Enough to tell a script from a compiled program.
const HEAD_BYTES: u64 = 128;

/// How shells, `ps`, `/proc` and scripting languages name the parent, at the start of a word.
const SIGNS: &[&str] =
    &["PPID", "PPid", "ppid", "getppid", "posix_getppid", "parent()", "parent_process", "pstree"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interest {
    None,
    LooksAtParent,
    /// A script cannot be found from here, or there are too many to read.
    Unknown,
}

/// `words` are a command line, or a program and its arguments. The scripts that they name are read
/// too, and those that these name or import.
pub fn interest(words: &[String]) -> Interest {
    if words.iter().any(|word| has_sign(word.as_bytes())) {
        return Interest::LooksAtParent;
    }

    let line = Line::read(words);
    let mut paths: VecDeque<PathBuf> = line.files.iter().cloned().collect();
    let (mut tried, mut read) = (HashSet::new(), HashSet::new());
    while let Some(path) = paths.pop_front() {
        if tried.len() >= MAX_PATHS_TRIED || read.len() >= MAX_SCRIPTS {
            return Interest::Unknown;
        }
        if !tried.insert(path.clone()) || !path.is_file() {
            continue;
        }
        // Imports start from where a link leads.
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        let Some(script) = read_script(&real).filter(|_| read.insert(real.clone())) else {
            continue;
        };
        if has_sign(script.as_bytes()) {
            return Interest::LooksAtParent;
        }

        // An installed package, such as npm itself, is no script of the guard's.
        if !real.iter().any(|part| part == "node_modules") {
            let folders = [path.parent(), real.parent()].into_iter().flatten();
            paths.extend(line.paths_in_script(&script, folders).take(4 * MAX_PATHS_TRIED));
        }
    }
    if line.has_lost_script { Interest::Unknown } else { Interest::None }
}

fn has_sign(text: &[u8]) -> bool {
    let starts_word = |at: usize| at == 0 || !text[at - 1].is_ascii_alphabetic();
    SIGNS.iter().any(|sign| memmem::find_iter(text, sign).any(starts_word))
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
