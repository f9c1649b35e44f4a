//! `wrap`: runs somebody else's hook, unnoticed by the agent, and records its time and verdict.
//!
//! Recording comes second. Whatever goes wrong with it, the hook runs and its answer stands.

pub mod parent;
pub mod prefix;
mod recorder;
mod scripts;

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Command;

use self::recorder::Recorder;
use crate::platform::{self, Relay};
use crate::state::State;

/// How the words after `--` are run.
#[derive(Default)]
pub enum Form {
    /// As a program and its arguments, unless there is only one word, which holds shell syntax and
    /// names no file. That is a command line for the system's shell.
    #[default]
    AsWritten,
    /// Always as a program and its arguments.
    Exec,
    /// As a command line for this shell.
    Shell(OsString),
}

/// The hook, as it is run and as it is shown.
pub struct Wrapped {
    pub command: Command,
    pub text: String,
    pub name: Option<String>,
    pub agent: Option<String>,
    /// Its agent is set to block when it fails.
    pub fails_closed: bool,
}

impl Wrapped {
    /// `None` if there are no words.
    pub fn new(form: Form, words: &[OsString]) -> Option<Self> {
        let (first, rest) = words.split_first()?;
        let texts: Vec<String> =
            words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let (command, text) = match form {
            // A shell that is not POSIX may have left `$0` empty.
            Form::Shell(shell) if shell.is_empty() => {
                (platform::default_shell(first), texts.join(" "))
            }
            Form::Shell(shell) => {
                (program(&shell, &[&["-c".into()], words].concat()), texts.join(" "))
            }
            Form::AsWritten if rest.is_empty() && is_command_line(first) => {
                (platform::default_shell(first), texts.join(" "))
            }
            // Each is spelled as a transcript spells it, so that the hook has one name in both.
            Form::AsWritten => (program(first, rest), crate::shell::join(&texts)),
            Form::Exec => (program(first, rest), texts.join(" ")),
        };
        Some(Self { command, text, name: None, agent: None, fails_closed: false })
    }
}

fn program(name: &OsStr, arguments: &[OsString]) -> Command {
    let mut command = Command::new(name);
    command.args(arguments);
    command
}

fn is_command_line(word: &OsStr) -> bool {
    let has_syntax = word
        .to_string_lossy()
        .contains(|c: char| c.is_whitespace() || "|&;<>()$`\"'*?~=".contains(c));
    has_syntax && !Path::new(word).is_file()
}

pub fn run(state: Option<State>, mut hook: Wrapped) -> ! {
    let words = [hook.command.get_program()].into_iter().chain(hook.command.get_args());
    let words: Vec<String> = words.map(|word| word.to_string_lossy().into_owned()).collect();
    if parent::interest(&words) != parent::Interest::None {
        run_unrecorded(hook.command);
    }

    let recorder = state.and_then(|state| Recorder::new(state, &hook));
    let Some(mut recorder) = recorder else { run_unrecorded(hook.command) };
    let mut relay = match Relay::start(&mut hook.command) {
        Ok(relay) => relay,
        Err(error) => {
            let (code, message) = could_not_start(&hook.command, &error);
            recorder.never_started(code, &message);
            std::process::exit(code)
        }
    };
    let Ok((ending, traffic)) = relay.run(&mut recorder) else { std::process::exit(1) };
    recorder.end(&ending, traffic);
    relay.finish(ending.status)
}

fn run_unrecorded(mut command: Command) -> ! {
    let error = platform::become_program(&mut command);
    std::process::exit(could_not_start(&command, &error).0)
}

/// Says so on stderr, and gives the exit code, as a shell would.
fn could_not_start(command: &Command, error: &io::Error) -> (i32, String) {
    let message = format!("{}: {error}", command.get_program().display());
    complain!("{message}");
    (if error.kind() == ErrorKind::NotFound { 127 } else { 126 }, message)
}
