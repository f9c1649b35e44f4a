//! OpenAI Codex.

mod answer;
mod install;
mod inventory;
mod obstacles;
mod replay;
mod select;
mod telemetry;
mod transcript;
mod usage;
mod vocabulary;

use serde_json::Value;

use super::sender::transcript_name;
use super::{
    Answer, Attributes, Dialect, Ending, Event, Finished, Installable, Key, Meter, Phase, Reading,
    Resemblance, RowMemory, Spent, Telemetry, Term, ToolKind,
};
use crate::words::Verdict;

/// The two events of each request to the model are left out: they would start two more processes
/// and show no decision.
const EVENTS: &[Event] = &[
    Event::new("SessionStart", Phase::SessionStart),
    Event::new("SessionEnd", Phase::SessionEnd),
    Event::new("UserPromptSubmit", Phase::Prompt),
    Event::new("PreToolUse", Phase::BeforeTool),
    Event::new("PermissionRequest", Phase::Permission),
    Event::new("PostToolUse", Phase::AfterTool),
    Event::new("PreCompact", Phase::Compaction),
    Event::new("PostCompact", Phase::Compaction),
    Event::new("SubagentStart", Phase::SubagentStart),
    Event::new("SubagentStop", Phase::SubagentEnd),
    Event::new("Stop", Phase::TurnEnd),
    Event::new("Interrupt", Phase::Interrupt).since(0, 150, 0),
];

const TOOLS: &[(&str, ToolKind)] = &[
    ("Bash", ToolKind::Shell),
    ("apply_patch", ToolKind::Patch),
    ("spawn_agent", ToolKind::Delegate),
    ("request_user_input", ToolKind::Ask),
];

pub struct Codex;

impl Dialect for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn provider(&self) -> &'static str {
        "openai"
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

        // Its session ids are version 7 UUIDs, and Claude Code's version 4.
        let is_own = transcript_name(event).starts_with("rollout-")
            || (has("turn_id") && !has("message_id"))
            || (session.len() == 36 && session.get(13..15) == Some("-7"));
        is_own.then_some(Resemblance::Mark)
    }

    fn runs_powershell_on_windows(&self) -> bool {
        true
    }

    fn answer(&self, run: &Finished) -> Answer {
        answer::of(run)
    }

    fn waits_for_output(&self) -> bool {
        true
    }

    /// It needs `allow` beside a rewrite, and then asks for approval all the same.
    fn is_advisory(&self, phase: Phase, verdict: Verdict) -> bool {
        (phase, verdict) == (Phase::BeforeTool, Verdict::Allow)
    }

    fn read_event(&self, phase: Phase, body: &Value, reading: &mut Reading) {
        if phase == Phase::AfterTool {
            reading.facts.ending = Some(ending_of_event(body));
        }
    }

    fn refusal_wording<'a>(&self, text: &'a str) -> Option<&'a str> {
        select::REFUSAL_WORDINGS.iter().copied().find(|wording| text.starts_with(wording))
    }

    fn select_row(&self, row: &Value, memory: &mut RowMemory) -> Vec<Value> {
        Vec::from_iter(select::allowed_fields(row, memory))
    }

    fn read_row(&self, row: &Value, reading: &mut Reading) {
        transcript::read_row(row, reading);
    }

    fn calls_in_row<'a>(&self, row: &'a Value) -> Vec<&'a Value> {
        vec![&row["payload"]["call_id"]]
    }

    fn version_in_row<'a>(&self, row: &'a Value) -> Option<&'a str> {
        row["payload"]["cli_version"].as_str()
    }

    fn select_telemetry<'a>(&self, attributes: &'a Attributes) -> Option<Telemetry<'a>> {
        telemetry::select(attributes)
    }

    fn read_telemetry(&self, body: &Value, reading: &mut Reading) {
        telemetry::read(body, reading);
    }

    fn usage_in_row(&self, row: &Value, meter: &mut Meter) -> Vec<Spent> {
        Vec::from_iter(usage::of_row(row, meter))
    }

    fn installable(&self) -> Option<&'static dyn Installable> {
        Some(&Self)
    }
}

/// A command's output is all that its PostToolUse has, and a command can print anything.
fn ending_of_event(body: &Value) -> Ending {
    let response = &body["tool_response"];
    let first_line = response.as_str().and_then(|text| text.lines().next());
    match body["tool_name"].as_str() {
        Some("Bash") => Ending::Ran,
        Some("apply_patch") => match first_line.and_then(|line| line.strip_prefix("Exit code: ")) {
            Some("0") => Ending::Succeeded,
            Some(_) => Ending::Failed,
            None => Ending::Ran,
        },
        _ if response["isError"] == true => Ending::Failed,
        _ => Ending::Succeeded,
    }
}
