//! Who sent an event, told from the event itself.
//!
//! Cursor and Copilot run the hooks in Claude Code's settings, so a payload that is plainly theirs
//! outranks the `--agent` of the command.

use hooktrail_core::words::Agent;
use serde_json::Value;

pub const UNKNOWN: &str = "unknown";

/// The fields that say whose event it is, and about which call.
pub const IDENTIFYING_FIELDS: &[&str] = &[
    "hook_event_name",
    "session_id",
    "sessionId",
    "conversation_id",
    "agent_id",
    "prompt_id",
    "turn_id",
    "message_id",
    "tool_name",
    "tool_use_id",
    "cwd",
    "workspace_roots",
    "transcript_path",
    "permission_mode",
    "timestamp",
    "cursor_version",
];

const MAX_IDENTIFIER_BYTES: usize = 256;

pub fn label<'a>(event: &Value, claimed: Option<&'a str>) -> &'a str {
    let has = |key| event.get(key).is_some();
    if has("cursor_version") {
        return "cursor";
    }
    let transcript = event["transcript_path"].as_str().unwrap_or_default();
    let transcript = transcript.rsplit(['/', '\\']).next().unwrap_or_default();
    let session = event["session_id"].as_str().unwrap_or_default();
    let is_claude_code = has("prompt_id") || transcript.strip_suffix(".jsonl") == Some(session);
    // Codex's session ids are version 7 UUIDs, and Claude Code's version 4.
    let is_codex = transcript.starts_with("rollout-")
        || (has("turn_id") && !has("message_id"))
        || (session.len() == 36 && session.get(13..15) == Some("-7"));
    let is_copilot = has("timestamp") && !(is_claude_code || is_codex || has("permission_mode"));
    match claimed.filter(|name| is_plain_name(name)) {
        None | Some("claude-code") if is_copilot => "copilot",
        Some(name) => super::named(name).map_or(name, |adapter| adapter.name()),
        None if is_codex && !has("prompt_id") => Agent::Codex.as_str(),
        None if has("hook_event_name") => Agent::ClaudeCode.as_str(),
        None => UNKNOWN,
    }
}

pub fn session_id(event: &Value) -> Option<&str> {
    ["session_id", "conversation_id", "sessionId"].iter().find_map(|key| identifier(&event[key]))
}

pub fn cwd(event: &Value) -> &Value {
    if event["cwd"].is_string() { &event["cwd"] } else { &event["workspace_roots"][0] }
}

pub fn version_in_event(event: &Value) -> Option<&str> {
    identifier(&event["cursor_version"])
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
        assert_eq!(session_id(&cursor), Some("c1"));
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
