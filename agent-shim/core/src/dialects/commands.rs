//! What a configured command runs, and how its script ends, as far as reading it can tell.

use crate::hook_name::{CODE_OPTIONS, is_launcher};
use crate::wire::Trait;

const SCRIPT_ENDINGS: &[&str] =
    &[".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".ps1"];
const TEMP_FOLDERS: &[&str] = &[
    "/tmp/",
    "/var/tmp/",
    "/dev/shm/",
    "/private/tmp/",
    "/var/folders/",
    "$tmpdir",
    "${tmpdir",
    "%temp%",
    "%tmp%",
    "$env:temp",
];
const TOP_OF_REPOSITORY: &str = "$(git rev-parse --show-toplevel)";
/// Stands for [`TOP_OF_REPOSITORY`] in a word.
pub const REPOSITORY_VARIABLE: &str = "HOOKTRAIL_REPOSITORY";
/// So many shells within shells are looked into.
const MAX_DEPTH: usize = 3;
/// They start the program that follows their own options and numbers.
const WRAPPERS: &[&str] = &["timeout", "gtimeout", "nice", "ionice", "nohup", "time", "stdbuf"];
/// An interpreter in one of these is taken to be what its name says.
#[rustfmt::skip]
const PROGRAM_FOLDERS: &[&str] = &[
    "/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/", "/run/current-system/",
    "c:/windows/system32/", "c:/program files/",
];
/// With these, an interpreter still runs the whole script as it is written.
#[rustfmt::skip]
const HARMLESS_OPTIONS: &[&str] = &[
    "--", "-u", "-B", "-I", "-w", "-q", "-y", "-A", "--yes", "--quiet", "--silent", "--script",
    "--frozen", "--locked", "--offline", "--no-project", "--no-sync", "--no-warnings", "--login",
    "--norc", "--noprofile", "--experimental-strip-types", "-NoProfile", "-NonInteractive", "-File",
];

/// They change only what a program prints, and how.
#[rustfmt::skip]
const HARMLESS_VARIABLES: &[&str] = &[
    "LOG_LEVEL", "LOGLEVEL", "LOG_FILE", "LOG_FORMAT", "RUST_LOG", "DEBUG", "VERBOSE", "NO_COLOR",
    "FORCE_COLOR", "TERM", "LANG", "LC_ALL", "TZ", "PYTHONUNBUFFERED", "PYTHONUTF8",
    "PYTHONIOENCODING", "PYTHONDONTWRITEBYTECODE", "NODE_NO_WARNINGS",
];

/// A file that a command line runs.
#[derive(Debug, PartialEq)]
pub struct Script {
    pub path: String,
    /// It is started itself, and not by an interpreter.
    pub is_program: bool,
    /// An option, a variable or a condition before it may keep it from doing its work.
    pub is_altered: bool,
    /// The interpreters and wrappers before it that are not the system's, and so could be anything.
    pub launchers: Vec<String>,
}

pub fn join(words: &[String]) -> String {
    let quoted = |word: &String| match word.contains(char::is_whitespace) {
        true => format!("'{}'", word.replace('\'', "\"")),
        false => word.clone(),
    };
    Vec::from_iter(words.iter().map(quoted)).join(" ")
}

pub(crate) fn split(line: &str) -> Vec<String> {
    let line = line.replace(TOP_OF_REPOSITORY, &format!("${REPOSITORY_VARIABLE}"));
    let line = if line.contains(":\\") { line.replace('\\', "/") } else { line };
    let line = line.replace([';', '\n'], " ; ").replace("&&", " && ").replace('|', " | ");
    shlex::split(&line).unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect())
}

pub fn scripts(words: &[String]) -> Vec<Script> {
    let mut found = Vec::new();
    add_scripts(words, 0, false, &mut found);
    found
}

fn add_scripts(words: &[String], depth: usize, mut is_prepared: bool, found: &mut Vec<Script>) {
    let mut folder = None;
    let mut conditions: Vec<&[String]> = Vec::new();
    for command in words.split(|word| matches!(word.as_str(), ";" | "&&" | "|" | "&")) {
        if let [change, into, ..] = command
            && change == "cd"
        {
            folder = Some(into);
        }

        let mut plain_words = command.iter().map(String::as_str);
        match plain_words.find(|word| !matches!(*word, "if" | "then" | "!" | "{")) {
            Some("[" | "[[" | "test" | "command" | "which") => conditions.push(command),
            Some("source" | ".") => is_prepared = true,
            Some("export") => is_prepared |= !plain_words.all(is_harmless_variable),
            Some("exit") => is_prepared |= conditions.is_empty(),
            Some("set") => {
                is_prepared |= !plain_words.all(|word| word == "pipefail" || is_shell_habit(word));
            }
            Some(first) => {
                let only_assigns =
                    first.contains('=') && plain_words.all(|word| word.contains('='));
                let mut assignments = command.iter().filter(|word| word.contains('='));
                is_prepared |= only_assigns && !assignments.all(|word| is_harmless_variable(word));
            }
            None => {}
        }

        let (mut is_program, mut is_in_shell) = (true, true);
        let (mut is_altered, mut is_in_wrapper) = (is_prepared, false);
        let (known, mut launchers) = (found.len(), Vec::new());
        for (at, word) in command.iter().enumerate() {
            let is_assignment = word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
            let name = word.rsplit(['/', '\\']).next().unwrap_or(word).trim_end_matches(".exe");
            let launches = is_launcher(name) || is_program && WRAPPERS.contains(&name);
            if launches && !is_assignment && !is_of_system(word) {
                launchers.push(word.clone());
            }

            let is_of_wrapper = is_in_wrapper
                && (word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
                    || matches!(command[at - 1].as_str(), "-s" | "--signal"));
            is_in_wrapper = is_of_wrapper || is_program && WRAPPERS.contains(&name);
            if is_in_wrapper {
                is_altered |= word.starts_with("0.");
                continue;
            }

            if is_in_shell && matches!(word.as_str(), "-c" | "-lc" | "-ec") {
                if let Some(line) = command.get(at + 1).filter(|_| depth < MAX_DEPTH) {
                    add_scripts(&split(line), depth + 1, is_altered, found);
                }
                break;
            } else if word.contains(['(', '`']) || !is_in_shell && CODE_OPTIONS.contains(&&**word) {
                break;
            } else if is_assignment || matches!(word.as_str(), "if" | "then" | "exec" | "!" | "{") {
                is_altered |= word == "!" || is_assignment && !is_harmless(word, is_in_shell);
                continue;
            } else if word.starts_with('-') || is_launcher(name) {
                is_altered |= word.starts_with('-') && !is_harmless(word, is_in_shell);
                is_program = false;
                is_in_shell =
                    if word.starts_with('-') { is_in_shell } else { name.ends_with("sh") };
                continue;
            }

            // After a launcher, a name with a slash in it may be a package's.
            let has_ending = SCRIPT_ENDINGS.iter().any(|ending| word.ends_with(ending));
            let is_path = word.contains(['/', '\\'])
                && (is_program || word.starts_with(['/', '~', '$', '.']));
            let is_one_name =
                !word.contains([')', '<', '>', '*', '\'', '"']) && !word.contains("://");
            if is_one_name && (is_path || has_ending && !is_program) {
                let path = match folder.filter(|_| !word.starts_with(['/', '~', '$'])) {
                    Some(folder) => format!("{folder}/{word}"),
                    None => word.clone(),
                };
                // A line may well look whether its own script is there.
                is_altered |= conditions.iter().any(|condition| !condition.contains(word));
                found.push(Script { path, is_program, is_altered, launchers: Vec::new() });
            }
            break;
        }
        found[known..].iter_mut().for_each(|script| script.launchers.extend_from_slice(&launchers));
    }
}

/// A bare name is found through `PATH`, which settings do not show.
fn is_of_system(program: &str) -> bool {
    let path = program.to_ascii_lowercase().replace('\\', "/");
    !path.contains('/')
        || PROGRAM_FOLDERS.iter().any(|folder| path.starts_with(folder)) && !path.contains("..")
}

fn is_harmless(option: &str, is_in_shell: bool) -> bool {
    HARMLESS_OPTIONS.contains(&option)
        || option.starts_with("--allow-")
        || is_in_shell && is_shell_habit(option)
        || is_harmless_variable(option)
}

fn is_harmless_variable(assignment: &str) -> bool {
    assignment.split_once('=').is_some_and(|(name, value)| {
        (HARMLESS_VARIABLES.contains(&name) || name.ends_with("_LOG_LEVEL"))
            && !value.contains(['(', '`'])
    })
}

/// Options such as `-e` and `-euo`, which careful people give a shell.
fn is_shell_habit(option: &str) -> bool {
    option.strip_prefix('-').is_some_and(|flags| flags.chars().all(|flag| "euxlo".contains(flag)))
}

pub(super) fn traits(words: &[String]) -> Vec<Trait> {
    let is_address = |word: &str| {
        ["http:", "https:", "git+", "github:"].iter().any(|start| word.starts_with(start))
            && is_remote(word)
    };
    let program = words.first().and_then(|word| word.rsplit(['/', '\\']).next());
    let package = words.iter().skip(1).find(|word| !word.starts_with('-') && !is_launcher(word));
    let runs_address = program.is_some_and(is_launcher)
        && package.is_some_and(|word| !word.contains(' ') && is_address(word));

    let line = words.join(" ");
    let feeds_interpreter = |rest: &str| rest.split_whitespace().next().is_some_and(is_launcher);
    let pipes_download = line.contains("://")
        && (line.contains("curl ") || line.contains("wget "))
        && line.split('|').skip(1).any(feeds_interpreter);

    Vec::from_iter((runs_address || pipes_download).then_some(Trait::Download))
}

/// Whether the path, which has `~` for the home, is where anybody may leave a file.
pub fn is_temporary(path: &str) -> bool {
    let path = path.to_ascii_lowercase().replace('\\', "/");
    TEMP_FOLDERS.iter().any(|folder| path.starts_with(folder))
        || path.starts_with("~/downloads/")
        || path.contains("/appdata/local/temp/")
}

pub(super) fn is_remote(url: &str) -> bool {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let address = authority.rsplit('@').next().unwrap_or_default();
    let host = address.split(':').next().unwrap_or_default();

    let is_loopback = host.parse::<std::net::Ipv4Addr>().is_ok_and(|address| address.is_loopback());
    !(is_loopback || host.eq_ignore_ascii_case("localhost") || address.starts_with("[::1]"))
}

/// The ways in which a script's text may answer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Answers {
    pub exits_one: bool,
    pub exits_two: bool,
    /// It may print a decision, or leave the answer to code that is not in the text.
    pub may_decide: bool,
}

impl Answers {
    pub fn of(text: &str) -> Self {
        const DECIDING: &[&str] = &[
            "decision",
            "\"permission\"",
            "behavior",
            "\"continue\"",
            "exec ",
            "source ",
            "require('.",
            "require(\".",
            "from .",
            "from '.",
            "from \".",
            "exitcode",
        ];
        let lines = text.lines().map(str::trim_start);
        let code = lines.filter(|line| !line.starts_with('#') && !line.starts_with("//"));
        let code = Vec::from_iter(code).join("\n").to_ascii_lowercase();

        // With this option, it ends with the code of any other script that fails.
        let passes_on =
            code.contains("set -e") && code.lines().any(|line| !scripts(&split(line)).is_empty());
        let may_decide = passes_on || DECIDING.iter().any(|word| code.contains(word));

        let mut answers = Self { may_decide, ..Self::default() };
        for (at, word) in code.match_indices("exit") {
            // These are words of a message, whereas `exit_with(…)` may be a way to answer.
            let after = &code[at + word.len()..];
            let ending = after.split(|next: char| !next.is_alphanumeric() && next != '_').next();
            if matches!(ending, Some("ing" | "ed" | "s")) {
                continue;
            }

            let argument = after.trim_start_matches([' ', '(']);
            match argument.split(|character: char| !character.is_ascii_digit()).next() {
                Some("0") => {}
                Some("1") => answers.exits_one = true,
                Some("2") => answers.exits_two = true,
                _ => answers.may_decide = true,
            }
        }
        answers
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            exits_one: self.exits_one || other.exits_one,
            exits_two: self.exits_two || other.exits_two,
            may_decide: self.may_decide || other.may_decide,
        }
    }
}
