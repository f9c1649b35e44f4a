//! How data moves through a script: by pipes, by substitutions, and by files that it saves.

use std::collections::HashSet;
use std::ops::Range;

use hooktrail_actions::Act;
use hooktrail_actions::shell::{Command, SHELLS};

use super::process::Step;

#[rustfmt::skip]
const DOWNLOADERS: &[&str] = &[
    "curl", "wget", "http", "https", "xh", "fetch", "aria2c", "axel", "iwr", "irm", "invoke-webrequest",
    "invoke-restmethod", "start-bitstransfer", ".downloadstring", ".downloadfile", ".downloaddata",
];
#[rustfmt::skip]
const INTERPRETERS: &[&str] = &[
    "python", "python2", "python3", "perl", "ruby", "node", "php", "pwsh", "powershell", "source", ".",
    "osascript", "lua", "deno", "bun",
];
const EVALUATORS: &[&str] = &["eval", "iex", "invoke-expression", "[scriptblock]create"];
#[rustfmt::skip]
const DECODERS: &[(&str, &[&str])] = &[
    ("base64", &[" -d", " --decode"]), ("base32", &[" -d", " --decode"]), ("basenc", &[" -d", " --decode"]),
    ("xxd", &[" -r", " -pr"]), ("openssl", &[" -d "]), ("gpg", &[" -d ", " --decrypt"]), ("rev", &[" "]),
    ("uudecode", &[" "]), ("tr", &["n-za-m"]), ("printf", &["\\x", "\\1"]), ("echo", &["\\x"]),
    ("certutil", &["-decode"]), ("[convert]frombase64string", &[" "]),
];
#[rustfmt::skip]
const SENDING_OPTIONS: &[&str] = &[
    "-d", "-F", "-T", "--data", "--data-binary", "--data-raw", "--data-urlencode", "--form", "--json",
    "--upload-file", "--post-data", "--post-file", "--body-file", "-Body", "-InFile",
];

/// What one kind of source has given so far.
#[derive(Default)]
struct Trail {
    /// The commands that give it, in order.
    places: Vec<usize>,
    /// The names of the files that hold it.
    files: HashSet<String>,
}

pub(super) fn trace(steps: &mut [Step]) {
    let [mut downloads, mut decoded, mut credentials] = <[Trail; 3]>::default();
    for step in steps {
        step.runs_download = downloads.is_run_by(step.command);
        step.runs_decoded = decoded.is_run_by(step.command);
        step.is_fed_by_credential = credentials.reaches(step);

        downloads.follow(step, is_download(step));
        decoded.follow(step, is_decoder(step));
        credentials.follow(step, step.reads_credential && !is_contact(step));
    }
}

impl Trail {
    fn follow(&mut self, step: &Step, is_source: bool) {
        if !is_source && !self.reaches(step) {
            return;
        }
        self.places.push(step.place);
        for act in step.acts() {
            if let Act::Write { path } = act {
                self.files.insert(file_name(path));
            }
        }
    }

    fn reaches(&self, step: &Step) -> bool {
        let is_saved = |act: &Act| matches!(act, Act::Read { path } if self.holds(path));
        self.is_within(&step.command.piped_from)
            || self.is_within(&step.command.substituted_from)
            || step.acts().any(is_saved)
    }

    fn holds(&self, path: &str) -> bool {
        !self.files.is_empty() && self.files.contains(&file_name(path))
    }

    fn is_within(&self, range: &Range<usize>) -> bool {
        let first = self.places.partition_point(|place| *place < range.start);
        self.places.get(first).is_some_and(|place| range.contains(place))
    }

    fn is_run_by(&self, command: &Command) -> bool {
        if self.places.is_empty() {
            return false;
        }
        let is_piped = self.is_within(&command.piped_from);
        let is_substituted = self.is_within(&command.substituted_from);
        if command.is(EVALUATORS) {
            let is_variable = |word: &str| word.starts_with('$') && !is_substitution(word);
            return is_piped
                || is_substituted
                || command.operands().next().is_some_and(is_variable);
        }

        match program_text(command) {
            Some("-" | "/dev/stdin") => {
                is_piped
                    || is_substituted && command.input.as_deref().is_some_and(is_substitution)
                    || command.reads().any(|path| self.holds(path))
            }
            Some(text) if is_substitution(text) => is_substituted,
            Some(text) => self.holds(text),
            None if is_substitution(&command.program) => is_substituted,
            None => {
                // Windows runs a file of the working folder by its bare name.
                let is_path = command.name.contains(['/', '\\', '.']);
                is_path && self.holds(&command.name)
            }
        }
    }
}

fn is_contact(step: &Step) -> bool {
    step.acts().any(|act| matches!(act, Act::Contact { .. }))
}

/// A database's answer or a repository is not code that nobody could read.
fn is_download(step: &Step) -> bool {
    let others = ["nc", "ncat", "netcat", "socat", "dig", "aws", "gsutil", "gh", "certutil", "cat"];
    DOWNLOADERS.contains(&step.program)
        || (others.contains(&step.program) || INTERPRETERS.contains(&step.program))
            && is_contact(step)
}

fn is_decoder(step: &Step) -> bool {
    let marks = DECODERS.iter().find(|(program, _)| *program == step.program);
    marks.is_some_and(|(_, marks)| marks.iter().any(|mark| step.words.contains(mark)))
}

/// As in `curl -d @file "$URL"`.
pub(super) fn sends_to_unknown_host(step: &Step) -> bool {
    DOWNLOADERS.contains(&step.program) && step.command.has(SENDING_OPTIONS) && !is_contact(step)
}

/// Where an interpreter takes its program from: code, a file, or `-` for its input.
fn program_text(command: &Command) -> Option<&str> {
    let is_shell = command.is(SHELLS);
    let only_checks = is_shell && command.arguments.first().is_some_and(|word| word == "-n");
    if only_checks || !is_shell && !command.is(INTERPRETERS) {
        return None;
    }

    let is_input = |word: &str| word == "-" || is_shell && word == "-s";
    let is_setting = |word: &str| ["pipefail", "bypass"].contains(&&*word.to_lowercase());
    let mut words = command.arguments.iter().map(String::as_str).filter(|word| !is_setting(word));
    let word =
        words.find(|word| is_input(word) || !word.starts_with('-') || word.starts_with("-m"));
    Some(word.filter(|word| !is_input(word)).unwrap_or("-"))
}

fn is_substitution(word: &str) -> bool {
    ["$(", "<(", "`"].iter().any(|lead| word.trim_start().starts_with(lead))
}

fn file_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase()
}
