//! Claude Code.

pub(super) mod answer;
mod flaws;
mod goals;
mod install;
mod inventory;
mod obstacles;
mod policy;
mod prefix;
mod refusal;
mod replay;
mod select;
mod telemetry;
pub(super) mod transcript;
mod usage;
mod vocabulary;
mod waking;

use std::ops::Range;

use serde_json::Value;

use super::sender::transcript_name;
use super::{
    Attributes, Dialect, Event, Installable, Key, Meter, Phase, Reading, Resemblance, RowMemory,
    Spent, Telemetry, Term, ToolKind,
};

/// Each event that is safe to observe.
///
/// Left out: WorktreeCreate and WorktreeRemove, which a silent hook breaks; MessageDisplay, which
/// holds up rendering; PreModelSwitch, which a timeout blocks; FileChanged, which is a watch list.
const EVENTS: &[Event] = &[
    Event::new("SessionStart", Phase::SessionStart),
    Event::new("Setup", Phase::Other).since(2, 1, 10),
    Event::new("SessionEnd", Phase::SessionEnd),
    Event::new("UserPromptSubmit", Phase::Prompt),
    Event::new("UserPromptExpansion", Phase::Expansion).since(2, 1, 240),
    Event::new("PreSkillShellCommand", Phase::Expansion).since(2, 1, 332),
    Event::new("PreToolUse", Phase::BeforeTool),
    Event::new("PermissionRequest", Phase::Permission).since(2, 0, 45),
    Event::new("PermissionDenied", Phase::Refusal).since(2, 1, 89),
    Event::new("PostToolUse", Phase::AfterTool),
    Event::new("PostToolUseFailure", Phase::ToolFailure).since(2, 1, 240),
    Event::new("PostToolBatch", Phase::BatchEnd).since(2, 1, 240),
    Event::new("Stop", Phase::TurnEnd),
    Event::new("StopFailure", Phase::TurnFailure).since(2, 1, 78),
    Event::new("Interrupt", Phase::Interrupt).since(2, 1, 358),
    Event::new("SubagentStart", Phase::SubagentStart).since(2, 0, 43),
    Event::new("SubagentStop", Phase::SubagentEnd),
    Event::new("TaskCreated", Phase::Other).since(2, 1, 84),
    Event::new("TaskCompleted", Phase::Other).since(2, 1, 33),
    Event::new("TeammateIdle", Phase::Other).since(2, 1, 33),
    Event::new("PreCompact", Phase::Compaction),
    Event::new("PostCompact", Phase::Compaction).since(2, 1, 76),
    Event::new("PostModelSwitch", Phase::Other).since(2, 1, 251),
    Event::new("Notification", Phase::Notice),
    Event::new("Elicitation", Phase::Question).since(2, 1, 76),
    Event::new("ElicitationResult", Phase::Reply).since(2, 1, 76),
    Event::new("ConfigChange", Phase::SettingsChange).since(2, 1, 49),
    Event::new("InstructionsLoaded", Phase::Instructions).since(2, 1, 69),
    Event::new("CwdChanged", Phase::Other).since(2, 1, 83),
    Event::new("DirectoryAdded", Phase::Other).since(2, 1, 219),
];

const TOOLS: &[(&str, ToolKind)] = &[
    ("Bash", ToolKind::Shell),
    ("PowerShell", ToolKind::PowerShell),
    ("Read", ToolKind::Read),
    ("Glob", ToolKind::List),
    ("LS", ToolKind::List),
    ("Grep", ToolKind::Search),
    ("Write", ToolKind::Create),
    ("Edit", ToolKind::Edit),
    ("MultiEdit", ToolKind::Edit),
    ("NotebookEdit", ToolKind::Edit),
    ("WebFetch", ToolKind::Fetch),
    ("WebSearch", ToolKind::Fetch),
    ("Agent", ToolKind::Delegate),
    ("Task", ToolKind::Delegate),
    ("AskUserQuestion", ToolKind::Ask),
    ("ExitPlanMode", ToolKind::Ask),
];

pub struct ClaudeCode;

impl Dialect for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn provider(&self) -> &'static str {
        "anthropic"
    }

    fn events(&self) -> &'static [Event] {
        EVENTS
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        TOOLS
    }

    fn keys(&self, key: Key) -> &'static [&'static str] {
        vocabulary::keys(key)
    }

    fn terms(&self, term: Term) -> &'static [&'static str] {
        vocabulary::terms(term)
    }

    fn resemblance(&self, event: &Value) -> Option<Resemblance> {
        let has = |key| event.get(key).is_some();
        let session = event["session_id"].as_str().unwrap_or_default();
        let names_transcript = transcript_name(event).strip_suffix(".jsonl") == Some(session);

        if has("prompt_id") {
            Some(Resemblance::Mark)
        } else if names_transcript || has("permission_mode") {
            Some(Resemblance::Hint)
        } else {
            has("hook_event_name").then_some(Resemblance::Shape)
        }
    }

    fn wording(&self) -> &'static [(&'static str, &'static str)] {
        vocabulary::WORDING
    }

    fn read_event(&self, phase: Phase, body: &Value, reading: &mut Reading) {
        if phase == Phase::Prompt {
            waking::read(body, reading);
        }
    }

    fn gist_of_report<'a>(&self, report: &'a str) -> Option<&'a str> {
        waking::gist(report)
    }

    fn result_text(&self, result: &Value) -> Option<String> {
        match result["stdout"].as_str().zip(result["stderr"].as_str()) {
            Some((out, errors)) => Some(format!("{out}\n{errors}").trim_matches('\n').to_owned()),
            None => result["file"]["content"].as_str().map(str::to_owned),
        }
    }

    fn refusal_wording<'a>(&self, text: &'a str) -> Option<&'a str> {
        refusal::wording(text)
    }

    fn hook_command_in(&self, key: &str, text: &str) -> Option<Range<usize>> {
        refusal::command_in(key, text)
    }

    fn select_row(&self, row: &Value, memory: &mut RowMemory) -> Vec<Value> {
        goals::learn(memory, row);
        let hidden = goals::hidden_in(memory, row);
        Vec::from_iter(select::allowed_fields(hidden.as_ref().unwrap_or(row)))
    }

    fn read_row(&self, row: &Value, reading: &mut Reading) {
        transcript::read_row(row, reading);
    }

    fn calls_in_row<'a>(&self, row: &'a Value) -> Vec<&'a Value> {
        let results = row["message"]["content"].as_array().into_iter().flatten();
        let ids = results.map(|result| &result["tool_use_id"]);
        ids.chain([&row["attachment"]["toolUseID"]]).collect()
    }

    /// A run is named `Event:Tool`.
    fn run_in_row<'a>(&self, row: &'a Value) -> Option<(&'a str, Option<&'a str>)> {
        let run = row.get("attachment")?;
        let mut names = run["hookName"].as_str().or(run["hookEvent"].as_str())?.split(':');
        Some((names.next()?, names.next()))
    }

    fn version_in_row<'a>(&self, row: &'a Value) -> Option<&'a str> {
        row["version"].as_str()
    }

    fn select_telemetry<'a>(&self, attributes: &'a Attributes) -> Option<Telemetry<'a>> {
        telemetry::select(attributes)
    }

    fn read_telemetry(&self, body: &Value, reading: &mut Reading) {
        telemetry::read(body, reading);
    }

    fn usage_in_row(&self, row: &Value, _meter: &mut Meter) -> Vec<Spent> {
        Vec::from_iter(usage::of_row(row))
    }

    fn installable(&self) -> Option<&'static dyn Installable> {
        Some(&Self)
    }
}
