//! What the fields of the agents' events and transcripts hold, by the names that the dialects give.
//! [`known`](super::known) says where a name has that meaning.

use std::ops::Range;

use serde_json::Value;

use crate::dialects::{self, Key, Term};

const MAX_LISTED_FACTS: usize = 16;

/// Why the shim gave records up.
const DROP_REASONS: &[&str] =
    &["spool-full", "write-failed", "too-large", "corrupt", "refused", "unreadable-row"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// An id, name, code or number: kept at every level.
    Fact,
    /// A folder or file of the agent's own: kept at every level.
    Place,
    /// What a tool was asked to do.
    ToolInput,
    /// What a tool or the model answered.
    Output,
    Prompt,
    Text,
}

pub fn role(key: &str, value: &Value) -> Role {
    let scalar = !value.is_object() && !value.is_array();
    match key {
        _ if Key::Input.is(key) || Key::OtherInput.is(key) => Role::ToolInput,
        // A form and what the user typed into it.
        "content" | "requested_schema" if value.is_object() => Role::ToolInput,
        _ if Key::Output.is(key) => Role::Output,
        _ if !scalar && Key::Roots.is(key) && is_list_of(value, Value::is_string) => Role::Place,
        "failedHookErrorIndexes" if is_list_of(value, Value::is_u64) => Role::Fact,
        _ if scalar && Key::Place.is(key) => Role::Place,
        _ if scalar && is_fact(key) => Role::Fact,
        "reason" | "error" if value.as_str().is_some_and(is_listed_cause) => Role::Fact,
        _ if scalar && Key::Code.is(key) && value.as_str().is_none_or(is_code) => Role::Fact,
        "error" => Role::Output,
        _ if Key::Prompt.is(key) => Role::Prompt,
        _ => Role::Text,
    }
}

fn is_list_of(value: &Value, is_item: fn(&Value) -> bool) -> bool {
    value
        .as_array()
        .is_some_and(|items| items.len() <= MAX_LISTED_FACTS && items.iter().all(is_item))
}

/// Fields that padding elsewhere must never push out.
pub fn is_essential(key: &str) -> bool {
    is_fact(key)
        || Key::Place.is(key)
        || Key::Code.is(key)
        || is_subject(key)
        || matches!(key, "reason" | "error")
}

/// What a call or an event is about.
pub fn is_subject(key: &str) -> bool {
    is_command(key)
        || Key::Path.is(key)
        || matches!(key, "tool_input" | "prompt" | "url" | "tool_calls" | "background_tasks")
        || matches!(key, "mcp_server" | "hookSpecificOutput" | "permissionDecision" | "decision")
}

pub fn is_command(key: &str) -> bool {
    Key::Command.is(key) || key == "script"
}

fn is_fact(key: &str) -> bool {
    Key::Fact.is(key) || Key::Measure.is(key)
}

/// A `reason` or an `error` is free text as often as not, so one word there is no proof of a code.
fn is_listed_cause(text: &str) -> bool {
    Term::Cause.is(text) || DROP_REASONS.contains(&text)
}

fn is_code(text: &str) -> bool {
    let in_code = |byte: u8| byte.is_ascii_alphabetic() || b"_-:".contains(&byte);
    text.len() <= 48 && text.bytes().all(in_code)
}

/// See [`Dialect::refusal_wording`](dialects::Dialect::refusal_wording).
pub fn refusal_wording(text: &str) -> Option<&str> {
    dialects::ALL.iter().find_map(|dialect| dialect.refusal_wording(text))
}

/// See [`Dialect::hook_command_in`](dialects::Dialect::hook_command_in).
pub fn hook_command_in(key: &str, text: &str) -> Option<Range<usize>> {
    dialects::ALL.iter().find_map(|dialect| dialect.hook_command_in(key, text))
}

/// The first line of `text` if it only gives an exit code.
pub fn exit_code_line(text: &str) -> Option<&str> {
    let code = text.strip_prefix("Exit code")?.trim_start_matches([':', ' ']);
    let digits = code.bytes().take(4).take_while(u8::is_ascii_digit).count();
    let line_end = usize::from(code[digits..].starts_with('\n'));
    (digits > 0).then(|| &text[..text.len() - code.len() + digits + line_end])
}
