//! GitHub Copilot CLI. It reports through the hooks in a repository's settings for Claude Code.

use serde_json::Value;

use super::{Dialect, Ending, Event, Key, Phase, Reading, Resemblance, Term, ToolKind};

/// The names that select payloads with an event's name in them.
const EVENTS: &[Event] = &[
    Event::new("SessionStart", Phase::SessionStart),
    Event::new("SessionEnd", Phase::SessionEnd),
    Event::new("UserPromptSubmit", Phase::Prompt),
    Event::new("PreToolUse", Phase::BeforeTool),
    Event::new("PermissionRequest", Phase::Permission),
    Event::new("PostToolUse", Phase::AfterTool),
    Event::new("PostToolUseFailure", Phase::ToolFailure),
    Event::new("SubagentStop", Phase::SubagentEnd),
    Event::new("PreCompact", Phase::Compaction),
    Event::new("Stop", Phase::TurnEnd),
];

const TOOLS: &[(&str, ToolKind)] =
    &[("Bash", ToolKind::Shell), ("bash", ToolKind::Shell), ("powershell", ToolKind::PowerShell)];

pub struct Copilot;

impl Dialect for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn events(&self) -> &'static [Event] {
        EVENTS
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        TOOLS
    }

    fn keys(&self, key: Key) -> &'static [&'static str] {
        match key {
            Key::SessionId => &["sessionId"],
            Key::ToolName => &["toolName"],
            Key::Input => &["toolInput", "toolArgs", "tool_args"],
            Key::Result => &["tool_result", "toolResult"],
            Key::Output => &["tool_result", "toolResult"],
            Key::Prompt => &["initialPrompt", "transformedPrompt"],
            Key::Fact => &["toolName"],
            Key::Place => &["transcriptPath"],
            Key::FileText => &["file_text", "old_str", "new_str"],
            _ => &[],
        }
    }

    fn terms(&self, term: Term) -> &'static [&'static str] {
        match term {
            Term::Cause => &["abort", "user_exit"],
            _ => &[],
        }
    }

    fn resemblance(&self, event: &Value) -> Option<Resemblance> {
        event.get("timestamp").map(|_| Resemblance::Habit)
    }

    fn borrows_hooks_of(&self) -> Option<&'static str> {
        Some("claude-code")
    }

    fn has_call_ids(&self) -> bool {
        false
    }

    /// The event of a command says `success` whatever its exit code.
    fn read_event(&self, phase: Phase, _body: &Value, reading: &mut Reading) {
        if phase == Phase::AfterTool && reading.facts.tool_kind().shell().is_some() {
            reading.facts.ending = Some(Ending::Ran);
        }
    }
}
