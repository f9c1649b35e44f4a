//! Programs that run another command.

use std::sync::Arc;

use super::Command;
use super::expand::WORD_UNITS;
use crate::Budget;

pub const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh"];

/// A program, its options that take a value, and how many operands come before the command.
#[rustfmt::skip]
const PREFIXES: &[(&str, &[&str], usize)] = &[
    ("sudo", &["-u", "-g", "-h", "-p", "-C", "-D", "-R", "-T", "-U", "--user", "--group"], 0),
    ("doas", &["-u", "-C"], 0), ("pkexec", &["--user"], 0), ("runuser", &["-u", "-g"], 0),
    ("env", &["-u", "-C", "--unset", "--chdir"], 0), ("gosu", &[], 1),
    ("exec", &["-a"], 0), ("command", &[], 0), ("builtin", &[], 0), ("busybox", &[], 0),
    ("nohup", &[], 0), ("setsid", &[], 0), ("time", &["-f", "-o"], 0), ("nice", &["-n"], 0),
    ("ionice", &["-c", "-n"], 0), ("stdbuf", &["-i", "-o", "-e"], 0), ("caffeinate", &["-t"], 0),
    ("timeout", TIMEOUT_OPTIONS, 1), ("gtimeout", TIMEOUT_OPTIONS, 1), ("chroot", &[], 1),
    ("taskset", &[], 1), ("unshare", &[], 0), ("nsenter", &["-t", "--target"], 0),
    ("flock", &["-w", "-E"], 1), ("strace", &["-e", "-o", "-s", "-p"], 0),
    ("npx", &["-p", "--package"], 0), ("bunx", &["-p", "--package"], 0),
    ("uvx", &["--from", "--with", "--python"], 0),
];
const TIMEOUT_OPTIONS: &[&str] = &["-k", "-s", "--signal", "--kill-after"];
const XARGS_OPTIONS: &[&str] = &["-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s"];
const SHELL_OPTIONS: &[&str] = &["-o", "-O", "--rcfile", "--init-file"];
/// Each runs a command in an environment of its own, after `run`, `exec` or `dlx`.
const RUNNERS: &[&str] =
    &["uv", "poetry", "pipenv", "pdm", "conda", "bundle", "pnpm", "yarn", "npm"];
const RUNNER_OPTIONS: &[&str] = &["-n", "--name", "--with", "--python", "--project", "--package"];
/// Each takes words of its own up to `--`.
const LOADERS: &[&str] = &["aws-vault", "op", "doppler", "mise", "direnv", "dotenv"];
#[rustfmt::skip]
const SSH_OPTIONS: &[&str] = &[
    "-b", "-c", "-D", "-E", "-e", "-F", "-i", "-J", "-L", "-l", "-m", "-O", "-o", "-p", "-R", "-S",
    "-W",
];
#[rustfmt::skip]
const CONTAINER_OPTIONS: &[&str] = &[
    "-e", "--env", "--env-file", "-u", "--user", "-w", "--workdir", "-v", "--volume", "-p", "--name",
    "--network", "--mount", "--platform",
];
const STANDARD_INPUT: &[&str] = &["/dev/stdin", "/dev/fd/0"];

pub(super) enum Inner {
    Words(Vec<String>),
    /// In a container, whose working folder is not the project.
    Contained(Vec<String>),
    /// For a shell of its own.
    Script(String),
    /// For the same shell, so that its `cd`s and assignments last.
    Evaluated(String),
    /// A script that a shell reads from its standard input.
    Input(Arc<str>),
}

/// Pays for whatever may be longer than the command's own words.
pub(super) fn started_by(command: &Command, budget: &Budget) -> Vec<Inner> {
    match command.program.as_str() {
        "find" => started_by_find(command, budget),
        "xargs" => started_by_xargs(command, budget),
        _ => inner(command).into_iter().collect(),
    }
}

fn inner(command: &Command) -> Option<Inner> {
    let arguments = command.arguments.as_slice();
    let typed = || command.input.clone().map(Inner::Input);
    match command.program.as_str() {
        "eval" => Some(Inner::Evaluated(skip_options(arguments, &[]).join(" "))),
        "source" | "." if command.has(STANDARD_INPUT) => typed(),
        "trap" => match skip_options(arguments, &[]) {
            [action, _signal, ..] => Some(Inner::Script(action.clone())),
            _ => None,
        },
        "watch" => script(skip_options(arguments, &["-n"])),
        "ssh" => {
            let remote = skip_options(arguments, SSH_OPTIONS).get(1..)?;
            script(skip_options(remote, SSH_OPTIONS)).or_else(typed)
        }
        "su" | "runuser" | "script" | "flock" if command.has(&["-c", "--command"]) => {
            command.values(&["-c", "--command"]).next().map(|text| Inner::Script(text.to_owned()))
        }
        "su" => typed(),
        "env" if arguments.first().is_some_and(|option| option == "-S") => script(&arguments[1..]),
        "command" if arguments.first().is_some_and(|word| word.eq_ignore_ascii_case("-v")) => None,
        "kubectl" if command.has(&["exec"]) => {
            Some(Inner::Contained(after(arguments, &["--"])?.to_vec()))
        }
        "docker" | "podman" | "docker-compose" | "podman-compose" => {
            let rest = skip_options(after(arguments, &["exec", "run"])?, CONTAINER_OPTIONS);
            Some(Inner::Contained(rest.get(1..)?.to_vec()))
        }
        // What follows is a script of the package, and no program.
        "npm" if command.operands().next() == Some("run") => None,
        program if RUNNERS.contains(&program) || LOADERS.contains(&program) => {
            let rest = after(arguments, &["--"]).filter(|_| LOADERS.contains(&program));
            let rest = rest.or_else(|| after(arguments, &["run", "exec", "dlx"]))?;
            Some(Inner::Words(skip_options(rest, RUNNER_OPTIONS).to_vec()))
        }
        "pwsh" | "powershell" => {
            let is_option = |word: &String| ["-c", "-command"].contains(&&*word.to_lowercase());
            script(&arguments[arguments.iter().position(is_option)? + 1..])
        }
        program if SHELLS.contains(&program) => started_by_shell(command),
        program => {
            let (_, options, operands) = PREFIXES.iter().find(|(name, ..)| *name == program)?;
            match skip_options(arguments, options).get(*operands..)? {
                [] if program == "sudo" && command.has_letter(&['i', 's']) => typed(),
                rest => Some(Inner::Words(rest.to_vec())),
            }
        }
    }
}

fn started_by_shell(shell: &Command) -> Option<Inner> {
    let mut operands = skip_options(&shell.arguments, SHELL_OPTIONS);
    while let [option, rest @ ..] = operands
        && option.starts_with('+')
    {
        let skipped = usize::from(option.ends_with(['o', 'O']));
        operands = skip_options(rest.get(skipped..).unwrap_or_default(), SHELL_OPTIONS);
    }

    let options = &shell.arguments[..shell.arguments.len() - operands.len()];
    let has = |letter| options.iter().any(|option| is_cluster(option) && option.contains(letter));
    match operands.first() {
        Some(text) if has('c') => Some(Inner::Script(text.clone())),
        Some(file) if !has('s') && !STANDARD_INPUT.contains(&file.as_str()) => None,
        _ => shell.input.clone().map(Inner::Input),
    }
}

/// The pattern of `-name` stands for the files that are found.
fn started_by_find(find: &Command, budget: &Budget) -> Vec<Inner> {
    let found = find.values(&["-name", "-iname"]).next().unwrap_or("{}");
    let actions = find.arguments.split(|word| word == ";" || word == "+");
    let commands =
        actions.filter_map(|words| after(words, &["-exec", "-execdir", "-ok", "-okdir"]));
    commands.map_while(|words| filled_in(words, "{}", found, budget)).map(Inner::Words).collect()
}

fn started_by_xargs(xargs: &Command, budget: &Budget) -> Vec<Inner> {
    let words = skip_options(&xargs.arguments, XARGS_OPTIONS);
    let input = xargs.input.as_deref().unwrap_or_default().trim();
    if words.is_empty() || !budget.spend(xargs.input.as_deref().map_or(0, str::len)) {
        return Vec::new();
    }

    let options = &xargs.arguments[..xargs.arguments.len() - words.len()];
    let attached = options.iter().find_map(|option| option.strip_prefix("-I"));
    let placeholder =
        after(options, &["-I"]).and_then(<[_]>::first).map(String::as_str).or(attached);
    if let Some(placeholder) = placeholder.filter(|text| !text.is_empty() && !input.is_empty()) {
        let commands = input.lines().map_while(|line| filled_in(words, placeholder, line, budget));
        return commands.map(Inner::Words).collect();
    }

    let piped = input.split_whitespace().take_while(|_| budget.spend(WORD_UNITS));
    vec![Inner::Words(words.iter().cloned().chain(piped.map(str::to_owned)).collect())]
}

fn filled_in(words: &[String], mark: &str, value: &str, budget: &Budget) -> Option<Vec<String>> {
    let fill = |word: &String| {
        let added = word.matches(mark).count().saturating_mul(value.len());
        let units = added.saturating_add(WORD_UNITS + word.len() + mark.len());
        budget.spend(units).then(|| word.replace(mark, value))
    };
    words.iter().map(fill).collect()
}

fn script(words: &[String]) -> Option<Inner> {
    (!words.is_empty()).then(|| Inner::Script(words.join(" ")))
}

/// The words after the first of these marks.
fn after<'a>(words: &'a [String], marks: &[&str]) -> Option<&'a [String]> {
    Some(&words[words.iter().position(|word| marks.contains(&word.as_str()))? + 1..])
}

fn skip_options<'a>(mut arguments: &'a [String], with_value: &[&str]) -> &'a [String] {
    while let [option, rest @ ..] = arguments
        && option.starts_with('-')
    {
        if option == "--" {
            return rest;
        }
        arguments = rest.get(usize::from(takes_value(option, with_value))..).unwrap_or_default();
    }
    arguments
}

/// In a cluster such as `-Eu`, the first letter that takes a value takes the rest of the word, or
/// else the next word.
fn takes_value(option: &str, with_value: &[&str]) -> bool {
    if !is_cluster(option) {
        return with_value.contains(&option);
    }
    let is_listed = |letter| with_value.iter().any(|listed| listed.as_bytes() == [b'-', letter]);
    option.bytes().position(is_listed) == Some(option.len() - 1)
}

fn is_cluster(option: &str) -> bool {
    option.starts_with('-') && !option.starts_with("--")
}
