//! Reads a Bash script into the simple commands that it would run.
//!
//! `syntax` parses text into a tree, and `walk` goes through the tree as a shell would. Quoted text
//! stays text, and wrappers such as `sudo` or `bash -c` are looked through. Every branch counts as
//! taken and every function as called. A word that a program computes stays as it was written.

mod braces;
mod command;
mod expand;
mod syntax;
mod variables;
mod walk;
mod wrappers;

use std::collections::BTreeSet;

pub use command::{Assignment, Command, Redirect, RedirectKind};
pub use wrappers::SHELLS;

use crate::Budget;

/// Of one script. The rest is not read.
pub const MAX_SCRIPT_BYTES: usize = 1 << 20;
/// Of compound commands, substitutions, wrappers and shells inside one another. It bounds the stack.
pub const MAX_DEPTH: usize = 48;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Script {
    /// A command comes after those whose output it uses, and after its wrapper.
    pub commands: Vec<Command>,
    /// Empty if the script was read whole, with every script inside it.
    pub gaps: BTreeSet<Gap>,
}

/// Why some of a script may be missing from its commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// The text is longer than [`MAX_SCRIPT_BYTES`], or a word's braces make too many words.
    TooLong,
    /// Something is nested deeper than [`MAX_DEPTH`].
    TooDeep,
    OutOfBudget,
    /// Bash would refuse some of the text. The reading went on after it.
    Syntax,
    /// The text ends inside a quote or another construct, as it does when it was cut.
    Unfinished,
}

impl Gap {
    /// Whether the reader gave up on text that a shell would run.
    pub fn is_limit(self) -> bool {
        matches!(self, Self::TooLong | Self::TooDeep | Self::OutOfBudget)
    }
}

impl Script {
    /// Reads a script that starts in `folder`. At least half of the budget is left for the caller.
    pub fn read(text: &str, folder: &str, budget: &Budget) -> Self {
        budget.with_half(|budget| walk::read(text, folder, budget))
    }
}
