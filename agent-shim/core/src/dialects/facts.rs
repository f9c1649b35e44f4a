//! What is kept of a record after its content has gone: ids, names, codes and times.
//!
//! This is a stored format. Fields may be added, with a default; none may change its meaning.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Phase, ToolKind};
use crate::wire::Usage;
use crate::words;
use crate::words::Verdict;

words! {
    pub enum DecidedBy {
        Hook = "hook",
        Rule = "rule",
        User = "user",
        Classifier = "classifier",
        Unknown = "unknown",
    }
}

words! {
    /// How a record says that a call ended.
    pub enum Ending {
        Succeeded = "succeeded",
        Failed = "failed",
        /// It ran, but the record does not say how that went.
        Ran = "ran",
        /// It was turned down as invalid, before anyone decided on it.
        Invalid = "invalid",
        /// It is over, and the record does not say whether it ran.
        Closed = "closed",
    }
}

impl Ending {
    pub fn proves_a_run(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Ran)
    }
}

words! {
    /// What a record says about the session as a whole.
    pub enum Signal {
        /// The agent waits for a permission or an answer.
        Asks = "asks",
        /// A person's answer has reached the agent.
        Answered = "answered",
        Prompted = "prompted",
        /// The agent gives itself a prompt, as when a background task ends or a timer runs out.
        Woken = "woken",
        /// No turn is running, unless a hook sends the agent back.
        Rests = "rests",
        Ends = "ends",
        /// The agent's process still runs, though it has long been quiet.
        Lives = "lives",
        /// The agent's process is gone, and has not ended the session.
        Vanishes = "vanishes",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Decision {
    pub allowed: bool,
    pub by: DecidedBy,
}

impl Decision {
    pub fn allowed(by: DecidedBy) -> Option<Self> {
        Some(Self { allowed: true, by })
    }

    pub fn refused(by: DecidedBy) -> Option<Self> {
        Some(Self { allowed: false, by })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    // These three have columns of their own, so that filters can reach them.
    /// The hook event that the record is, or is about; the name of an OTLP event or audit action.
    #[serde(skip)]
    pub event: Option<String>,
    #[serde(skip)]
    pub tool: Option<String>,
    #[serde(skip)]
    pub mode: Option<String>,

    /// The agent's id of the call.
    #[serde(skip_serializing_if = "is_default")]
    pub call: Option<String>,
    /// The agent's id for one firing of hooks that is about no call.
    #[serde(skip_serializing_if = "is_default")]
    pub firing: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub subagent: Option<String>,
    /// The subagent that the call has started.
    #[serde(skip_serializing_if = "is_default")]
    pub delegate: Option<String>,
    /// How long the question had stood when the shim saw that it was answered.
    #[serde(skip_serializing_if = "is_default")]
    pub waited_us: Option<i64>,
    /// The content holds the call's input.
    #[serde(skip_serializing_if = "is_default")]
    pub has_input: bool,
    /// 16 bits of a digest of the command, path or URL: enough to tell one input from another,
    /// too few to recover an expired one.
    #[serde(skip_serializing_if = "is_default")]
    pub input: Option<u16>,
    /// The agent's hooks give calls no id, so the views must find the call that this is about.
    #[serde(skip_serializing_if = "is_default")]
    pub needs_pairing: bool,
    /// For that: 16 bits of a digest of the call's summary, whatever the tool.
    #[serde(skip_serializing_if = "is_default")]
    pub likeness: Option<u16>,
    #[serde(skip_serializing_if = "is_default")]
    pub ending: Option<Ending>,
    #[serde(skip_serializing_if = "is_default")]
    pub decision: Option<Decision>,
    /// The content says why the call was refused or failed.
    #[serde(skip_serializing_if = "is_default")]
    pub has_reason: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub rewritten: bool,
    /// The tool's own time; for OTLP's total of a firing, the whole wait for its hooks.
    #[serde(skip_serializing_if = "is_default")]
    pub duration_us: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub exit_code: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub runs: Vec<RunFacts>,

    #[serde(skip_serializing_if = "is_default")]
    pub signal: Option<Signal>,
    /// The event's own code: a notification's type, a failure's cause, a subagent's type.
    #[serde(skip_serializing_if = "is_default")]
    pub code: Option<String>,
    /// Background tasks at a Stop; records in a report of drops.
    #[serde(skip_serializing_if = "is_default")]
    pub count: u32,
    /// The ids of the first of those tasks.
    #[serde(skip_serializing_if = "is_default")]
    pub tasks: Vec<String>,
    /// The content holds a prompt, notification or last message.
    #[serde(skip_serializing_if = "is_default")]
    pub has_message: bool,
    /// A transcript row lacks the fields that we expect in it.
    #[serde(skip_serializing_if = "is_default")]
    pub unrecognised: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// The agent's name for the sandbox that a turn runs in.
    #[serde(skip_serializing_if = "is_default")]
    pub sandbox: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Option<Box<Usage>>,
    #[serde(skip_serializing_if = "is_default")]
    pub redactions: BTreeMap<String, u32>,
    /// It was read from a transcript after the fact, and is news to nobody.
    #[serde(skip_serializing_if = "is_default")]
    pub imported: bool,
    /// What was added to the device's time, because its clock was wrong.
    #[serde(skip_serializing_if = "is_default")]
    pub clock_offset_us: i64,
}

/// One run of a hook, as one source saw it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunFacts {
    #[serde(default, skip_serializing_if = "is_default")]
    pub hook: Option<String>,
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "is_default")]
    pub duration_us: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub exit_code: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_reason: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rewrites: bool,
    /// The verdict does not settle whether the call runs, as when the hook halts the agent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub advisory: bool,
    /// The source only mentions the run, and another row of it may tell more.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mention: bool,
    /// `hook` is the hook's status message, which a transcript shows in place of its command.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labelled: bool,
}

impl RunFacts {
    pub fn new(hook: Option<String>, verdict: Verdict) -> Self {
        Self {
            hook,
            verdict,
            duration_us: None,
            exit_code: None,
            has_reason: false,
            rewrites: false,
            advisory: false,
            mention: false,
            labelled: false,
        }
    }

    /// The name that other sources would give the hook too.
    pub fn known_name(&self) -> Option<&str> {
        self.hook.as_deref().filter(|_| !self.labelled)
    }

    /// Whether another source could be telling of the same run, on the same event.
    pub fn could_be(&self, other: &Self) -> bool {
        match (self.known_name(), other.known_name()) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ if self.labelled && other.labelled => self.hook == other.hook,
            _ => self.verdict == other.verdict,
        }
    }
}

impl Facts {
    /// Of the event that the record is, or is about.
    pub fn phase(&self) -> Phase {
        self.event.as_deref().map_or(Phase::Other, Phase::of)
    }

    /// It says how its call ended, or who decided on it.
    pub fn settles_call(&self) -> bool {
        self.ending.is_some() || self.decision.is_some()
    }

    pub fn tool_kind(&self) -> ToolKind {
        self.tool.as_deref().map_or(ToolKind::Other, ToolKind::of)
    }

    /// The same positive number for all of a session's records about one call or one firing.
    pub fn subject(&self) -> Option<i64> {
        let (namespace, id) = match (&self.call, &self.firing) {
            (Some(call), _) => ("call:", call),
            (None, Some(firing)) => ("firing:", firing),
            (None, None) => return None,
        };
        let digest = Sha256::new().chain_update(namespace).chain_update(id).finalize();
        digest.first_chunk().map(|bytes| i64::from_be_bytes(*bytes) & i64::MAX)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
