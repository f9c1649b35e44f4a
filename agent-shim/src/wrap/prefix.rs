//! `prefix`: what an agent runs as its shell prefix under `--time-all-hooks`.
//!
//! Only a hook is wrapped. For any other command this process becomes it, having read nothing.

use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::time::Duration;

use hooktrail_core::dialects::handlers;
use hooktrail_core::dialects::{self, Purpose};

use super::{Wrapped, program, run_unrecorded};
use crate::machine::ThisMachine;
use crate::platform;
use crate::state::State;

/// Hooks, status lines and servers are all written to as soon as they start.
const WAIT_FOR_INPUT: Duration = Duration::from_secs(2);

/// `words` are those of an earlier prefix, if there was one, and then the command line.
pub fn run(state: Option<State>, words: &[OsString]) -> ! {
    let Some((line, earlier)) = words.split_last() else { std::process::exit(0) };
    let text = line.to_string_lossy().into_owned();
    let peek = || platform::peek_input(WAIT_FOR_INPUT);
    let found = dialects::all_installable().find_map(|dialect| {
        let prefix = dialect.profile().shell_prefix.as_ref()?;
        Some((Some(dialect.name().to_owned()), (prefix.purpose)(&ThisMachine, &text, &peek)))
    });
    let (agent, purpose) = found.unwrap_or((None, Purpose::Other));

    let command = match earlier.first() {
        Some(prefix) => program(prefix, &words[1..]),
        None => without_prefix(&purpose, line),
    };
    // The shim's own hook, and one that is wrapped already, record themselves.
    if purpose != Purpose::Hook || handlers::runs_shim(&text) {
        run_unrecorded(command);
    }
    super::run(state, Wrapped { command, text, name: None, agent, fails_closed: false })
}

/// The command as the agent would have run it with no prefix set.
fn without_prefix(purpose: &Purpose, line: &OsStr) -> Command {
    match purpose {
        Purpose::ShellTool => {
            // The agent sets it to the shell that it has chosen.
            let shell = std::env::var_os("SHELL").unwrap_or_else(|| "bash".into());
            program(&shell, &["-c".into(), line.to_owned()])
        }
        Purpose::McpServer => {
            let words = line.to_str().and_then(shlex::split).unwrap_or_default();
            let words: Vec<OsString> = words.into_iter().map(OsString::from).collect();
            words
                .split_first()
                .map_or_else(|| platform::default_shell(line), |(name, rest)| program(name, rest))
        }
        Purpose::Hook | Purpose::Other => platform::default_shell(line),
    }
}
