//! What a call asks for, in words that belong to no agent.

use serde_json::Value;

use crate::Shell;

#[derive(Clone, Copy, Debug)]
pub enum Request<'a> {
    Script {
        shell: Shell,
        text: &'a str,
    },
    /// A program and its arguments.
    Words(&'a [String]),
    Read(&'a [&'a str]),
    /// `new` is the file's text, or the part of it that replaces `old`. Either may be empty.
    Write {
        path: &'a str,
        old: &'a str,
        new: &'a str,
    },
    Delete(&'a [&'a str]),
    /// Of files and folders. With none, of the working folder.
    Search(&'a [&'a str]),
    /// A unified diff, or a patch that starts with `*** Begin Patch`.
    Patch(&'a str),
    Fetch {
        url: &'a str,
    },
    Mcp {
        server: &'a str,
        tool: &'a str,
        input: &'a Value,
    },
    /// To another agent, whose kind may be empty.
    Delegate {
        agent: &'a str,
    },
    Question,
    Other,
}
