//! The fields that we know, each in its place and shape.
//!
//! Any other field could hold anything, in its name as in its value, so it counts as output: it
//! leaves only at the highest level, and is outlined beside a credential file.

use serde_json::Value;

use super::fields::{self, Role};
use super::scope::Part;
use crate::dialects::Key;
use crate::redact::marker::{self, Marker};

/// The most words in a name that people choose, such as an MCP server's.
const MAX_NAME_WORDS: usize = 4;

/// Whether `key` means something to us in the object under `parent`, which is empty at the top.
pub fn is_field(parent: &str, key: &str, value: &Value, part: Part) -> bool {
    if is_marker(key) {
        return value.is_null();
    }
    if !(matches!(parent, "" | "stdout") || is_group(parent, part)) {
        return false;
    }

    match fields::role(key, value) {
        Role::ToolInput | Role::Output | Role::Prompt => true,
        Role::Place => matches!(parent, "" | "tool_calls"),
        Role::Fact => is_fact_of(parent, key, part) && fits_fact(key, value),
        Role::Text => match value {
            Value::Object(_) => is_group(key, part),
            Value::Array(items) if is_group(key, part) => {
                items.iter().all(|item| item.is_object() || item.as_str().is_some_and(is_marker))
            }
            Value::Array(items) => {
                Key::List.is(key) && items.iter().all(|item| !item.is_object() && !item.is_array())
            }
            _ => is_text(parent, key, part),
        },
    }
}

/// Free text that does not say what a call is about, such as a `message` or a `reason`.
pub fn is_remark(key: &str, value: &Value) -> bool {
    let names_call = fields::is_command(key) || Key::Path.is(key) || key == "url";
    Key::Text.is(key) && !names_call && fields::role(key, value) == Role::Text
}

/// One that a level or a limit has left, and so holds no word of anybody's.
pub fn is_marker(text: &str) -> bool {
    marker::read(text).is_some_and(|(marker, length)| {
        length == text.len() && !matches!(marker, Marker::Redacted { .. })
    })
}

fn is_group(key: &str, part: Part) -> bool {
    Key::Group.is(key) || (part == Part::Evidence && Key::RowGroup.is(key))
}

/// What a person asked for, or why something was decided.
fn is_text(parent: &str, key: &str, part: Part) -> bool {
    match key {
        "command" if part == Part::Evidence => {
            matches!(parent, "" | "attachment" | "blockingError" | "hookInfos")
        }
        // In an event, these hold what a file, a tool or the model said.
        "content" | "text" | "stdout" | "stderr" | "blockingError" | "lead" => {
            part == Part::Evidence
        }
        _ => Key::Text.is(key),
    }
}

fn is_fact_of(parent: &str, key: &str, part: Part) -> bool {
    match (parent, key) {
        // A hook writes its answer freely, so only what makes its verdict is a fact.
        ("stdout" | "hookSpecificOutput" | "decision", _) => {
            let decides = ["decision", "permissionDecision", "behavior", "action", "continue"];
            decides.contains(&key) || matches!(key, "hookEventName" | "reason")
        }
        (_, "name") => parent == "mcp_server" || (parent.is_empty() && part == Part::Evidence),
        (_, "id") => matches!(parent, "background_tasks" | "session_crons" | "item"),
        _ => true,
    }
}

fn fits_fact(key: &str, value: &Value) -> bool {
    let Some(text) = value.as_str().filter(|text| !is_marker(text)) else { return true };
    if Key::Measure.is(key) {
        return text.len() <= 20 && (text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok());
    }

    let is_chosen = key == "name"
        || ["_name", "Name", "agent_type", "agentType", "model"]
            .iter()
            .any(|end| key.ends_with(end));
    let max_words = if is_chosen { MAX_NAME_WORDS } else { 1 };
    text.split_whitespace().nth(max_words).is_none()
}

/// A key that the agents' own tools use. The keys of other tools may be somebody's data.
pub fn is_argument(key: &str) -> bool {
    fields::is_command(key) || Key::Path.is(key) || Key::FileText.is(key) || Key::Argument.is(key)
}
