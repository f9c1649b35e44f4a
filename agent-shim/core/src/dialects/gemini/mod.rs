//! Gemini CLI. It reports through hooks that are registered by hand, with `--agent gemini`.

use serde_json::Value;

use super::{Dialect, Ending, Event, Key, Phase, Reading, Term, ToolKind, name};

const EVENTS: &[Event] = &[
    Event::new("SessionStart", Phase::SessionStart),
    Event::new("SessionEnd", Phase::SessionEnd),
    Event::new("BeforeAgent", Phase::Prompt),
    Event::new("BeforeTool", Phase::BeforeTool),
    Event::new("AfterTool", Phase::AfterTool),
    Event::new("Notification", Phase::Notice),
    Event::new("AfterAgent", Phase::TurnEnd),
];

const TOOLS: &[(&str, ToolKind)] = &[
    ("run_shell_command", ToolKind::Shell),
    ("read_file", ToolKind::Read),
    ("glob", ToolKind::List),
    ("list_directory", ToolKind::List),
    ("grep_search", ToolKind::Search),
    ("write_file", ToolKind::Create),
    ("replace", ToolKind::Edit),
    ("web_fetch", ToolKind::Fetch),
    ("ask_user", ToolKind::Ask),
];

pub struct Gemini;

impl Dialect for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn events(&self) -> &'static [Event] {
        EVENTS
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        TOOLS
    }

    fn keys(&self, key: Key) -> &'static [&'static str] {
        match key {
            Key::Target => &["absolute_path"],
            Key::Path => &["absolute_path"],
            _ => &[],
        }
    }

    fn terms(&self, term: Term) -> &'static [&'static str] {
        match term {
            Term::PermissionNotice => &["ToolPermission"],
            _ => &[],
        }
    }

    fn runs_powershell_on_windows(&self) -> bool {
        true
    }

    fn has_call_ids(&self) -> bool {
        false
    }

    /// A command's exit code is only in its text, where the command can print anything.
    fn read_event(&self, phase: Phase, body: &Value, reading: &mut Reading) {
        if phase != Phase::AfterTool {
            return;
        }

        if !body["tool_response"]["error"].is_null() {
            reading.facts.ending = Some(Ending::Failed);
        } else if reading.facts.tool_kind() == ToolKind::Shell {
            reading.facts.ending = Some(Ending::Ran);
        }
    }

    fn result_text(&self, result: &Value) -> Option<String> {
        result["llmContent"].as_str().map(str::to_owned)
    }

    fn input_in_row<'a>(&self, row: &'a Value) -> Option<&'a Value> {
        row["toolCalls"][0].get("args")
    }

    /// Only the transcript gives a call an id.
    fn read_row(&self, row: &Value, reading: &mut Reading) {
        let call = &row["toolCalls"][0];
        reading.facts.call = name(&call["id"]);
        reading.facts.tool = name(&call["name"]);
        reading.set_input(&call["args"], None);

        reading.facts.ending = match call["status"].as_str() {
            Some("success") => Some(Ending::Ran),
            Some("error" | "cancelled") => Some(Ending::Closed),
            _ => None,
        };
    }
}
