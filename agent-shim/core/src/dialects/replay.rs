//! Makes of a past session's transcript the events that its hooks would have had.
//!
//! They then go through capture like any others, so nothing behind the shim knows a second shape.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::{Dialect, Phase};

/// Calls that have no result yet are remembered up to this number, and this size in all.
const MAX_OPEN_CALLS: usize = 256;
const MAX_OPEN_BYTES: usize = 64 << 20;

/// Reads one transcript from its start.
pub trait Replay {
    /// The row's allowed fields are selected afterwards, so it may be changed to say more.
    fn read(&mut self, row: &mut Value, story: &mut Story);

    /// Whether a row is known to be from the session that this one was forked from.
    fn is_copy(&mut self, _row: &Value) -> bool {
        false
    }

    /// An id that a row keeps when a fork copies it.
    fn lasting_id<'a>(&self, _row: &'a Value) -> Option<&'a str> {
        None
    }

    /// The rows of a transcript that is one JSON document.
    fn rows_of_document(&self, _document: Value) -> Vec<Value> {
        Vec::new()
    }
}

/// One event, not yet redacted.
pub struct Moment {
    pub timestamp: String,
    /// It happened so long before `timestamp`.
    pub earlier_ms: i64,
    pub phase: Phase,
    pub event: Value,
}

/// What is known of a session so far, and the events that have not been taken yet.
pub struct Story {
    dialect: &'static dyn Dialect,
    pub session_id: Option<String>,
    /// Whose the current row is.
    pub subagent: Option<String>,
    pub cwd: Option<String>,
    pub(super) mode: Option<String>,
    pub(super) model: Option<String>,
    /// Of the current row, or of the last that had one.
    pub timestamp: String,
    pub moments: Vec<Moment>,
    open: VecDeque<Call>,
    /// An answer that ends its turn, unless a call follows it.
    answer: Option<Moment>,
}

#[derive(Clone)]
pub(super) struct Call {
    pub id: String,
    pub tool: String,
    pub input: Value,
}

impl Call {
    pub fn fields(self) -> Value {
        let mut fields = json!({"tool_name": self.tool, "tool_use_id": self.id});
        fields["tool_input"] = self.input;
        fields
    }
}

impl Story {
    pub fn new(dialect: &'static dyn Dialect) -> Self {
        Self {
            dialect,
            session_id: None,
            subagent: None,
            cwd: None,
            mode: None,
            model: None,
            timestamp: String::new(),
            moments: Vec::new(),
            open: VecDeque::new(),
            answer: None,
        }
    }

    pub fn read(&mut self, replay: &mut dyn Replay, row: &mut Value) {
        if let Some(timestamp) = row["timestamp"].as_str() {
            timestamp.clone_into(&mut self.timestamp);
        }
        replay.read(row, self);
    }

    /// `None` if the agent has no such event.
    pub fn event(&self, phase: Phase, fields: Value) -> Option<Value> {
        let mut event = json!({
            "session_id": self.session_id,
            "cwd": self.cwd,
            "permission_mode": self.mode,
            "model": self.model,
            "agent_id": self.subagent,
            "hook_event_name": phase.name_in(self.dialect)?,
        });
        let Value::Object(fields) = fields else { return None };
        let all = event.as_object_mut()?;
        all.extend(fields);
        all.retain(|_, value| !value.is_null());
        Some(event)
    }

    fn moment(&self, phase: Phase, fields: Value) -> Option<Moment> {
        let event = self.event(phase, fields)?;
        Some(Moment { timestamp: self.timestamp.clone(), earlier_ms: 0, phase, event })
    }

    pub(super) fn tell(&mut self, phase: Phase, fields: Value) {
        self.moments.extend(self.moment(phase, fields));
    }

    /// What a subagent is told is no person's prompt.
    pub(super) fn prompt(&mut self, text: &str) {
        self.end_turn();
        match self.subagent {
            Some(_) => self.tell(Phase::SubagentStart, json!({})),
            None => self.tell(Phase::Prompt, json!({"prompt": text})),
        }
    }

    pub(super) fn answer(&mut self, text: Option<&str>) {
        let phase = if self.subagent.is_some() { Phase::SubagentEnd } else { Phase::TurnEnd };
        self.answer = self.moment(phase, json!({"last_assistant_message": text}));
    }

    pub fn end_turn(&mut self) {
        self.moments.extend(self.answer.take());
    }

    pub(super) fn begin_call(&mut self, call: Call) {
        self.answer = None;
        self.tell(Phase::BeforeTool, call.clone().fields());
        self.keep_open(call);
    }

    pub(super) fn keep_open(&mut self, call: Call) {
        self.open.push_back(call);
        let open_bytes =
            |open: &VecDeque<Call>| open.iter().map(|call| size(&call.input)).sum::<usize>();
        while self.open.len() > MAX_OPEN_CALLS
            || (self.open.len() > 1 && open_bytes(&self.open) > MAX_OPEN_BYTES)
        {
            self.open.pop_front();
        }
    }

    pub(super) fn open_call(&mut self, id: &Value) -> Option<&mut Call> {
        self.open.iter_mut().rfind(|call| *id == call.id)
    }

    pub(super) fn only_open_call(&mut self, tool: &str) -> Option<&mut Call> {
        let mut calls = self.open.iter_mut().filter(|call| call.tool == tool);
        calls.next().filter(|_| calls.next().is_none())
    }

    pub(super) fn close_call(&mut self, id: &Value) -> Option<Call> {
        self.open.remove(self.open.iter().rposition(|call| *id == call.id)?)
    }

    /// `key` is the agent's own for the result.
    pub(super) fn end_call(&mut self, phase: Phase, call: Call, key: &str, result: Value) {
        let mut fields = call.fields();
        fields[key] = result;
        self.tell(phase, fields);
    }
}

/// Takes a text, and leaves what was known if there is none.
pub(super) fn learn(known: &mut Option<String>, value: &Value) {
    if let Some(text) = value.as_str().filter(|text| !text.is_empty()) {
        *known = Some(text.to_owned());
    }
}

fn size(value: &Value) -> usize {
    let inner = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) => fields.iter().map(|(key, value)| key.len() + size(value)).sum(),
        _ => 0,
    };
    inner + size_of::<Value>()
}
