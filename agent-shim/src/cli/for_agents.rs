//! The commands that agents run. They skip what they do not understand, and say nothing.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::panic;

use lexopt::Arg;

use crate::state::State;
use crate::{hook, platform, ship};

#[derive(Default)]
struct Flags {
    agent: Option<String>,
    state: Option<OsString>,
    managed: bool,
    help: bool,
}

impl Flags {
    fn parse(arguments: &[OsString]) -> Self {
        let mut flags = Self::default();
        let mut parser = lexopt::Parser::from_args(arguments);
        while let Some(argument) = parser.next().transpose() {
            match argument {
                Ok(Arg::Long("agent")) => {
                    flags.agent = parser.value().ok().and_then(|name| name.into_string().ok())
                }
                Ok(Arg::Long("state")) => flags.state = parser.value().ok(),
                Ok(Arg::Long("managed")) => flags.managed = true,
                Ok(Arg::Long("help") | Arg::Short('h')) => flags.help = true,
                _ => {}
            }
        }
        flags
    }

    fn state(&self) -> Option<State> {
        match &self.state {
            Some(folder) => Some(State::at(folder.into())),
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
            return print!("{}", super::USAGE);
        }
        hook::run(flags.state().as_ref(), flags.agent.as_deref());
    });
}

pub fn ship(arguments: &[OsString]) {
    if let Some(state) = Flags::parse(arguments).state() {
        ship::run_shipper(&state);
    }
}
