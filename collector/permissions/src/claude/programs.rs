//! What Claude Code knows about particular programs.

use hooktrail_actions::shell::TypedWord;

use super::Access;
use crate::Verdict;
use crate::codex::file_name;

/// A program that runs the rest of its words.
pub(super) struct Wrapper {
    name: &'static str,
    with_value: &'static [&'static str],
    /// How many words it takes for itself, such as a duration.
    operands: usize,
    pub allowing: Allowing,
}

/// What becomes of a wrapper when allow rules are consulted. Deny rules look through them all.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Allowing {
    Stripped,
    Kept,
    /// Only a rule for the exact command allows it.
    Unchecked,
}

const fn wrapper(
    name: &'static str,
    with_value: &'static [&'static str],
    operands: usize,
    allowing: Allowing,
) -> Wrapper {
    Wrapper { name, with_value, operands, allowing }
}

#[rustfmt::skip]
const WRAPPERS: &[Wrapper] = &[
    wrapper("timeout", &["-k", "-s", "--signal", "--kill-after"], 1, Allowing::Stripped),
    wrapper("time", &[], 0, Allowing::Stripped),
    wrapper("nice", &["-n"], 0, Allowing::Stripped),
    wrapper("nohup", &[], 0, Allowing::Stripped),
    wrapper("stdbuf", &["-i", "-o", "-e"], 0, Allowing::Stripped),
    wrapper("command", &[], 0, Allowing::Stripped),
    wrapper("builtin", &[], 0, Allowing::Stripped),
    wrapper("noglob", &[], 0, Allowing::Stripped),
    wrapper("xargs", &["-n", "-I", "-P", "-L", "-d", "-a", "-s"], 0, Allowing::Kept),
    wrapper("env", &["-u", "-C"], 0, Allowing::Kept),
    wrapper("sudo", &["-u", "-g"], 0, Allowing::Kept),
    wrapper("doas", &["-u"], 0, Allowing::Kept),
    wrapper("pkexec", &["--user"], 0, Allowing::Kept),
    wrapper("exec", &["-a"], 0, Allowing::Unchecked),
    wrapper("setsid", &[], 0, Allowing::Unchecked),
    wrapper("ionice", &["-c", "-n"], 0, Allowing::Unchecked),
    wrapper("watch", &["-n"], 0, Allowing::Unchecked),
    wrapper("strace", &["-e", "-o"], 0, Allowing::Unchecked),
    wrapper("ltrace", &["-e", "-o"], 0, Allowing::Unchecked),
    wrapper("nsenter", &["-t"], 0, Allowing::Unchecked),
    wrapper("unshare", &[], 0, Allowing::Unchecked),
    wrapper("flock", &["-w"], 1, Allowing::Unchecked),
    wrapper("taskset", &[], 1, Allowing::Unchecked),
    wrapper("chrt", &[], 1, Allowing::Unchecked),
];

/// They run text, which deny rules do not look into.
const EVALUATORS: &[&str] = &["eval", "trap", "script"];
/// Of these, it was not established whether a wildcard allows them.
const UNTRIED_BUILTINS: &[&str] =
    &["source", ".", "alias", "let", "read", "mapfile", "enable", "hash", "pushd", "popd"];
const FIND_ACTIONS: &[&str] =
    &["-exec", "-execdir", "-ok", "-okdir", "-delete", "-fprint", "-fprint0", "-fprintf", "-fls"];

/// An allow rule looks past these before a command.
#[rustfmt::skip]
const HARMLESS_VARIABLES: &[&str] = &[
    "NODE_ENV", "CI", "RUST_LOG", "RUST_BACKTRACE", "NO_COLOR", "FORCE_COLOR", "TZ", "TERM",
    "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "GOOS", "GOARCH", "CGO_ENABLED",
];
/// The starts of names that may be on Claude Code's list too.
const LIKE_HARMLESS: &[&str] = &[
    "LANG",
    "LC_",
    "GO",
    "PYTEST",
    "COL",
    "LS",
    "GREP",
    "GCC",
    "TIME",
    "BLOCK",
    "CHARSET",
    "LINES",
    "ANTHROPIC",
    "CLICOLOR",
    "DEBIAN",
    "GIT_TERM",
];

/// Commands that need no rule: the first words, and the options with which that is sure.
#[rustfmt::skip]
const FREE: &[(&str, &str)] = &[
    ("echo", "-e -n"), ("printf", ""), ("pwd", ""), ("whoami", ""), ("true", ""), ("false", ""),
    ("sleep", ""), ("which", ""), ("basename", ""), ("seq", ""), ("id", ""), ("uname", "-a"),
    ("test", "-d -f -e"), ("[", "-d -f -e"), ("ls", "-l -a -la -al -lh -1"), ("cat", "-n"),
    ("head", "-n -c -N"), ("tail", "-n -c -N"), ("wc", "-l -c -w"), ("sort", "-r -n -u -rn"),
    ("grep", "-v -i -n -r -E -c -l -o -rn -rniE -A -B -C -AN -BN -CN"), ("rg", "-n -i -l"),
    ("uniq", "-c"), ("tr", "-d"), ("cut", "-d: -fN"), ("jq", "-r"), ("nl", ""), ("diff", ""),
    ("stat", ""), ("du", "-sh"), ("file", ""), ("find", "-name -type -maxdepth"),
    ("git status", "-s -sb --short"), ("git diff", "--stat --cached --name-only"),
    ("git log", "--oneline -n -N"), ("git show", "--stat"), ("git rev-parse", ""),
];
/// These only read too, or some of their subcommands do, so they may need no rule.
#[rustfmt::skip]
const PERHAPS_FREE: &[&str] = &[
    "date", "sed", "ps", "tree", "hostname", "dirname", "realpath", "readlink", "df", "free",
    "uptime", "nproc", "groups", "locale", "type", "expr", "cmp", "comm", "column", "paste", "tac",
    "rev", "fold", "fmt", "expand", "unexpand", "pr", "numfmt", "tsort", "od", "hexdump", "xxd",
    "strings", "base64", "md5sum", "sha1sum", "sha256sum", "egrep", "fgrep", "fd", "fdfind", "man",
    "help", "info", "history", "cal", "arch", "getconf", "tput", "lsof", "pgrep", "netstat", "ss",
    "ip", "ifconfig", "xargs", "command", "pyright", "docker ps", "docker images", "docker logs",
    "docker inspect", "git branch", "git remote", "git tag", "git blame", "git ls-files",
    "git ls-remote", "git ls-tree", "git config", "git stash list", "git stash show", "git reflog",
    "git shortlog", "git describe", "git grep", "git rev-list", "git cat-file", "git merge-base",
    "git for-each-ref", "git worktree list", "git -C", "git --no-pager",
];

/// Their operands are held against the project's folder and against rules for paths.
#[rustfmt::skip]
const READERS: &[&str] = &[
    "cat", "head", "tail", "wc", "sort", "uniq", "ls", "grep", "rg", "sed", "jq", "awk", "diff",
    "stat", "file", "nl", "cut", "find", "cd", "cp", "mv",
];
const WRITERS: &[&str] = &["touch", "mkdir", "rm", "rmdir", "tee", "cp", "mv"];
/// Their first operand is a pattern or a program.
const WITH_PATTERN: &[&str] = &["grep", "rg", "sed", "jq", "awk"];

impl Wrapper {
    pub fn of(words: &[TypedWord]) -> Option<&'static Self> {
        let name = file_name(&words.first()?.value);
        let only_looks = words.get(1).is_some_and(|word| word.value.eq_ignore_ascii_case("-v"));
        WRAPPERS.iter().find(|wrapper| wrapper.name == name && !(name == "command" && only_looks))
    }

    /// The command that it starts.
    pub fn inner<'a>(&self, words: &'a [TypedWord]) -> &'a [TypedWord] {
        let mut rest = &words[1..];
        while let [option, after @ ..] = rest
            && option.value.starts_with('-')
        {
            let skipped = usize::from(self.with_value.contains(&option.value.as_str()));
            rest = after.get(skipped..).unwrap_or_default();
        }
        rest.get(self.operands..).unwrap_or_default()
    }
}

/// The name that an assignment sets.
pub(super) fn assigned(word: &TypedWord) -> Option<&str> {
    let name = word.typed.split_once('=')?.0.trim_end_matches('+');
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    (!name.is_empty() && name.chars().all(is_in_name)).then_some(name)
}

pub(super) fn is_harmless_assignment(word: &TypedWord) -> Verdict {
    let Some(name) = assigned(word) else { return Verdict::No };
    let is_simple = word
        .typed
        .chars()
        .all(|letter| letter.is_ascii_alphanumeric() || "=_./:-".contains(letter));
    let is_listed =
        HARMLESS_VARIABLES.contains(&name) || ["LANG=C", "LC_ALL=C"].contains(&word.typed.as_str());

    let may_be_listed = LIKE_HARMLESS.iter().any(|start| name.starts_with(start));
    Verdict::from(is_listed).doubted_if(!is_simple).max(Verdict::perhaps(may_be_listed))
}

/// Whether only a rule for the exact command allows it.
pub(super) fn is_unchecked(words: &[&str]) -> Verdict {
    let Some((program, arguments)) = words.split_first() else { return Verdict::No };
    let has = |options: &[&str]| arguments.iter().any(|word| options.contains(word));

    let is_sure = EVALUATORS.contains(program)
        || (*program == "find" && has(FIND_ACTIONS))
        || (*program == "env" && has(&["-S"]));
    Verdict::from(is_sure).max(Verdict::perhaps(UNTRIED_BUILTINS.contains(program)))
}

/// Whether it runs without any rule, if its paths are in the project.
pub(super) fn is_free(words: &[&str]) -> Verdict {
    let after = |start: &str| {
        let length = start.split(' ').count();
        words
            .split_at_checked(length)
            .filter(|(first, _)| start.split(' ').eq(first.iter().copied()))
    };

    if let Some((options, (_, arguments))) =
        FREE.iter().find_map(|(start, options)| Some((options, after(start)?)))
    {
        let is_listed = |option: &&str| {
            let letters = option.trim_end_matches(|letter: char| letter.is_ascii_digit());
            let with_number = format!("{letters}N");
            options
                .split(' ')
                .any(|listed| listed == *option || (listed == with_number && letters != *option))
        };
        let is_sure = arguments.iter().filter(|word| word.starts_with('-')).all(is_listed);
        return Verdict::Yes.doubted_if(!is_sure);
    }

    match words {
        [] | ["cd", ..] | ["date"] => Verdict::Yes,
        ["sed", "-n", lines, ..] if is_range_of_lines(lines) => Verdict::Yes,
        ["sed", ..] if edits_in_place(words) => Verdict::No,
        [_, "--version" | "-v" | "-V" | "--help" | "-h"] => Verdict::CannotTell,
        _ => Verdict::perhaps(PERHAPS_FREE.iter().any(|start| after(start).is_some())),
    }
}

fn is_range_of_lines(program: &str) -> bool {
    let lines = program.strip_suffix('p').unwrap_or("?");
    lines.chars().all(|letter| letter.is_ascii_digit() || letter == ',')
}

fn edits_in_place(words: &[&str]) -> bool {
    words.first() == Some(&"sed")
        && words.iter().any(|word| word.starts_with("-i") || *word == "--in-place")
}

/// The places of the words that name files, and what is done with each.
pub(super) fn operands(words: &[&str]) -> Vec<(usize, Access)> {
    let Some(program) = words.first() else { return Vec::new() };
    let is_option = |place: &usize| words[*place].starts_with('-');
    let places: Vec<usize> = match *program {
        "find" => (1..words.len()).take_while(|place| !is_option(place)).collect(),
        _ => (1..words.len()).filter(|place| !is_option(place)).collect(),
    };
    let places = places.get(usize::from(WITH_PATTERN.contains(program))..).unwrap_or_default();

    let access = |place: &usize| {
        let is_copied = *program == "cp" && Some(place) != places.last();
        if (WRITERS.contains(program) && !is_copied) || edits_in_place(words) {
            Some((*place, Access::Edit))
        } else {
            READERS.contains(program).then_some((*place, Access::Read))
        }
    };
    places.iter().filter_map(access).collect()
}
