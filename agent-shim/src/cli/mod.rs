//! The command line. What an agent runs never fails on its arguments, and nothing here exits 2,
//! which to an agent means "block".

mod for_agents;
mod for_people;

use std::ffi::OsString;
use std::io::IsTerminal;

use hooktrail_core::launcher;

use crate::platform;

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;

fn usage() {
    say!(
        "{}",
        include_str!("usage.txt").trim_end().replace("{agents}", &for_people::agent_names())
    );
}

/// Returns the exit code.
pub fn main() -> u8 {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let command = arguments.first().map(|word| word.to_string_lossy()).unwrap_or_default();
    let rest = arguments.get(1..).unwrap_or_default();
    match &*command {
        "hook" => for_agents::hook(rest),
        "wrap" => return for_agents::wrap(rest),
        "prefix" => for_agents::prefix(rest),
        "ready" if platform::is_own_program_whole() => return launcher::READY,
        "ready" => return FAILURE,
        "ship" => for_agents::ship(rest),
        "help" | "--help" | "-h" => usage(),
        "--version" | "-V" => say!("hooktrail-shim {}", env!("CARGO_PKG_VERSION")),
        // Some clients run a hook's program without its arguments.
        "" if std::io::stdin().is_terminal() => usage(),
        _ if command.is_empty()
            || (command.starts_with('-') && !std::io::stdin().is_terminal()) =>
        {
            for_agents::hook(&arguments);
        }
        _ if rest.iter().any(|word| word == "--help" || word == "-h") => usage(),
        _ => {
            if let Err(error) = for_people::run(&command, rest) {
                complain!("hooktrail-shim: {error:#}");
                return FAILURE;
            }
        }
    }
    SUCCESS
}
