//! What a call comes to.

use std::collections::BTreeSet;

use crate::Gap;
use crate::hosts::Endpoint;
use crate::packages::{Package, Usage};
use crate::shell::Command;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Analysis {
    /// In the order of their commands. No command has the same one twice.
    pub actions: Vec<Action>,
    /// Empty unless the call runs a script or a program.
    pub commands: Vec<Command>,
    /// Empty if the call was read whole.
    pub gaps: BTreeSet<Gap>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    pub act: Act,
    /// The place among [`Analysis::commands`] of the one that causes it.
    pub command: Option<usize>,
}

/// Paths are in the form that [`Place::path`](crate::Place::path) gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Act {
    /// The name is in lower case, without folder or `.exe`. An alias gives its cmdlet's name.
    Run {
        program: String,
    },
    Read {
        path: String,
    },
    Write {
        path: String,
    },
    Delete {
        path: String,
    },
    Contact {
        endpoint: Endpoint,
        sends: bool,
    },
    Package {
        package: Package,
        usage: Usage,
    },
    Commit,
    Mcp {
        server: String,
        tool: String,
    },
    Delegate {
        agent: String,
    },
    Ask,
}

impl Analysis {
    pub fn command_of(&self, action: &Action) -> Option<&Command> {
        self.commands.get(action.command?)
    }

    /// The wrapper or the shell that starts a command.
    pub fn parent_of(&self, command: &Command) -> Option<&Command> {
        self.commands.get(command.parent?)
    }

    /// The commands whose output reaches one, through a pipe or in its words.
    pub fn feeders_of(&self, command: &Command) -> impl Iterator<Item = &Command> {
        let places = command.piped_from.clone().chain(command.substituted_from.clone());
        places.filter_map(|place| self.commands.get(place))
    }
}
