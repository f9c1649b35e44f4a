//! The keys of payloads and the codes in them, by what they mean.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::ALL;
use crate::capture;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    // Where an event says one thing. The first spelling that it has counts.
    EventName,
    SessionId,
    /// The session of a subagent that has a [`Self::SessionId`] of its own.
    ParentSession,
    Subagent,
    ToolName,
    CallId,
    Mode,
    Folder,
    /// A list of folders, of which the first stands in for a missing [`Self::Folder`].
    Roots,
    Transcript,
    SubagentTranscript,
    AgentVersion,
    Input,
    Result,
    LastMessage,
    /// The list of calls in an event of [`Phase::BatchEnd`](super::Phase::BatchEnd).
    Calls,
    /// Whatever else tells one agent's event from another's.
    Telling,

    // The same, in a tool's input.
    Command,
    Target,
    SandboxOff,
    /// What an edit looks for, and what it puts there.
    OldText,
    NewText,
    /// All the text of a new file.
    WholeText,

    // What a field holds, which decides at which level of capture it leaves the machine.
    /// Input of a tool, beside the call's own.
    OtherInput,
    Output,
    Prompt,
    /// An id or a name.
    Fact,
    /// A number or a switch.
    Measure,
    /// A code in one event and a sentence in another.
    Code,
    /// A folder or file of the agent's own.
    Place,
    /// What a person asked for, or why something was decided.
    Text,
    /// An object of the agent's own fields, or a list of such.
    Group,
    /// The same, but only in a transcript.
    RowGroup,
    /// A list of plain values.
    List,
    Path,
    /// Text that a tool writes to a file, or looks for in it.
    FileText,
    /// Any other key of the agents' own tools.
    Argument,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// A code for why a session or a turn ended.
    Cause,
    /// The source of a session that carries on an earlier one's transcript.
    Resumed,
    /// The source of a session that starts again in the middle of a turn.
    Compacted,
    PermissionNotice,
    QuestionNotice,
    IdleNotice,
    /// The cause of a prompt by which background work reports to the turn that started it.
    TaskReport,
    /// The status of a background task that will do no more by itself.
    FinishedTask,
    /// An event of telemetry that tells how long all the hooks of one firing took.
    HookTotal,
    /// A permission mode in which nobody is asked.
    UnguardedMode,
    /// The source of a change of settings that ordinary work makes all day long.
    RoutineSettings,
    /// A name by which a script starts the agent.
    Program,
    /// An option that starts it without its guards.
    UnguardingOption,
    /// An option that does so if its value holds a [`Self::UnguardingValue`].
    GuardOption,
    UnguardingValue,
    /// A part of the path of its settings or hooks, in lower case and closed with a slash.
    SettingsPath,
    /// How the path of a folder that holds such files ends.
    SettingsFolder,
}

impl Key {
    pub fn spellings(self) -> impl Iterator<Item = &'static str> {
        let own = ALL.iter().flat_map(move |dialect| dialect.keys(self));
        shared_keys(self).iter().chain(own).copied()
    }

    pub fn is(self, key: &str) -> bool {
        shared_keys(self).contains(&key)
            || ALL.iter().any(|dialect| dialect.keys(self).contains(&key))
    }

    /// Null if the object does not have it.
    pub fn of(self, object: &Value) -> &Value {
        object.as_object().and_then(|fields| self.among(fields)).unwrap_or(&Value::Null)
    }

    pub fn among(self, fields: &Map<String, Value>) -> Option<&Value> {
        self.spellings().find_map(|key| fields.get(key).filter(|value| !value.is_null()))
    }

    /// Whether `key` says whose event it is, or about which call.
    pub fn identifies(key: &str) -> bool {
        use Key::*;
        let whose = [SessionId, Subagent, Mode, Folder, Roots, Transcript, AgentVersion, Telling];
        whose
            .iter()
            .chain(&[ParentSession, EventName, ToolName, CallId])
            .any(|meaning| meaning.is(key))
    }
}

impl Term {
    pub fn spellings(self) -> impl Iterator<Item = &'static str> {
        let own = ALL.iter().flat_map(move |dialect| dialect.terms(self));
        shared_terms(self).iter().chain(own).copied()
    }

    pub fn is<'a>(self, text: impl Into<Option<&'a str>>) -> bool {
        text.into().is_some_and(|text| self.spellings().any(|term| term == text))
    }
}

/// A call's input. Some agents give it as JSON in a string.
pub fn input_of(call: &Map<String, Value>) -> Option<Cow<'_, Value>> {
    let input = Key::Input.among(call)?;
    let parsed = input.as_str().and_then(|text| capture::parse(text.as_bytes()).ok());
    Some(parsed.map_or(Cow::Borrowed(input), Cow::Owned))
}

/// Those of several agents, of MCP tools, and of the shim's own records.
#[rustfmt::skip]
fn shared_keys(key: Key) -> &'static [&'static str] {
    match key {
        Key::EventName => &["hook_event_name"],
        Key::SessionId => &["session_id"],
        Key::Subagent => &["agent_id"],
        Key::ToolName => &["tool_name"],
        Key::CallId => &["tool_use_id"],
        Key::Mode => &["permission_mode"],
        Key::Folder => &["cwd"],
        Key::Transcript => &["transcript_path"],
        Key::SubagentTranscript => &["agent_transcript_path"],
        Key::Input => &["tool_input"],
        Key::Result => &["error", "tool_response"],
        Key::LastMessage => &["last_assistant_message"],
        Key::Telling => &["timestamp"],
        Key::Command => &["command", "cmd"],
        Key::Target => &["file_path", "notebook_path", "path"],
        Key::OldText => &["old_string"],
        Key::NewText => &["new_string"],
        Key::WholeText => &["content"],
        Key::OtherInput => &["updatedInput", "edits"],
        Key::Output => &[
            "tool_response", "output", "last_assistant_message", "updatedMCPToolOutput", "excerpt",
        ],
        Key::Prompt => &["prompt"],
        Key::Fact => &[
            "session_id", "sessionId", "tool_use_id", "request_id", "agent_id", "agentId",
            "agent_type", "agentType", "id", "timestamp", "hook_event_name", "hookEventName",
            "tool_name", "name", "model", "permission_mode", "notification_type", "version",
            "media_type", "original_tool_name", "delegate_id",
        ],
        Key::Measure => &[
            "stop_hook_active", "is_interrupt", "duration", "duration_ms", "duration_us",
            "exit_code", "continue", "rewrites", "halts", "count", "bytes", "context_tokens",
            "context_window_size", "likeness", "asks",
        ],
        Key::Code => &[
            "source", "status", "type", "kind", "level", "trigger", "mode", "action", "event",
            "role", "verdict", "decision", "permissionDecision", "behavior", "server", "tool",
            "outcome",
        ],
        Key::Place => &["cwd", "transcript_path", "agent_transcript_path"],
        Key::Text => &[
            "command", "file_path", "url", "message", "title", "description", "reason",
            "stopReason", "permissionDecisionReason", "systemMessage", "additionalContext",
        ],
        Key::Group => &["hookSpecificOutput", "decision"],
        Key::RowGroup => &["message", "content"],
        Key::Path => &["file_path", "filePath", "path", "filename", "paths", "glob", "uri"],
        Key::FileText => &[
            "content", "contents", "text", "data", "old_string", "new_string", "oldText",
            "newText", "diff",
        ],
        Key::Argument => &[
            "description", "pattern", "query", "url", "prompt", "plan", "message", "title",
            "timeout", "offset", "limit", "cwd", "file", "edits", "model", "type", "status",
            "stdout", "stderr", "isError", "success", "error",
        ],
        _ => &[],
    }
}

#[rustfmt::skip]
fn shared_terms(term: Term) -> &'static [&'static str] {
    match term {
        Term::Cause => &[
            "clear", "resume", "logout", "exit", "other", "complete", "completed", "error",
            "timeout", "unknown",
        ],
        Term::Resumed => &["resume", "fork"],
        Term::Compacted => &["compact"],
        Term::PermissionNotice => &["permission_prompt"],
        Term::UnguardedMode => &["bypassPermissions"],
        Term::SettingsPath => &["/.mcp.json/"],
        _ => &[],
    }
}
