//! `prefix`: what Claude Code runs as its shell prefix under `--time-all-hooks`.
//!
//! Hooks, Bash commands, status lines and stdio MCP servers all arrive here as one command line.
//! Only a hook is wrapped. For the others this process becomes the command, having read nothing.

use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::time::Duration;

use hooktrail_core::words::Agent;
use memchr::memmem;

use super::background::is_background_hook;
use super::{Wrapped, program, run_unrecorded};
use crate::install::handlers;
use crate::platform;
use crate::state::State;

/// Hooks, status lines and servers are all written to as soon as they start.
const WAIT_FOR_INPUT: Duration = Duration::from_secs(2);

#[derive(PartialEq)]
enum Purpose {
    BashTool,
    McpServer,
    Hook,
    /// A status line, a hook in the background, or anything that cannot be told.
    Other,
}

/// `words` are those of an earlier prefix, if there was one, and then the command line.
pub fn run(state: Option<State>, words: &[OsString]) -> ! {
    let Some((line, earlier)) = words.split_last() else { std::process::exit(0) };
    let text = line.to_string_lossy().into_owned();
    let purpose = purpose(&text);
    let command = match earlier.first() {
        Some(prefix) => program(prefix, &words[1..]),
        None => without_prefix(&purpose, line),
    };
    // The shim's own hook, and one that is wrapped already, record themselves.
    if purpose != Purpose::Hook || handlers::runs_shim(&text) {
        run_unrecorded(command);
    }
    super::run(
        state,
        Wrapped { command, text, name: None, agent: Some(Agent::ClaudeCode.to_string()) },
    )
}

fn purpose(line: &str) -> Purpose {
    // Claude Code tells the project's folder to all but Bash commands, unless it has inherited it.
    let for_model = std::env::var("AI_AGENT").is_ok_and(|role| role.ends_with("_agent"));
    let wraps_tool_call = line.contains(" eval ") && line.contains("pwd -P >|");
    if std::env::var_os("CLAUDE_PROJECT_DIR").is_none() || for_model || wraps_tool_call {
        return Purpose::BashTool;
    }
    let input = platform::peek_input(WAIT_FOR_INPUT);
    let holds = |text: &str| memmem::find(&input, text.as_bytes()).is_some();
    let fired = |event: &str| holds(&format!(r#""hook_event_name":"{event}""#));
    if holds(r#""hook_event_name":"#) {
        let untimed = fired("Status") || is_background_hook(line, fired);
        if untimed { Purpose::Other } else { Purpose::Hook }
    } else if holds(r#""jsonrpc":"#) {
        Purpose::McpServer
    } else {
        Purpose::Other
    }
}

/// The command as Claude Code would have run it with no prefix set.
fn without_prefix(purpose: &Purpose, line: &OsStr) -> Command {
    match purpose {
        Purpose::BashTool => {
            // Claude Code sets it to the shell that it has chosen.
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
