//! The strings in code that is handed to an interpreter, and the commands that they start.

use super::wrappers::Inner;
use super::{Command, Shell};
use crate::Budget;
use crate::programs::{self, Arguments, Flag, Role};

/// The string after one of these is a script, or the first word of a command.
#[rustfmt::skip]
const STARTERS: &[&str] = &[
    "system(", "popen(", "Popen(", "subprocess.run(", "subprocess.call(", "check_call(", "check_output(",
    "execSync(", "spawnSync(", "execFileSync(", "shell_exec(", "child_process.exec(", "do shell script",
];

/// A string, with the code since the string before it, and all that follows.
pub(crate) struct Literal<'a> {
    pub before: &'a str,
    pub text: &'a str,
    pub after: &'a str,
}

pub(super) fn started_by(command: &Command, budget: &Budget) -> Vec<Inner> {
    let Some(grammar) =
        programs::grammar_of(command).filter(|grammar| grammar.has(Flag::Interprets))
    else {
        return Vec::new();
    };
    let arguments = Arguments::read(grammar, &command.arguments);
    let has_file = arguments
        .first(Role::Script)
        .or(arguments.first(Role::Command))
        .is_some_and(|file| file != "-");
    let code = arguments.first(Role::Code).or(command.input.as_deref().filter(|_| !has_file));
    let literals = literals(code.filter(|code| budget.spend(code.len())).unwrap_or_default());

    let mut started = Vec::new();
    for (place, first) in literals.iter().enumerate() {
        let call = first.before.trim_end_matches(['f', '[', ' ']);
        if !STARTERS.iter().any(|starter| call.ends_with(starter)) {
            continue;
        }
        let is_listed = |next: &&Literal| next.before.trim_matches(['f', '[', ' ', '\n']) == ",";
        let listed = literals[place + 1..].iter().take_while(is_listed);
        let words: Vec<_> =
            [first].into_iter().chain(listed).map(|word| word.text.to_owned()).collect();

        started.push(match words.as_slice() {
            [script] => Inner::Script(Shell::Bash, script.clone()),
            _ => Inner::Words(words),
        });
    }
    started
}

/// A string ends with its line, so that a stray quote spoils no more than that.
pub(crate) fn literals(code: &str) -> Vec<Literal<'_>> {
    let mut literals = Vec::new();
    let mut rest = code;
    while let Some(start) = rest.find(['"', '\'', '`', '#']) {
        let (before, marked) = rest.split_at(start);
        let mark = char::from(marked.as_bytes()[0]);
        let closer = if mark == '#' { '\n' } else { mark };
        let (text, after) = marked[1..].split_once([closer, '\n']).unwrap_or((&marked[1..], ""));

        let is_comment = mark == '#'
            || before.rsplit('\n').next().is_some_and(|line| line.trim_start().starts_with("//"));
        literals.push(Literal { before, text: if is_comment { "" } else { text }, after });
        rest = after;
    }
    literals
}
