//! Programs that run another command.

use std::sync::Arc;

use super::expand::WORD_UNITS;
use super::{Command, Gap, Shell, inline, windows};
use crate::Budget;
use crate::programs::{self, Arguments, Flag, Role};

pub const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh"];

const XARGS_OPTIONS: &[&str] = &["-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s"];
const SHELL_OPTIONS: &[&str] = &["-o", "-O", "--rcfile", "--init-file"];
const STANDARD_INPUT: &[&str] = &["/dev/stdin", "/dev/fd/0"];

pub(super) enum Inner {
    Words(Vec<String>),
    /// In a container, whose working folder is not the project.
    Contained(Vec<String>),
    /// For a shell of its own.
    Script(Shell, String),
    /// For a shell on another machine.
    Remote(String),
    /// Something runs that cannot be read.
    Unread(Gap),
    /// For the same shell, so that its `cd`s and assignments last.
    Evaluated(String),
    /// A script that a shell reads from its standard input.
    Input(Arc<str>),
}

/// Pays for whatever may be longer than the command's own words.
pub(super) fn started_by(command: &Command, budget: &Budget) -> Vec<Inner> {
    match command.program.as_str() {
        "find" if command.shell != Shell::Cmd => started_by_find(command, budget),
        "xargs" => started_by_xargs(command, budget),
        _ => {
            inner(command).map_or_else(|| inline::started_by(command, budget), |inner| vec![inner])
        }
    }
}

fn inner(command: &Command) -> Option<Inner> {
    let arguments = command.arguments.as_slice();
    let typed = || command.input.clone().map(Inner::Input);
    match command.program.as_str() {
        "eval" => Some(Inner::Evaluated(skip_options(arguments, &[]).join(" "))),
        "source" | "." if command.has(STANDARD_INPUT) => typed(),
        "trap" => match skip_options(arguments, &[]) {
            [action, _signal, ..] => Some(Inner::Script(Shell::Bash, action.clone())),
            _ => None,
        },
        "su" | "runuser" | "script" | "flock" if command.has(&["-c", "--command"]) => command
            .values(&["-c", "--command"])
            .next()
            .map(|text| Inner::Script(Shell::Bash, text.to_owned())),
        "su" => typed(),
        "env" if arguments.first().is_some_and(|option| option == "-S") => script(&arguments[1..]),
        "yarn" if arguments.len() > 2 && arguments[0] == "workspace" => {
            Some(Inner::Words([&["yarn".to_owned()], &arguments[2..]].concat()))
        }
        "pwsh" | "powershell" => windows::started_by_powershell(command),
        "cmd" => windows::started_by_cmd(command),
        program if SHELLS.contains(&program) => started_by_shell(command),
        _ => started_by_table(command),
    }
}

/// What the tables say that a program starts.
fn started_by_table(command: &Command) -> Option<Inner> {
    let grammar = programs::grammar_of(command)?;
    if matches!(grammar.name, "invoke-expression" | "start-process") {
        return windows::started_by_cmdlet(grammar, command);
    }
    let arguments = Arguments::read(grammar, &command.arguments);
    if arguments.has(Flag::Inert) {
        return None;
    }

    let is_elsewhere = arguments.has(Flag::Elsewhere);
    let as_words = if is_elsewhere { Inner::Contained } else { Inner::Words };
    if arguments.has(Flag::UntilDashes)
        && let Some(words) = after(&command.arguments, &["--"])
    {
        return Some(as_words(words.to_vec()));
    }

    let with_rest = |first: &str| [&[first.to_owned()], arguments.rest].concat();
    let as_script =
        |text| if is_elsewhere { Inner::Remote(text) } else { Inner::Script(Shell::Bash, text) };
    let started = arguments.values.iter().find_map(|&(role, word)| match role {
        Role::Command => Some(as_words(with_rest(word))),
        Role::Tool(_) => Some(as_words(with_rest(word.split(['=', '[']).next()?))),
        Role::Shell => Some(as_script(word.to_owned())),
        Role::ShellWords if command.is(&["wsl"]) && !arguments.rest.is_empty() => {
            Some(as_words(with_rest(word)))
        }
        Role::ShellWords => Some(as_script(with_rest(word).join(" "))),
        _ => None,
    });

    let opens_shell =
        command.is(&["ssh"]) || command.is(&["sudo"]) && command.has_letter(&['i', 's']);
    started.or_else(|| command.input.clone().filter(|_| opens_shell).map(Inner::Input))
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
        Some(text) if has('c') => Some(Inner::Script(Shell::Bash, text.clone())),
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
    (!words.is_empty()).then(|| Inner::Script(Shell::Bash, words.join(" ")))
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
