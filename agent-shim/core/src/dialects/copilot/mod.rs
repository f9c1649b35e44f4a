//! GitHub Copilot CLI.
//!
//! It runs an event's hooks one after another and stops at the first denial, so the shim's hook may
//! never see a call. Its transcript has them all.

mod answer;
mod install;
mod inventory;
mod names;
mod replay;
mod transcript;
mod usage;
mod vocabulary;

use serde_json::Value;

use super::{
    Answer, Dialect, Ending, Event, Finished, Installable, Key, Meter, Phase, Reading, Resemblance,
    RowMemory, Spent, Term, ToolKind,
};

/// In PascalCase, which selects the payloads that have an event's name in them.
///
/// PermissionRequest is left out, since it also fires when nobody is asked.
const EVENTS: &[Event] = &[
    Event::new("SessionStart", Phase::SessionStart),
    Event::new("SessionEnd", Phase::SessionEnd),
    Event::new("UserPromptSubmit", Phase::Prompt),
    Event::new("PreToolUse", Phase::BeforeTool),
    Event::new("PostToolUse", Phase::AfterTool),
    Event::new("PostToolUseFailure", Phase::ToolFailure),
    Event::new("Notification", Phase::Notice),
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

    fn provider(&self) -> &'static str {
        "github"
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
        event.get("timestamp").map(|_| Resemblance::Habit)
    }

    fn borrows_hooks_of(&self) -> Option<&'static str> {
        Some("claude-code")
    }

    fn has_call_ids(&self) -> bool {
        false
    }

    fn answer(&self, run: &Finished) -> Answer {
        answer::of(run)
    }

    fn waits_for_output(&self) -> bool {
        true
    }

    fn read_event(&self, phase: Phase, _body: &Value, reading: &mut Reading) {
        let facts = &mut reading.facts;
        let in_subagent = facts.subagent.is_some();

        match phase {
            // The event of a command says `success` whatever its exit code.
            Phase::AfterTool if facts.tool_kind().shell().is_some() => {
                facts.ending = Some(Ending::Ran);
            }
            // A subagent has a prompt and a stop of its own, within the person's turn.
            Phase::Prompt if in_subagent => {
                (facts.event, facts.signal) = (Some("SubagentStart".to_owned()), None);
            }
            Phase::TurnEnd if in_subagent => facts.signal = None,
            Phase::Permission => facts.signal = None,
            _ => {}
        }
    }

    fn result_text(&self, result: &Value) -> Option<String> {
        let text = result.get("text_result_for_llm").or(result.get("textResultForLlm"))?;
        text.as_str().map(str::to_owned)
    }

    fn select_row(&self, row: &Value, _memory: &mut RowMemory) -> Vec<Value> {
        Vec::from_iter(transcript::select(row))
    }

    fn read_row(&self, row: &Value, reading: &mut Reading) {
        transcript::read(row, reading);
    }

    fn calls_in_row<'a>(&self, row: &'a Value) -> Vec<&'a Value> {
        vec![Key::CallId.of(row)]
    }

    fn version_in_row<'a>(&self, row: &'a Value) -> Option<&'a str> {
        row["data"]["copilotVersion"].as_str()
    }

    fn usage_in_row(&self, row: &Value, meter: &mut Meter) -> Vec<Spent> {
        usage::of_row(row, meter)
    }

    fn installable(&self) -> Option<&'static dyn Installable> {
        Some(&Self)
    }
}
