//! The commands that agents run. They skip what they do not understand, and say nothing.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::panic;

use lexopt::{Arg, Parser};

use super::{FAILURE, SUCCESS, usage};
use crate::state::State;
use crate::wrap::{self, Form, Wrapped};
use crate::{hook, install, platform, ship};

#[derive(Default)]
struct Flags {
    agent: Option<String>,
    name: Option<String>,
    form: Form,
    state: Option<OsString>,
    managed: bool,
    fails_closed: bool,
    help: bool,
    /// What follows `--`, or the first word that is no option and all after it.
    command: Vec<OsString>,
}

impl Flags {
    fn parse(arguments: &[OsString]) -> Self {
        let dashes = arguments.iter().position(|word| word == "--");
        let (options, rest) = arguments.split_at(dashes.unwrap_or(arguments.len()));
        let mut flags = Self { command: rest.iter().skip(1).cloned().collect(), ..Self::default() };
        let mut parser = Parser::from_args(options);
        // A later release's option may take a value, which then is not the command.
        let mut all_known = true;
        let text = |parser: &mut Parser| parser.value().ok()?.into_string().ok();
        while let Some(argument) = parser.next().transpose() {
            match argument {
                Ok(Arg::Long("agent")) => flags.agent = text(&mut parser),
                Ok(Arg::Long("name")) => flags.name = text(&mut parser),
                Ok(Arg::Long("shell")) => {
                    flags.form = Form::Shell(parser.value().unwrap_or_default())
                }
                Ok(Arg::Long("no-shell")) => flags.form = Form::Exec,
                Ok(Arg::Long("state")) => flags.state = parser.value().ok(),
                Ok(Arg::Long("fails-closed")) => flags.fails_closed = true,
                Ok(Arg::Long("managed")) => flags.managed = true,
                Ok(Arg::Long("help") | Arg::Short('h')) => flags.help = true,
                Ok(Arg::Value(first)) if all_known || dashes.is_none() => {
                    let others = parser.raw_args().into_iter().flatten();
                    flags.command =
                        [first].into_iter().chain(others).chain(rest.to_vec()).collect();
                }
                _ => all_known = false,
            }
        }
        flags
    }

    fn state(&self) -> Option<State> {
        match &self.state {
            Some(folder) => std::path::absolute(folder).ok().map(State::at),
            None if self.managed => platform::agents_home().map(|home| State::under(&home)),
            None => State::of_user().ok(),
        }
    }
}

pub fn hook(arguments: &[OsString]) {
    panic::set_hook(Box::new(|_| {}));
    let _ = panic::catch_unwind(|| {
        let flags = Flags::parse(arguments);
        if flags.help && std::io::stdin().is_terminal() {
            return usage();
        }
        hook::run(flags.state().as_ref(), flags.agent.as_deref());
    });
}

/// Returns only if there is no command.
pub fn wrap(arguments: &[OsString]) -> u8 {
    let flags = Flags::parse(arguments);
    let state = flags.state();
    match Wrapped::new(flags.form, &flags.command) {
        Some(hook) => {
            let Flags { name, agent, fails_closed, .. } = flags;
            wrap::run(state, Wrapped { name, agent, fails_closed, ..hook })
        }
        None if flags.help => usage(),
        None => {
            complain!("hooktrail-shim: wrap needs a command after --");
            return FAILURE;
        }
    }
    SUCCESS
}

pub fn prefix(arguments: &[OsString]) {
    let flags = Flags::parse(arguments);
    wrap::prefix::run(flags.state(), &flags.command)
}

pub fn ship(arguments: &[OsString]) {
    if let Some(state) = Flags::parse(arguments).state() {
        install::repair(&state);
        ship::run_shipper(&state, install::registered_program(&state));
    }
}
