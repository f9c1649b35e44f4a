//! One piece of evidence, as it is spooled and sent.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::coverage::is_false;
use super::{Gaps, Repository, Secrets};
use crate::capture::Redacted;
use crate::words::Verdict;

crate::words! {
    /// The kinds that this release writes. The collector keeps any other kind uninterpreted.
    pub enum RecordKind {
        /// `body` is the hook's input.
        Event = "event",
        /// `body` is the allowed fields of one transcript row, in the row's own shape.
        Transcript = "transcript",
        /// `body` is a [`HookRun`].
        HookRun = "hook-run",
        /// `body` is a [`StatusReport`](crate::dialects::StatusReport).
        Status = "status",
        /// `body` is `{"error", "bytes", "excerpt"}` for input that was no JSON object.
        Unparsed = "unparsed",
        /// `body` is a [`Dropped`].
        Dropped = "dropped",
        /// `body` is an [`Inventory`](super::Inventory).
        Inventory = "inventory",
        /// `body` is a [`Usage`](super::Usage), and `time_us` is that of its last request.
        Usage = "usage",
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub kind: String,
    /// By the device's clock: when the hook started, or when the transcript's row was read.
    pub time_us: i64,
    /// `claude-code`, `codex`, `cursor`, or `unknown`.
    #[serde(default)]
    pub agent: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_version: Option<String>,
    /// The agent's own id of the session. An event may leave it to its body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// The name of the repository or folder that the session works in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// The shim's own time on the agent's path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_us: Option<u64>,
    /// How many secrets of each kind were replaced in `body`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub redactions: BTreeMap<String, u32>,
    /// The fingerprints of the secrets in the whole text, also in the part that was then cut.
    /// `Capture::fingerprint` gives the same for a pasted value. A record without `gaps` has no
    /// such list, and only the markers in its text tell.
    #[serde(default, skip_serializing_if = "Secrets::is_empty")]
    pub secrets: Secrets,
    /// Which parts of `body` were cut or withheld: `{}` if none. It is missing from the records
    /// of release 0.1, of which only the markers in the text tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gaps: Option<Gaps>,
    /// On events only, and only at the capture level `inputs` or above. The shipper adds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<Repository>,
    /// `hooktrail-shim import` made it from a transcript, and `time_us` is the row's own time.
    #[serde(default, skip_serializing_if = "is_false")]
    pub imported: bool,
    #[serde(default)]
    pub body: Value,
}

impl Record {
    /// Takes only a redacted body, so that nothing else can reach a spool.
    pub fn new(kind: RecordKind, time_us: i64, agent: &str, body: Redacted) -> Self {
        let kind = kind.as_str().to_owned();
        let mut record = Self { kind, time_us, agent: agent.to_owned(), ..Self::default() };
        record.set_body(body);
        record
    }

    /// A body may be captured again under a newer policy, so what was known of it stays.
    pub fn set_body(&mut self, body: Redacted) {
        self.secrets.merge(body.secrets());
        self.gaps.get_or_insert_default().merge(body.gaps());

        let (body, redactions) = body.into_parts();
        self.body = body;
        for (kind, count) in redactions {
            *self.redactions.entry(kind).or_default() += count;
        }
    }
}

/// One run of somebody else's hook, as `wrap` saw it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HookRun {
    pub name: String,
    #[serde(default)]
    pub command: String,
    /// These, down to `tool_input`, come from the hook's input and keep its names.
    #[serde(default)]
    pub hook_event_name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_use_id: Option<String>,
    /// Only when there is no `tool_use_id`, as on PermissionRequest: it ties the run to its call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_input: Option<Value>,
    /// Missing if the wrapper was killed and nothing tells when.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_us: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The hook replaced the tool's input.
    #[serde(default)]
    pub rewrites: bool,
    /// The hook told the agent to stop altogether (`continue: false`).
    #[serde(default)]
    pub halts: bool,
}

/// Records that a device gave up since its last such report.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dropped {
    /// A short code, such as `spool-full`, `write-failed`, `corrupt` or `refused`.
    pub reason: String,
    pub count: u64,
}
