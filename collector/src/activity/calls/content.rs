//! A tool's input and result, in the form that is easiest to read. Whatever has a shape that we
//! do not know is shown as JSON.

use hooktrail_core::dialects::{Key, ToolKind};
use serde_json::Value;

use super::diff::Diff;

const MAX_EDITS: usize = 20;

/// What a call was given. Every field of the input is in one of these.
#[derive(Default)]
pub struct Input {
    pub command: Option<String>,
    pub diff: Diff,
    pub fields: Vec<(String, String)>,
}

impl Input {
    pub fn of(tool: Option<&str>, input: &Value) -> Self {
        let mut shown = Self::default();
        let Some(fields) = input.as_object() else {
            return Self { command: Some(as_text(input)), ..shown };
        };
        let edits = match input["edits"].as_array() {
            Some(edits) if edits.len() <= MAX_EDITS => edits.as_slice(),
            _ => std::slice::from_ref(input),
        };
        for edit in edits {
            if let Some((old, new)) =
                Key::OldText.of(edit).as_str().zip(Key::NewText.of(edit).as_str())
            {
                shown.diff.add_change(old, new);
            }
        }
        let edited = !shown.diff.lines.is_empty();
        for (key, value) in fields {
            let is_command = Key::Command.is(key) && shown.command.is_none();
            match (tool.map(ToolKind::of), value.as_str()) {
                _ if edited && (key == "edits" || Key::OldText.is(key) || Key::NewText.is(key)) => {
                }
                (Some(ToolKind::Patch), Some(patch)) if is_command => shown.diff.add_patch(patch),
                (Some(ToolKind::Create), Some(text)) if Key::WholeText.is(key) => {
                    shown.diff.add_change("", text)
                }
                (_, Some(command)) if is_command => shown.command = Some(command.to_owned()),
                _ => shown.fields.push((key.clone(), as_text(value))),
            }
        }
        shown
    }
}

/// How the input that ran differs from the one that was tried.
pub fn rewrite(tried: &Value, ran: &Value) -> Diff {
    let mut diff = Diff::default();
    match Key::Command.of(tried).as_str().zip(Key::Command.of(ran).as_str()) {
        Some((tried, ran)) if tried != ran => diff.add_change(tried, ran),
        _ => diff.add_change(&as_text(tried), &as_text(ran)),
    }
    diff
}

pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned)
}
