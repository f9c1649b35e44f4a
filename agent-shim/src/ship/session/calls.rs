//! What a session remembers of its calls: which were reported, and whose input was withheld.

use hooktrail_core::dialects::{self, Key};
use hooktrail_core::wire::{Gaps, Record, Secrets};
use serde_json::Value;

use super::Session;
use crate::repository::is_input_withheld;

const CALLS_REMEMBERED: usize = 256;
/// Rows are read only after a backlog of events, so this is more than a batch of them.
const WITHHELD_CALLS_REMEMBERED: usize = 2_048;

impl Session {
    pub(super) fn remember_call(&mut self, event: &Value) {
        self.reported_calls.extend(dialects::identifier(Key::CallId.of(event)).map(str::to_owned));
        self.reported_calls.drain(..self.reported_calls.len().saturating_sub(CALLS_REMEMBERED));
    }

    pub fn remember_if_withheld(&mut self, event: &Value) {
        let Some(id) = dialects::identifier(Key::CallId.of(event)) else { return };
        if is_input_withheld(event) && !self.withheld_calls.iter().any(|known| known == id) {
            self.withheld_calls.push_back(id.to_owned());
            let excess = self.withheld_calls.len().saturating_sub(WITHHELD_CALLS_REMEMBERED);
            self.withheld_calls.drain(..excess);
        }
    }

    pub(super) fn is_withheld(&self, call: &Value) -> bool {
        self.withheld_calls.iter().any(|withheld| call == withheld)
    }

    /// A batch repeats every input and response. Only calls that had no other event need it.
    pub(super) fn cut_reported_calls(&mut self, record: &mut Record) {
        let mut fields = record.body.as_object_mut().into_iter().flatten();
        let Some((_, Value::Array(calls))) = fields.find(|(key, _)| Key::Calls.is(key)) else {
            return;
        };

        let mut all_cut = true;
        for call in calls {
            let known = self.reported_calls.iter().position(|id| Key::CallId.of(call) == id);
            match (known, call) {
                (Some(index), Value::Object(fields)) => {
                    fields.retain(|key, _| Key::ToolName.is(key) || Key::CallId.is(key));
                    self.reported_calls.remove(index);
                }
                _ => all_cut = false,
            }
        }
        if all_cut {
            record.redactions.clear();
            (record.secrets, record.gaps) = (Secrets::default(), Some(Gaps::default()));
        } else if !record.gaps.unwrap_or_default().output.cut && !record.secrets.is_empty() {
            // What the other calls saw must not be put down to those that remain.
            let remaining = record.body.to_string();
            record.secrets.seen.retain(|secret| remaining.contains(&secret.fingerprint));
        }
    }
}
