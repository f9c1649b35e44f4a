//! Who sent an event, told from the event itself.
//!
//! Some agents run the hooks in another's settings, so a payload that is plainly theirs outranks the
//! `--agent` of the command.

use serde_json::Value;

use super::{ALL, Key, UNKNOWN};

const MAX_IDENTIFIER_BYTES: usize = 256;

/// How much an event looks like one agent's, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resemblance {
    /// It has the shape that the agent made common.
    Shape,
    /// It has a field that the agent always sends, and that any other might.
    Habit,
    /// It has something that few agents send.
    Hint,
    /// It has something that no other is known to send.
    Mark,
    /// The agent names itself.
    Signature,
}

pub fn label<'a>(event: &Value, claimed: Option<&'a str>) -> &'a str {
    let resembled = ALL.iter().filter_map(|dialect| Some((dialect.resemblance(event)?, dialect)));
    let nearest = resembled.rev().max_by_key(|(resemblance, _)| *resemblance);

    match (nearest, claimed.filter(|name| is_plain_name(name))) {
        (Some((Resemblance::Signature, dialect)), _) | (Some((_, dialect)), None) => dialect.name(),
        (Some((_, dialect)), claimed) if dialect.borrows_hooks_of() == claimed => dialect.name(),
        (_, Some(name)) => super::named(name).map_or(name, |dialect| dialect.name()),
        (None, None) => UNKNOWN,
    }
}

pub fn cwd(event: &Value) -> &Value {
    Some(Key::Folder.of(event)).filter(|cwd| cwd.is_string()).unwrap_or(&Key::Roots.of(event)[0])
}

/// A subagent's work is part of the session that started it.
pub fn session_id(event: &Value) -> Option<&str> {
    identifier(Key::ParentSession.of(event)).or_else(|| identifier(Key::SessionId.of(event)))
}

/// Without its folder.
pub(super) fn transcript_name(event: &Value) -> &str {
    let path = Key::Transcript.of(event).as_str().unwrap_or_default();
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}

pub fn identifier(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| (1..=MAX_IDENTIFIER_BYTES).contains(&text.len()))
}

/// Short, and harmless as part of a file's name.
pub fn is_plain_name(name: &str) -> bool {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.@+".contains(&byte);
    (1..=64).contains(&name.len()) && name.bytes().all(plain)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn other_clients_of_claude_codes_settings_are_named_truthfully() {
        let cursor = json!({"hook_event_name": "preToolUse", "conversation_id": "c1", "cursor_version": "2.4.1"});
        let copilot = json!({"hook_event_name": "PreToolUse", "session_id": "s", "timestamp": "2026-01-01T00:00:00Z"});
        for claimed in [None, Some("claude-code")] {
            assert_eq!(label(&cursor, claimed), "cursor");
            assert_eq!(label(&copilot, claimed), "copilot");
        }
        assert_eq!(label(&copilot, Some("gemini")), "gemini");
        assert_eq!(Key::SessionId.of(&cursor), "c1");
    }

    #[test]
    fn a_timestamp_alone_does_not_disown_claude_code() {
        let event = json!({"hook_event_name": "Stop", "session_id": "s", "transcript_path": "/p/s.jsonl", "timestamp": 1});
        assert_eq!(label(&event, Some("claude-code")), "claude-code");
    }

    #[test]
    fn input_with_no_event_is_nobodys() {
        assert_eq!(label(&json!({}), None), UNKNOWN);
        assert_eq!(label(&Value::Null, Some("Codex")), "codex");
    }
}
