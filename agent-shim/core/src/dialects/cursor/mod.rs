//! Cursor, from its documents. It was never run.

mod answer;
mod install;
mod inventory;

use serde_json::Value;

use super::values::milliseconds;
use super::{
    Answer, DecidedBy, Decision, Dialect, Ending, Event, Finished, Installable, Key, Phase,
    Reading, Resemblance, Term, ToolKind,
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
            Key::WholeText => &["contents"],
            _ => &[],
        }
    }

    fn terms(&self, term: Term) -> &'static [&'static str] {
        match term {
            Term::Cause => &["permission_denied", "aborted"],
            Term::Program => &["cursor-agent"],
            Term::SettingsPath => &[
                "/.cursor/hooks.json/",
                "/.cursor/hooks/",
                "/.cursor/mcp.json/",
                "/etc/cursor/",
                "/application support/cursor/hooks.json/",
                "/programdata/cursor/",
            ],
            Term::SettingsFolder => &["/.cursor"],
            _ => &[],
        }
    }

    fn resemblance(&self, event: &Value) -> Option<Resemblance> {
        event.get("cursor_version").map(|_| Resemblance::Signature)
    }

    fn borrows_hooks_of(&self) -> Option<&'static str> {
        Some("claude-code")
    }

    fn answer(&self, run: &Finished) -> Answer {
        answer::of(run)
    }

    fn read_event(&self, phase: Phase, body: &Value, reading: &mut Reading) {
        match phase {
            Phase::ToolFailure if body["failure_type"] == "permission_denied" => {
                reading.facts.ending = None;
                reading.facts.decision = Decision::refused(DecidedBy::Unknown);
                reading.set_reason(body["error_message"].as_str());
            }
            Phase::ToolFailure => reading.facts.duration_us = milliseconds(&body["duration"]),
            Phase::AfterTool => {
                reading.facts.duration_us = milliseconds(&body["duration"]);
                if reading.facts.tool_kind() == ToolKind::Shell {
                    read_exit_code(body, reading);
                }
            }
            _ => {}
        }
    }

    fn installable(&self) -> Option<&'static dyn Installable> {
        Some(&Self)
    }
}

/// A command's result is JSON in a string, which the policy may have withheld or cut.
fn read_exit_code(body: &Value, reading: &mut Reading) {
    let output = body["tool_output"].as_str().unwrap_or_default();
    let output: Value = serde_json::from_str(output).unwrap_or_default();

    reading.facts.exit_code = output["exitCode"].as_i64();
    reading.facts.ending = Some(match reading.facts.exit_code {
        Some(0) => Ending::Succeeded,
        Some(_) => Ending::Failed,
        None => Ending::Ran,
    });
}
