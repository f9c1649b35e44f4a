//! Reads a script for Bash, PowerShell or cmd into the simple commands that it would run.
//!
//! For Bash, `syntax` parses text into a tree, and `walk` goes through the tree as a shell would. Quoted text
//! stays text, and wrappers such as `sudo` or `bash -c` are looked through. Every branch counts as
//! taken and every function as called. A word that a program computes stays as it was written.

mod braces;
mod command;
mod expand;
pub(crate) mod inline;
mod outline;
mod syntax;
mod variables;
mod walk;
mod windows;
mod wrappers;

use std::collections::BTreeSet;

pub use command::{Assignment, Command, Redirect, RedirectKind};
pub use outline::{Construct, Expansion, Outline, TypedCommand, TypedWord};
pub use wrappers::SHELLS;

use crate::Budget;
use walk::Start;

/// Of one script. The rest is not read.
pub const MAX_SCRIPT_BYTES: usize = 1 << 20;
/// Of compound commands, substitutions, wrappers and shells inside one another. It bounds the stack.
pub const MAX_DEPTH: usize = 48;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shell {
    /// Also `sh` and `zsh`.
    #[default]
    Bash,
    PowerShell,
    Cmd,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Script {
    /// A command comes after those whose output it uses, and after its wrapper.
    pub commands: Vec<Command>,
    /// Empty if the script was read whole, with every script inside it.
    pub gaps: BTreeSet<Gap>,
}

/// Why some of what a call does may be missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// The text is longer than [`MAX_SCRIPT_BYTES`], or a word's braces make too many words.
    TooLong,
    /// Something is nested deeper than [`MAX_DEPTH`].
    TooDeep,
    OutOfBudget,
    /// The shell would refuse some of the text. The reading went on after it.
    Syntax,
    /// The text ends inside a quote or another construct, as it does when it was cut.
    Unfinished,
    /// A program's name comes from a variable or a command whose value is not known.
    ComputedProgram,
    /// The same holds for a host or a package.
    ComputedTarget,
    /// Text that is not known is run as a script, as by `eval` or a pipe into a shell.
    UnknownScript,
    /// An encoded command cannot be decoded.
    Undecodable,
    /// The call has more than [`MAX_ACTIONS`](crate::MAX_ACTIONS), or one names something too long.
    TooMany,
}

impl Gap {
    /// Whether the reader gave up on text that a shell would run.
    pub fn is_limit(self) -> bool {
        matches!(self, Self::TooLong | Self::TooDeep | Self::OutOfBudget | Self::TooMany)
    }
}

impl Script {
    /// Reads Bash that starts in `folder`. At least half of the budget is left for the caller.
    pub fn read(text: &str, folder: &str, budget: &Budget) -> Self {
        Self::read_as(Shell::Bash, text, folder, budget)
    }

    pub fn read_as(shell: Shell, text: &str, folder: &str, budget: &Budget) -> Self {
        budget.with_half(|budget| walk::read(Start::Script(shell, text), folder, budget))
    }

    /// Reads a program and its arguments, which no shell has a say in.
    pub fn of_words(words: &[String], folder: &str, budget: &Budget) -> Self {
        budget.with_half(|budget| walk::read(Start::Words(words), folder, budget))
    }
}
