//! Gemini CLI reads a hook's stdout, or else its stderr. JSON counts whatever the exit code. Plain
//! text blocks after any code above 1, and a hook that says nothing never blocks.

use serde_json::Value;

use crate::dialects::{Answer, Finished, Phase};
use crate::words::Verdict;

pub fn of(run: &Finished) -> Answer {
    let said = Some(run.stdout.trim()).filter(|said| !said.is_empty()).unwrap_or(run.stderr.trim());
    let phase = Phase::of(run.event);
    let can_block =
        matches!(phase, Phase::Prompt | Phase::BeforeTool | Phase::AfterTool | Phase::TurnEnd);

    let answer = match (parse(said), run.exit_code) {
        _ if !can_block => Answer::none(),
        (Some(output), _) => read_output(run.event, &output),
        (None, Some(2..)) if !said.is_empty() => Answer::new(Verdict::Block, Some(said)),
        (None, _) => Answer::none(),
    };

    let has_failed = run.exit_code != Some(0) && answer == Answer::none();
    if has_failed { Answer::error(said) } else { answer }
}

/// It also takes JSON inside a JSON string.
fn parse(text: &str) -> Option<Value> {
    match serde_json::from_str(text).ok()? {
        Value::String(inner) => serde_json::from_str(&inner).ok(),
        value => Some(value),
    }
}

fn read_output(event: &str, output: &Value) -> Answer {
    let before_tool = Phase::of(event) == Phase::BeforeTool;
    let reason = output["stopReason"].as_str().or(output["reason"].as_str());

    let verdict = match output["decision"].as_str() {
        // Unlike other agents, it does not run the call first.
        _ if output["continue"] == false && before_tool => Verdict::Block,
        _ if output["continue"] == false => return Answer::halt(event, output),
        Some("deny" | "block") => Verdict::Block,
        Some("ask") if before_tool => Verdict::Ask,
        Some("allow" | "approve") if before_tool => Verdict::Allow,
        _ => Verdict::None,
    };

    let has_input = output["hookSpecificOutput"]["tool_input"].is_object();
    let rewrites = before_tool && has_input && verdict != Verdict::Block;
    Answer { rewrites, ..Answer::new(verdict, reason.filter(|_| verdict != Verdict::None)) }
}
