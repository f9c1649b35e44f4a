//! What a transcript says of one call, for agents whose hook events give calls no id.
//!
//! Such a row must hold the call's input, by which it finds its events. So it is sent in the shape
//! of a hook event, where the capture policy's rules for events, tools and paths reach it. How the
//! call ended is put in codes, which every level of capture keeps.

use serde_json::{Value, json};

use super::values::name;
use super::{
    DecidedBy, Decision, Dialect, Ending, Key, Phase, Reading, RunFacts, Signal, ToolKind,
};
use crate::words::Verdict;

const INTERRUPTED: &str = "interrupted";

#[derive(Default)]
pub(super) struct CallRow<'a> {
    pub id: Option<&'a str>,
    pub timestamp: Option<&'a str>,
    pub subagent: Option<&'a str>,
    /// The subagent that the call has started.
    pub delegate: Option<&'a str>,
    /// It needs a permission from now on.
    pub asks: bool,
    pub tool: Option<String>,
    pub input: Option<&'a Value>,
    pub ending: Option<Ending>,
    pub exit_code: Option<i64>,
    pub decision: Option<Decision>,
    /// Of a hook that the row only mentions.
    pub verdict: Option<Verdict>,
    pub reason: Option<&'a str>,
}

impl<'a> CallRow<'a> {
    pub fn refused(by: DecidedBy, reason: &'a str) -> Self {
        Self { decision: Decision::refused(by), reason: Some(reason), ..Self::default() }
    }

    pub fn blocked_by_hook(reason: &'a str) -> Self {
        Self { verdict: Some(Verdict::Block), ..Self::refused(DecidedBy::Hook, reason) }
    }

    pub fn ended(ending: Ending) -> Self {
        Self { ending: Some(ending), ..Self::default() }
    }

    pub fn exited(exit_code: i64) -> Self {
        let ending = if exit_code == 0 { Ending::Succeeded } else { Ending::Failed };
        Self { exit_code: Some(exit_code), ..Self::ended(ending) }
    }

    pub fn into_part(self, dialect: &dyn Dialect) -> Value {
        let input = self.input.zip(self.tool.as_deref());
        let mut part = json!({
            "timestamp": self.timestamp,
            "hook_event_name": Phase::BeforeTool.name_in(dialect),
            "tool_use_id": self.id,
            "agent_id": self.subagent,
            "delegate_id": self.delegate,
            "asks": self.asks.then_some(true),
            "tool_name": self.tool,
            "tool_input": input.map(|(input, tool)| without_file_text(tool, input)),
            "outcome": self.ending,
            "exit_code": self.exit_code,
            "action": self.decision.map(|decision| if decision.allowed { "allow" } else { "deny" }),
            "source": self.decision.map(|decision| decision.by),
            "verdict": self.verdict,
            "reason": self.reason,
        });

        if let Some(fields) = part.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        part
    }
}

/// The part for a row which says that the person has broken off the turn. No hook tells of that.
pub(super) fn interruption(row: &Value) -> Value {
    json!({"timestamp": row["timestamp"].as_str(), "status": INTERRUPTED})
}

fn without_file_text(tool: &str, input: &Value) -> Value {
    let mut input = input.clone();
    let writes = matches!(ToolKind::of(tool), ToolKind::Create | ToolKind::Edit);
    if let Some(fields) = input.as_object_mut().filter(|_| writes) {
        fields.retain(|key, _| !Key::FileText.is(key));
    }
    input
}

/// Adds to a selected part what its row leaves to the session: the folder, which the policy's rules
/// for paths need, and whose transcript it is.
pub fn situate(part: &mut Value, cwd: Option<&str>, subagent: Option<&str>) {
    let Some(fields) = part.as_object_mut().filter(|part| part.contains_key("tool_input")) else {
        return;
    };
    for (key, value) in [("cwd", cwd), ("agent_id", subagent)] {
        if let Some(value) = value {
            fields.entry(key).or_insert_with(|| value.into());
        }
    }
}

pub(super) fn read(part: &Value, reading: &mut Reading) {
    fn word<T: std::str::FromStr>(value: &Value) -> Option<T> {
        value.as_str()?.parse().ok()
    }

    if part["status"] == INTERRUPTED {
        reading.facts.signal = Some(Signal::Rests);
        return;
    }

    reading.set_call(part);
    reading.set_reason(part["reason"].as_str());
    reading.facts.delegate = name(&part["delegate_id"]);
    reading.facts.signal = (part["asks"] == true).then_some(Signal::Asks);
    reading.facts.ending = word(&part["outcome"]);
    reading.facts.exit_code = part["exit_code"].as_i64();
    reading.facts.decision =
        word(&part["source"]).map(|by| Decision { allowed: part["action"] == "allow", by });

    if let Some(verdict) = word(&part["verdict"]) {
        reading.facts.event = name(Key::EventName.of(part));
        let run = RunFacts { mention: true, ..RunFacts::new(None, verdict) };
        reading.add_run(run, part["reason"].as_str());
    }
}
