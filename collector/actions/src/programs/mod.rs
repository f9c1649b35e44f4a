//! What the arguments of everyday programs mean. The knowledge is in `tables/`.

mod arguments;
mod roles;
mod table;

use std::sync::LazyLock;

pub(crate) use arguments::Arguments;
pub(crate) use roles::{Flag, Role};
pub(crate) use table::{Grammar, Style};

use crate::shell::{Command, Shell};
use table::Table;

static PROGRAMS: LazyLock<Table> = LazyLock::new(|| {
    table::load(&[
        include_str!("../../tables/wrappers.txt"),
        include_str!("../../tables/files.txt"),
        include_str!("../../tables/interpreters.txt"),
        include_str!("../../tables/network.txt"),
        include_str!("../../tables/git.txt"),
        include_str!("../../tables/containers.txt"),
        include_str!("../../tables/packages.txt"),
    ])
});
static CMDLETS: LazyLock<Table> =
    LazyLock::new(|| table::load(&[include_str!("../../tables/powershell.txt")]));
static CMD_BUILTINS: LazyLock<Table> =
    LazyLock::new(|| table::load(&[include_str!("../../tables/cmd.txt")]));

/// These show that `curl` or `wget` is Windows PowerShell's alias, and not the program.
const WEB_PARAMETERS: &[&str] = &["-uri", "-outfile", "-usebasicparsing", "-method", "-infile"];

pub(crate) fn grammar_of(command: &Command) -> Option<&'static Grammar> {
    let program = command.program.as_str();
    let is_bare = command.name.len() == program.len();
    let is_web_parameter =
        |word: &String| WEB_PARAMETERS.iter().any(|name| name.eq_ignore_ascii_case(word));

    let built_in = match command.shell {
        Shell::PowerShell if command.is(&["curl", "wget"]) => {
            cmdlet("iwr").filter(|_| command.arguments.iter().any(is_web_parameter))
        }
        Shell::PowerShell => cmdlet(program),
        Shell::Cmd => CMD_BUILTINS.get(program),
        Shell::Bash => None,
    };
    let without_version = || program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    built_in
        .filter(|_| is_bare)
        .or_else(|| PROGRAMS.get(program))
        .or_else(|| PROGRAMS.get(without_version()))
}

/// By its name or an alias, in lower case.
pub(crate) fn cmdlet(name: &str) -> Option<&'static Grammar> {
    CMDLETS.get(name)
}
