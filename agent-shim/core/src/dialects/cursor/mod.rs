//! Cursor, from its documents. It reports through the hooks in Claude Code's settings.

use serde_json::Value;

use super::{
    DecidedBy, Decision, Dialect, Event, Key, Phase, Reading, Resemblance, Term, ToolKind,
};

const EVENTS: &[Event] = &[
    Event::new("sessionStart", Phase::SessionStart),
    Event::new("sessionEnd", Phase::SessionEnd),
    Event::new("beforeSubmitPrompt", Phase::Prompt),
    Event::new("preToolUse", Phase::BeforeTool),
    Event::new("postToolUse", Phase::AfterTool),
    Event::new("postToolUseFailure", Phase::ToolFailure),
    Event::new("subagentStart", Phase::SubagentStart),
    Event::new("subagentStop", Phase::SubagentEnd),
    Event::new("preCompact", Phase::Compaction),
    Event::new("stop", Phase::TurnEnd),
];

const TOOLS: &[(&str, ToolKind)] = &[
    ("Shell", ToolKind::Shell),
    ("Read", ToolKind::Read),
    ("Grep", ToolKind::Search),
    ("Write", ToolKind::Create),
    ("Task", ToolKind::Delegate),
];

pub struct Cursor;

impl Dialect for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn title(&self) -> &'static str {
        "Cursor"
    }

    fn events(&self) -> &'static [Event] {
        EVENTS
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        TOOLS
    }

    fn keys(&self, key: Key) -> &'static [&'static str] {
        match key {
            Key::SessionId => &["conversation_id"],
            Key::Roots => &["workspace_roots"],
            Key::AgentVersion => &["cursor_version"],
            Key::Result => &["error_message", "tool_output"],
            Key::Output => &["tool_output", "error_message"],
            Key::Fact => &[
                "conversation_id",
                "generation_id",
                "cursor_version",
                "subagent_id",
                "tool_call_id",
            ],
            Key::Measure => &["sandbox", "loop_count"],
            Key::Code => &["failure_type", "permission"],
            Key::Text => &["task"],
            Key::Group => &["attachments"],
            Key::List => &["modified_files"],
            Key::Path => &["target_file"],
            Key::FileText => &["code_edit"],
            _ => &[],
        }
    }

    fn terms(&self, term: Term) -> &'static [&'static str] {
        match term {
            Term::Cause => &["permission_denied", "aborted"],
            _ => &[],
        }
    }

    fn resemblance(&self, event: &Value) -> Option<Resemblance> {
        event.get("cursor_version").map(|_| Resemblance::Signature)
    }

    fn read_event(&self, phase: Phase, body: &Value, reading: &mut Reading) {
        if phase == Phase::ToolFailure && body["failure_type"] == "permission_denied" {
            reading.facts.ending = None;
            reading.facts.decision = Decision::refused(DecidedBy::Unknown);
            reading.set_reason(body["error_message"].as_str());
        }
    }
}
