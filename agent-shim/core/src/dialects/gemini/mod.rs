//! Gemini CLI.

mod answer;
mod install;
mod inventory;
mod replay;
mod transcript;
mod usage;
mod vocabulary;

use serde_json::Value;

use super::sender::transcript_name;
use super::summary::input_digest;
use super::values::texts;
use super::{
    Answer, Attributes, Dialect, Ending, Event, Finished, Installable, Key, Meter, Phase, Reading,
    Resemblance, RowMemory, Signal, Spent, Telemetry, Term, ToolKind, call_row,
};
use crate::words::Verdict;

/// Left out: the events of each request to the model, which hold the whole conversation, and
/// PreCompress, which also fires before each of them.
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
    ("read_many_files", ToolKind::Read),
    ("glob", ToolKind::List),
    ("list_directory", ToolKind::List),
    ("grep_search", ToolKind::Search),
    ("write_file", ToolKind::Create),
    ("replace", ToolKind::Edit),
    ("web_fetch", ToolKind::Fetch),
    ("google_web_search", ToolKind::Fetch),
    ("invoke_agent", ToolKind::Delegate),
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

    fn provider(&self) -> &'static str {
        "gcp.gemini"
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
        let name = event["hook_event_name"].as_str().unwrap_or_default();
        let is_own = transcript_name(event).starts_with("session-")
            || matches!(name, "BeforeAgent" | "AfterAgent" | "BeforeTool" | "AfterTool");
        (is_own && event["timestamp"].is_string()).then_some(Resemblance::Mark)
    }

    fn answer(&self, run: &Finished) -> Answer {
        answer::of(run)
    }

    fn waits_for_output(&self) -> bool {
        true
    }

    /// Its policy still judges a call that a hook has allowed.
    fn is_advisory(&self, _phase: Phase, verdict: Verdict) -> bool {
        verdict == Verdict::Allow
    }

    fn runs_powershell_on_windows(&self) -> bool {
        true
    }

    fn has_call_ids(&self) -> bool {
        false
    }

    /// A command's exit code is only in its text, where the command can print anything.
    fn read_event(&self, phase: Phase, body: &Value, reading: &mut Reading) {
        // A notice names no tool, but its details have the command or the file that is asked about.
        if phase == Phase::Notice && reading.facts.signal == Some(Signal::Asks) {
            let details = &body["details"];
            let subject = details["command"].as_str().or(details["filePath"].as_str());
            let subject = subject.filter(|text| !text.starts_with("[withheld: "));
            reading.facts.likeness = subject.map(input_digest);
            reading.facts.needs_pairing = subject.is_some();
        }

        if phase != Phase::AfterTool {
            return;
        }

        if body["tool_response"].get("error").is_some_and(|error| !error.is_null()) {
            reading.facts.ending = Some(Ending::Failed);
        } else if reading.facts.tool_kind() == ToolKind::Shell {
            reading.facts.ending = Some(Ending::Ran);
        }
    }

    fn result_text(&self, result: &Value) -> Option<String> {
        Some(texts(result.get("llmContent")?).join("\n"))
    }

    fn select_row(&self, row: &Value, memory: &mut RowMemory) -> Vec<Value> {
        if row["type"] == "info" && row["content"] == "Request cancelled." {
            return vec![call_row::interruption(row)];
        }
        transcript::finished_calls(row, memory)
    }

    fn read_row(&self, row: &Value, reading: &mut Reading) {
        call_row::read(row, reading);
    }

    fn usage_in_row(&self, row: &Value, meter: &mut Meter) -> Vec<Spent> {
        usage::of_row(row, meter)
    }

    fn select_telemetry<'a>(&self, attributes: &'a Attributes) -> Option<Telemetry<'a>> {
        usage::select(attributes)
    }

    fn read_telemetry(&self, body: &Value, reading: &mut Reading) {
        usage::read(body, reading);
    }

    fn installable(&self) -> Option<&'static dyn Installable> {
        Some(&Self)
    }
}
