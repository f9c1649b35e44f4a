//! One item of an export. As JSON it is a public format: fields may be added, never changed.

mod detection_finding;
mod ocsf;

use serde::Serialize;

use super::gaps::Gap;
use super::settings::Format;
use crate::base::text;
use crate::findings::FindingChange;
use crate::query::{self, CallItem, EventItem, Origin, RecordItem, RunItem};

#[derive(Clone, Serialize)]
pub(super) struct Entry {
    v: u32,
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// The same each time that this item is sent, so a receiver can drop duplicates by it.
    pub uid: String,
    /// Of two accounts of one call or run, the higher has more evidence. Of two of one finding,
    /// the higher is the later.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<i64>,
    /// Texts that the log holds were left out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cut: bool,
    #[serde(flatten)]
    pub body: Body,
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(super) enum Body {
    Event(EventItem),
    Record(RecordItem),
    Call(CallItem),
    Run(RunItem),
    Finding(Box<Finding>),
    Gap(Gap),
}

#[derive(Clone, Serialize)]
pub(super) struct Finding {
    #[serde(flatten)]
    pub change: FindingChange,
    #[serde(skip)]
    origin: Origin,
}

impl Finding {
    pub fn new(change: FindingChange) -> Self {
        let context = &change.finding.context;
        let origin = Origin {
            agent: context.agent.clone(),
            user: context.user.clone(),
            host: context.host.clone(),
            project: context.project.clone(),
            session_id: context.session_id.clone(),
            session_key: context.session_key.filter(|_| context.session_id.is_some()),
            device_id: context.device_id,
            session_row: context.session_key,
        };
        Self { change, origin }
    }
}

impl Entry {
    pub fn new(body: Body, revision: Option<i64>) -> Self {
        let kind = match &body {
            Body::Event(_) => "event",
            Body::Record(record) if record.kind != "audit" => "record",
            Body::Record(record) if record.event.as_deref() == Some("checkpoint") => "checkpoint",
            Body::Record(_) => "audit",
            Body::Call(_) => "tool_call",
            Body::Run(_) => "hook_run",
            Body::Finding(_) => "finding",
            Body::Gap(_) => "gap",
        };
        // After a restore, positions are used again for other records.
        let (id, time_us) = (body.id(), body.time_us());
        let uid = match (&body, revision) {
            (Body::Gap(gap), _) => {
                format!("gap:{}:{}:{}", gap.first_record, gap.last_record, gap.cause)
            }
            (_, Some(revision)) => format!("{kind}:{id}:{time_us}:{revision}"),
            (_, None) => format!("{kind}:{id}:{time_us}"),
        };
        Self { v: 1, kind, uid, revision, cut: false, body }
    }

    /// Leaves out the payload, and keeps this much of a summary or reason. Audit records stay
    /// whole: they are small, hold nothing of an agent's, and a signature needs all of its entry.
    pub fn cut_texts(&mut self, max_bytes: usize) {
        let (payload, texts) = match &mut self.body {
            Body::Event(event) => (event.payload.take(), vec![&mut event.summary]),
            Body::Record(record) if self.kind == "record" => (record.content.take(), vec![]),
            Body::Call(call) => (None, vec![&mut call.summary, &mut call.reason]),
            Body::Run(run) => (None, vec![&mut run.reason]),
            Body::Finding(finding) => {
                let context = &mut finding.change.finding.context;
                (None, vec![&mut context.summary, &mut context.reason, &mut context.message])
            }
            Body::Record(_) | Body::Gap(_) => return,
        };
        self.cut |= payload.is_some();
        for text in texts {
            if let Some(whole) = text.take_if(|text| text.len() > max_bytes) {
                *text = (max_bytes > 0).then(|| text::shorten(&whole, max_bytes));
                self.cut = true;
            }
        }
    }

    /// On one line, without its end.
    pub fn json(&self, format: Format) -> String {
        match format {
            Format::Hooktrail => query::json_line(self),
            Format::Ocsf => ocsf::event(self).to_string(),
        }
    }
}

impl Body {
    pub fn id(&self) -> i64 {
        match self {
            Self::Event(EventItem { id, .. })
            | Self::Record(RecordItem { id, .. })
            | Self::Call(CallItem { id, .. })
            | Self::Run(RunItem { id, .. })
            | Self::Gap(Gap { first_record: id, .. }) => *id,
            Self::Finding(finding) => finding.change.finding.id,
        }
    }

    pub fn time_us(&self) -> i64 {
        match self {
            Self::Event(EventItem { time_us, .. })
            | Self::Record(RecordItem { time_us, .. })
            | Self::Call(CallItem { time_us, .. })
            | Self::Run(RunItem { time_us, .. })
            | Self::Gap(Gap { noticed_us: time_us, .. }) => *time_us,
            Self::Finding(finding) if finding.change.new => finding.change.finding.time_us,
            Self::Finding(finding) => finding.change.changed_us,
        }
    }

    pub fn origin(&self) -> Option<&Origin> {
        match self {
            Self::Event(EventItem { origin, .. })
            | Self::Record(RecordItem { origin, .. })
            | Self::Call(CallItem { origin, .. })
            | Self::Run(RunItem { origin, .. }) => Some(origin),
            Self::Finding(finding) => Some(&finding.origin),
            Self::Gap(_) => None,
        }
    }

    /// A block, a guard that failed, an open finding, or a loss.
    pub fn needs_attention(&self) -> bool {
        use hooktrail_core::words::Verdict::{Block, Error, Timeout};
        match self {
            Self::Call(call) => call.outcome == crate::views::Outcome::Blocked || call.failed_open,
            Self::Run(run) => matches!(run.verdict, Block | Error | Timeout),
            Self::Record(record) => record.kind == "dropped",
            Self::Finding(finding) => finding.change.finding.state == crate::triage::State::Open,
            Self::Gap(_) => true,
            Self::Event(_) => false,
        }
    }
}
