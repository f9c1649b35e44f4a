//! Walks a JSON value, and applies the policy, redaction and size limits to each part of it.
//!
//! One count of serialised bytes runs through the walk. Facts are taken first and whatever the
//! count; then the subject, such as a command; then the rest, while there is room. So padding
//! pushes out nothing that matters, and `tool_input` comes out the same in every event.

use serde_json::{Map, Value};

use super::Capture;
use super::budget::Budget;
use super::excerpt::json_size;
use super::fields::{self, Role};
use super::known;
use super::parse::MAX_DEPTH;
use super::policy::Level;
use super::scope::{Exposure, Part, Scope};
use super::survey::Survey;
use crate::dialects::Key;
use crate::hook_name;
use crate::redact::marker::{self, Marker, Why};
use crate::redact::{Reading, Tally};
use crate::text::strip_bom;
use crate::wire::{Gap, Gaps};

/// What a record's body may take as JSON, before the facts of its last object.
pub const BODY_BYTES: usize = 640 << 10;
const TOOL_INPUT_BYTES: usize = 384 << 10;
/// An output may hold this many strings of full size.
const OUTPUT_STRINGS: usize = 4;
const OUTPUT_STRUCTURE_BYTES: usize = 8 << 10;
const HOOK_ANSWER_BYTES: usize = 128 << 10;
const KEY_BYTES: usize = 256;
/// The longest number or literal, with its comma.
const SCALAR_BYTES: usize = 25;

pub struct Walk<'a> {
    pub capture: &'a Capture,
    /// Its gap is that of the value at hand, which then goes to `gaps`.
    pub tally: Tally,
    pub gaps: Gaps,
    /// Bytes of JSON so far.
    pub used: usize,
    pub budget: Budget,
    /// What relative paths start from.
    pub cwd: &'a str,
    /// A step was taken whose result another walk might change.
    pub unsettled: bool,
}

impl Walk<'_> {
    pub fn value(&mut self, key: &str, value: &mut Value, scope: Scope) {
        let outer = std::mem::take(&mut self.tally.gap);
        self.rewrite(key, value, scope);
        let own = std::mem::replace(&mut self.tally.gap, outer);
        self.gap_of(scope.part).merge(own);
    }

    fn gap_of(&mut self, part: Part) -> &mut Gap {
        match part {
            Part::Input => &mut self.gaps.input,
            Part::Output => &mut self.gaps.output,
            _ => &mut self.gaps.other,
        }
    }

    pub fn survey(&mut self) -> Survey<'_> {
        Survey { redactor: &self.capture.redactor, budget: &self.budget, tally: &mut self.tally }
    }

    /// Notes that a value goes unread for want of room, and which secrets were in it.
    fn cut_unread(&mut self, key: &str, value: &Value, scope: Scope) {
        if scope.is_withheld() {
            self.gap_of(scope.part).withheld = true;
            return;
        }
        self.gap_of(scope.part).cut = true;
        match scope.exposure {
            Exposure::File | Exposure::Printed { .. } if scope.is_payload() => {
                self.survey().field(key, value, Survey::credentials);
            }
            _ => self.survey().field(key, value, |survey, text| survey.text(text, Reading::Text)),
        }
    }

    fn rewrite(&mut self, key: &str, value: &mut Value, scope: Scope) {
        let nested = Scope { depth: scope.depth + 1, ..scope };
        if value.as_str().is_some_and(|text| !self.budget.covers(text)) {
            self.cut_unread(key, value, scope);
        }
        match value {
            Value::Object(_) | Value::Array(_) if scope.depth >= MAX_DEPTH => {
                self.cut_unread(key, value, scope);
                *value = Marker::CutBytes(value.to_string().len()).to_string().into();
                self.used += 2 * SCALAR_BYTES;
            }
            // The parser has skipped what was here.
            Value::String(text) if scope.depth >= MAX_DEPTH && known::is_marker(text) => {
                (self.tally.gap.cut, self.tally.secrets.unscanned) = (true, true);
                self.used += 2 * SCALAR_BYTES;
            }
            Value::Object(map) => self.object(key, map, nested),
            Value::Array(items) => self.array(key, items, nested),
            Value::String(text) => {
                if !self.budget.covers(text) {
                    *text = Marker::CutBytes(text.len()).to_string();
                }
                *text = match self
                    .hook_answer(key, text, scope)
                    .or_else(|| self.quoted_input(key, text, scope))
                {
                    Some(json) => json,
                    None => self.string(key, std::mem::take(text), scope),
                };
                self.used += json_size(text) + 1;
            }
            Value::Number(number)
                if scope.is_withheld() || (scope.is_payload() && !fields::is_essential(key)) =>
            {
                let digits = number.to_string();
                // Line numbers and counts are shorter than an account number or a PIN.
                let exposure = if digits.len() > 6 { scope.exposure } else { Exposure::None };
                let redacted = self.string(key, digits.clone(), Scope { exposure, ..scope });
                if redacted == digits {
                    self.used += json_size(&digits) + 1;
                } else {
                    self.used += json_size(&redacted) + 1;
                    *value = redacted.into();
                }
            }
            _ => self.used += SCALAR_BYTES,
        }
    }

    fn is_full(&self, scope: Scope) -> bool {
        self.used >= scope.limit || self.budget.is_spent()
    }

    fn object(&mut self, parent: &str, map: &mut Map<String, Value>, scope: Scope) {
        let scope = scope.of_object(map, &self.capture.policy, self.cwd, &self.budget);
        if scope.is_payload() {
            self.name_value_pair(map);
        }
        let media_field = media_field(map, scope);
        self.withhold_unknown(parent, map, scope);
        let mut entries: Vec<_> = std::mem::take(map).into_iter().map(|it| (it, false)).collect();
        let roles = Vec::from_iter(entries.iter().map(|((key, value), _)| {
            let role = if scope.is_payload() { Role::Text } else { fields::role(key, value) };
            (role, turn_of(key, role))
        }));
        let (mut dropped, count) = (0, entries.len());
        self.used += 3;
        for turn in 0..4 {
            for (index, ((key, value), kept)) in entries.iter_mut().enumerate() {
                let (role, own_turn) = roles[index];
                if turn != own_turn {
                    continue;
                }
                let is_note = index + 1 == count && value.is_null() && is_cut_note(key);
                let is_due = turn == 0 || (turn < 3 && (scope.depth <= 2 || value.is_string()));
                if self.is_full(scope) && !is_due && !is_note {
                    self.cut_unread(key, value, Scope { part: part_of(role, scope), ..scope });
                    dropped += 1;
                    continue;
                }
                *kept = true;
                if media_field == Some(key) && value.is_string() {
                    self.tally.gap.withheld = true;
                    *value = Marker::Withheld(Why::Media).to_string().into();
                }
                // Beside a credential file, a field that we do not know may hold its contents.
                let may_be_output = role == Role::Text
                    && scope.exposure != Exposure::None
                    && !scope.is_payload()
                    && !scope.knows(parent, key, value);
                let part = if may_be_output { Part::Output } else { scope.part };
                self.field(key, value, role, Scope { part, ..scope });
            }
        }
        for (index, ((key, value), _)) in entries.into_iter().enumerate().filter(|it| it.1.1) {
            // Two keys that differed only in a secret must both stay.
            let key = if map.contains_key(&key) { format!("{key} #{index}") } else { key };
            map.insert(key, value);
        }
        if dropped > 0 {
            map.insert(Marker::CutItems(dropped).to_string(), Value::Null);
            self.used += 2 * SCALAR_BYTES;
        }
    }

    /// Takes out the fields that the level does not let through even by name. One marker stands
    /// for them all.
    fn withhold_unknown(&mut self, parent: &str, map: &mut Map<String, Value>, scope: Scope) {
        if scope.level == Level::Outputs || (scope.is_payload() && !scope.is_withheld()) {
            return;
        }

        let count = map.len();
        map.retain(|key, value| match scope.is_payload() {
            true => known::is_argument(key) || (known::is_marker(key) && value.is_null()),
            false => scope.knows(parent, key, value),
        });
        if map.len() < count {
            self.tally.gap.withheld = true;
            map.shift_insert(0, Marker::Withheld(Why::Policy).to_string(), Value::Null);
        }

        // A transcript puts a hook's prompt where its command would be.
        let is_reported = scope.part == Part::Evidence && !parent.is_empty();
        if let Some(Value::String(command)) = map.get_mut("command")
            && is_reported
            && scope.is_withheld()
        {
            // Once redacted, a command may read otherwise.
            self.unsettled = true;
            if hook_name::is_prose(command) {
                *command = hook_name::of_prose(command);
            }
        }
    }

    fn field(&mut self, key: &mut String, value: &mut Value, role: Role, scope: Scope) {
        let policy = &self.capture.policy;
        let output_bytes = scope.output_cap(policy).saturating_mul(OUTPUT_STRINGS);
        let within = |bytes: usize| scope.limit.min(self.used.saturating_add(bytes));
        let inner = match role {
            Role::Fact => Scope { part: Part::Fact, ..scope },
            Role::Place => Scope { part: Part::Place, ..scope },
            Role::Prompt => Scope { part: Part::Prompt, limit: within(TOOL_INPUT_BYTES), ..scope },
            // At the top, its room must not depend on the event round it.
            Role::ToolInput if scope.depth == 1 && key == "tool_input" => {
                Scope { part: Part::Input, limit: self.used + TOOL_INPUT_BYTES, ..scope }
            }
            Role::ToolInput => {
                Scope { part: Part::Input, limit: within(TOOL_INPUT_BYTES), ..scope }
            }
            Role::Output => {
                let limit = within(output_bytes.saturating_add(OUTPUT_STRUCTURE_BYTES));
                Scope { part: Part::Output, limit, ..scope }
            }
            Role::Text => scope,
        };
        // Below a payload's first level, even the keys may be somebody's data.
        if scope.is_payload() && scope.is_withheld() && (value.is_object() || value.is_array()) {
            self.tally.gap.withheld = true;
            *value = Marker::Withheld(Why::Policy).to_string().into();
        }
        // The input has a budget of its own, so that it neither starves nor is starved.
        let outer =
            (scope.depth == 1 && key == "tool_input").then(|| std::mem::take(&mut self.budget));
        self.value(key, value, inner);
        if let Some(outer) = outer {
            self.budget = outer;
        }
        if role == Role::Text {
            if !self.budget.covers(key) {
                self.cut_unread(key, &Value::Null, scope);
                *key = Marker::CutBytes(key.len()).to_string();
            }
            let kept = self.excerpt(key.clone(), Reading::Text, KEY_BYTES, KEY_BYTES);
            // The value was read under the old key, and a marker may name a secret.
            self.unsettled |= kept != *key;
            *key = kept;
            // serde_json gives this key a meaning, and would refuse the record.
            if key.starts_with("$serde_json::") {
                key.replace_range(..1, "_");
            }
        }
        self.used += json_size(key) + 1;
    }

    fn array(&mut self, key: &str, items: &mut Vec<Value>, scope: Scope) {
        if !scope.is_withheld() {
            self.across_items(key, items, scope);
        }
        self.used += 3;
        let count = items.len();
        for index in 0..count {
            let is_note = index + 1 == count && items[index].as_str().is_some_and(is_cut_note);
            if self.is_full(scope) && !is_note {
                self.cut_unread("", &items.split_off(index).into(), scope);
                let note = Marker::CutItems(count - index).to_string();
                self.used += json_size(&note) + 1;
                items.push(note.into());
                return;
            }
            let item = &mut items[index];
            let mut inner = scope;
            if !scope.is_payload() {
                // Each call of a batch gets its share, with room left for the facts of the others.
                let share = scope.limit.saturating_sub(self.used) / (count - index) / 2;
                inner.limit = self.used + share;
                if fields::role(key, item) == Role::Fact {
                    inner.part = Part::Fact;
                }
            }
            self.value(if is_note { "" } else { key }, item, inner);
        }
    }

    /// An input that comes as JSON in a string, if it may hold what is written to a credential file.
    fn quoted_input(&mut self, key: &str, text: &str, scope: Scope) -> Option<String> {
        let is_input = scope.part == Part::Input && Key::Input.is(key);
        if !is_input || scope.is_withheld() || scope.exposure != Exposure::File {
            return None;
        }
        let mut input = super::parse(text.as_bytes()).ok()?;

        // Quoting it again at most doubles it.
        let used = self.used;
        let limit = used + scope.limit.saturating_sub(used) / 2;
        self.budget.charge(text.len());
        self.value("", &mut input, Scope { limit, ..scope });
        self.used = used;
        Some(input.to_string())
    }

    /// A hook's JSON answer, which must still be JSON afterwards: the verdict is read from it.
    fn hook_answer(&mut self, key: &str, text: &str, scope: Scope) -> Option<String> {
        let json = strip_bom(text.trim());
        let is_answer = key == "stdout" && scope.part == Part::Evidence;
        if !is_answer || !json.starts_with('{') || !json.ends_with('}') {
            return None;
        }
        let is_valid = serde_json::from_str::<serde::de::IgnoredAny>(json).is_ok();
        let Some(mut answer) = is_valid.then(|| super::parse(json.as_bytes()).ok()).flatten()
        else {
            self.tally.gap.withheld |= scope.is_withheld();
            return scope.is_withheld().then(|| format!("{{{}}}", Marker::Withheld(Why::Policy)));
        };
        // Quoting it again at most doubles it.
        let room = (scope.limit.saturating_sub(self.used) / 2).min(HOOK_ANSWER_BYTES);
        let used = self.used;
        self.budget.charge(json.len());
        let inner = Scope { part: Part::Event, depth: 2, limit: used + room, ..scope };
        self.value(key, &mut answer, inner);
        self.used = used;
        Some(format!("{answer}{}", if text.ends_with('\n') { "\n" } else { "" }))
    }
}

/// The field that holds an image, a sound or a document in base64.
fn media_field(map: &Map<String, Value>, scope: Scope) -> Option<&'static str> {
    let mut labels = ["mimeType", "media_type", "mime_type", "contentType", "type"]
        .into_iter()
        .filter_map(|it| map.get(it)?.as_str());
    let types = ["image", "audio", "video", "application/pdf", "base64"];
    if map.contains_key("blob") && map.contains_key("mimeType") {
        Some("blob")
    } else if labels.any(|label| types.iter().any(|it| label.starts_with(it))) {
        ["data", "blob", "base64"].into_iter().find(|key| map.contains_key(*key))
    } else {
        (scope.part == Part::Output).then_some("base64")
    }
}

fn part_of(role: Role, scope: Scope) -> Part {
    match role {
        Role::ToolInput => Part::Input,
        Role::Output => Part::Output,
        _ => scope.part,
    }
}

fn turn_of(key: &str, role: Role) -> u8 {
    match role {
        Role::Fact | Role::Place => 0,
        _ if key == "tool_input" || key == "command" => 1,
        _ if fields::is_subject(key) => 2,
        _ => 3,
    }
}

pub fn is_cut_note(text: &str) -> bool {
    matches!(marker::read(text), Some((Marker::CutItems(_), length)) if length == text.len())
}
