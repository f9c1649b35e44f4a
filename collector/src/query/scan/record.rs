//! Searches one record, as a person reads it.
//!
//! Most records are ruled out by a look at their bytes. Only the rest are parsed, and so only there
//! does it matter which part of a record a text is in, and what its escapes stand for.

use hooktrail_core::dialects::{Key, ToolKind};
use hooktrail_core::redact::marker::{self, Marker};
use hooktrail_core::wire::Gaps;
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::needle::{Needle, fold_into, without_colours};
use super::reader::Reading;
use crate::log::content;
use crate::query::filter::{Field, ScannedTerm, Target};

/// A record with one of these is parsed: an escape that can stand for any letter, or a gap.
const SIGNS: [&str; 4] = ["\\u", "[cut: ", "[withheld: ", "\"gaps\":{\""];
/// How often JSON inside a string is opened, where that has JSON inside a string again.
const MAX_NESTED_JSON: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Input,
    Output,
    /// Prompts, answers, reasons and whatever else is text.
    Other,
}

pub(super) struct Searcher {
    terms: Vec<(Needle, &'static [Part])>,
    signs: [Finder<'static>; 4],
}

struct Walk<'a> {
    searcher: &'a Searcher,
    folded: &'a mut Vec<u8>,
    /// The record does not say what was left out of it.
    goes_by_markers: bool,
    /// The tool chooses its own keys, which may then be data.
    reads_keys: bool,
    reading: Reading,
}

impl Searcher {
    pub fn new(terms: &[ScannedTerm], target: Target) -> Self {
        let parts = |field| -> &'static [Part] {
            match (field, target) {
                _ if Field::tries_rules(field) => &[],
                (Field::Input, _) => &[Part::Input],
                (Field::Output, _) => &[Part::Output],
                (_, Target::Calls | Target::Runs) => &[Part::Input, Part::Output],
                _ => &[Part::Input, Part::Output, Part::Other],
            }
        };
        let terms = terms.iter().map(|term| (Needle::new(&term.pattern), parts(term.field)));
        Self { terms: terms.collect(), signs: SIGNS.map(Finder::new) }
    }

    pub fn read(&self, stored: &[u8]) -> Reading {
        let unreadable = Reading { unreadable: true, ..Reading::default() };
        let Ok(content) = content::unpack(stored) else { return unreadable };

        let folded = &mut Vec::with_capacity(content.json.len());
        fold_into(folded, &content.json);
        if !self.terms.iter().any(|(needle, _)| needle.may_be_in(folded))
            && !self.signs.iter().any(|sign| sign.find(&content.json).is_some())
        {
            return Reading::default();
        }

        let Ok(record) = serde_json::from_slice::<Value>(&content.json) else { return unreadable };
        let gaps = Gaps::deserialize(&record["gaps"]).ok();
        let mut walk = Walk {
            searcher: self,
            folded,
            goes_by_markers: gaps.is_none(),
            reads_keys: false,
            reading: Reading::default(),
        };
        walk.note_gaps(gaps.unwrap_or_default());
        walk.unsorted(&record["body"], record["kind"] == "transcript");
        walk.reading
    }

    fn looks_in(&self, part: Part) -> bool {
        self.terms.iter().any(|(_, parts)| parts.contains(&part))
    }
}

impl Walk<'_> {
    fn note_gaps(&mut self, Gaps { input, output, other }: Gaps) {
        for (gap, part) in [(input, Part::Input), (output, Part::Output), (other, Part::Other)] {
            if self.searcher.looks_in(part) {
                self.reading.cut |= gap.cut;
                self.reading.withheld |= gap.withheld;
            }
        }
    }

    /// A value that is not inside a call's input or result, though it may hold those.
    fn unsorted(&mut self, value: &Value, is_about_a_call: bool) {
        match value {
            Value::Object(fields) => self.sort(fields, is_about_a_call),
            Value::Array(items) => {
                items.iter().for_each(|item| self.unsorted(item, is_about_a_call));
            }
            Value::String(_) => self.within(Part::Other, value, MAX_NESTED_JSON),
            _ => {}
        }
    }

    fn sort(&mut self, fields: &Map<String, Value>, is_about_a_call: bool) {
        let tool = Key::ToolName.among(fields).and_then(Value::as_str);
        let names_a_call = Key::CallId.among(fields).is_some();
        let is_about_a_call = is_about_a_call || tool.is_some() || names_a_call;
        let is_result = |key: &str| {
            let is_output = Key::Result.is(key) || Key::Output.is(key);
            (is_about_a_call && is_output) || (names_a_call && key == "content")
        };

        for (key, value) in fields {
            self.reads_keys = tool.is_some_and(|tool| ToolKind::of(tool) == ToolKind::Mcp);
            if Key::Input.is(key) || Key::OtherInput.is(key) {
                self.within(Part::Input, value, MAX_NESTED_JSON);
            } else if is_result(key) {
                self.within(Part::Output, value, MAX_NESTED_JSON);
            } else if !value.is_string() || !is_name_or_code(key) {
                self.unsorted(value, is_about_a_call);
            }
        }
    }

    fn within(&mut self, part: Part, value: &Value, nesting_left: usize) {
        if !self.searcher.looks_in(part) {
            return;
        }
        match value {
            Value::String(text) => {
                self.text(part, text);
                // Without an escape in it, JSON in a string has been read as it is.
                if nesting_left > 0
                    && text.trim_start().starts_with(['{', '[', '"'])
                    && text.contains('\\')
                    && let Ok(inner) = serde_json::from_str::<Value>(text)
                {
                    self.within(part, &inner, nesting_left - 1);
                }
            }
            Value::Number(number) => self.text(part, &number.to_string()),
            Value::Array(items) => {
                items.iter().for_each(|item| self.within(part, item, nesting_left));
                // A command that is given as a list of words is read as one line.
                if part == Part::Input && items.len() > 1 && items.iter().all(Value::is_string) {
                    let words = Vec::from_iter(items.iter().filter_map(Value::as_str));
                    self.text(part, &words.join(" "));
                }
            }
            Value::Object(fields) => {
                for (key, value) in fields {
                    self.note_markers(key);
                    if self.reads_keys && !is_usual_key(key) {
                        self.text(part, key);
                    }
                    self.within(part, value, nesting_left);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn text(&mut self, part: Part, text: &str) {
        self.note_markers(text);

        let plain = without_colours(text);
        for text in [text].into_iter().chain(plain.as_deref()) {
            fold_into(self.folded, text.as_bytes());
            let found = match part {
                Part::Other => &mut self.reading.found_in_other_text,
                Part::Input | Part::Output => &mut self.reading.found,
            };
            for (index, (needle, parts)) in self.searcher.terms.iter().enumerate() {
                *found |= u128::from(parts.contains(&part) && needle.is_in(self.folded)) << index;
            }
        }
    }

    fn note_markers(&mut self, text: &str) {
        if !self.goes_by_markers {
            return;
        }
        for found in marker::spans(text).filter_map(|span| span.marker) {
            self.reading.cut |= matches!(found, Marker::CutBytes(_) | Marker::CutItems(_));
            self.reading.withheld |= matches!(found, Marker::Withheld(_));
        }
    }
}

/// These have fields of their own, and stand in every record of a session.
fn is_name_or_code(key: &str) -> bool {
    Key::identifies(key) || [Key::Fact, Key::Code, Key::Place].iter().any(|kind| kind.is(key))
}

fn is_usual_key(key: &str) -> bool {
    [Key::Argument, Key::FileText, Key::Path, Key::Command].iter().any(|kind| kind.is(key))
}
