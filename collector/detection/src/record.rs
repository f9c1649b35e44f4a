//! What a record means, in words that belong to no agent.

use hooktrail_actions::{Request, System};
use serde_json::Value;

#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// The caller's own number for it. It and the time are only handed on, in hits.
    pub id: i64,
    pub time_us: i64,
    pub context: Context<'a>,
    pub subject: Subject<'a>,
}

/// What is not known is empty, and its field is then absent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    pub session: &'a str,
    /// A second value of the field `Session`. It keeps apart the sessions that claim one id.
    pub session_key: &'a str,
    pub user: &'a str,
    pub computer: &'a str,
    pub project: &'a str,
    pub agent: &'a str,
    pub tool: &'a str,
    pub mode: &'a str,
    pub sandbox: &'a str,
    /// The working folder.
    pub folder: &'a str,
    /// The device's. Without it, the working folder tells.
    pub system: Option<System>,
}

#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    /// `input` is the tool's input as the agent sent it.
    Call {
        request: Request<'a>,
        input: &'a Value,
    },
    /// A call, seen before as [`Subject::Call`], that a guard, a policy or a person refused.
    Blocked {
        request: Request<'a>,
    },
    Output {
        text: &'a str,
    },
    Prompt {
        text: &'a str,
    },
    /// A session starts, or its mode or sandbox changes.
    Session,
    /// Redaction removed a secret of this kind.
    Secret {
        kind: &'a str,
    },
    Inventory(Configured<'a>),
}

/// A change to what configures an agent. Beside those of the inventory, there are `mcp-server` with
/// `first-use`, and `settings` with `changed`, of which only the name is known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Configured<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    pub change: &'a str,
    pub scope: &'a str,
    pub file: &'a str,
    pub detail: &'a str,
    pub earlier_detail: &'a str,
    pub digest: &'a str,
    /// Words with blanks between them.
    pub traits: &'a str,
    /// Those of its traits that it did not have before.
    pub gained: &'a str,
}

impl<'a> Configured<'a> {
    pub fn new(kind: &'a str, name: &'a str, change: &'a str) -> Self {
        Self { kind, name, change, ..Self::default() }
    }
}
