//! Copilot CLI refuses a call when a hook before it fails in any way but by a timeout. It reads JSON
//! only after exit 0, and passes over output that it cannot parse.

use serde_json::Value;

use crate::dialects::{Answer, Finished, Phase};
use crate::words::Verdict;

pub fn of(run: &Finished) -> Answer {
    let phase = Phase::of(run.event);
    match (run.exit_code, phase) {
        (Some(0), _) => read_stdout(phase, run.stdout.trim()),
        (_, Phase::BeforeTool) | (Some(2), Phase::Permission) => {
            Answer::new(Verdict::Block, Some(run.stderr))
        }
        _ => Answer::error(run.stderr),
    }
}

fn read_stdout(phase: Phase, stdout: &str) -> Answer {
    let output: Value = match serde_json::from_str(stdout) {
        Ok(output) => output,
        Err(_) if stdout.starts_with('{') => {
            return Answer::error("the hook's output is not a valid JSON object");
        }
        Err(_) => return Answer::none(),
    };

    match (phase, output["behavior"].as_str()) {
        (Phase::BeforeTool, _) => before_tool(&output),
        (Phase::Permission, Some("allow")) => Answer::new(Verdict::Allow, None),
        (Phase::Permission, Some("deny")) => {
            Answer::new(Verdict::Block, output["message"].as_str())
        }
        (Phase::TurnEnd | Phase::SubagentEnd, _) if output["decision"] == "block" => {
            Answer::new(Verdict::Block, output["reason"].as_str())
        }
        _ => Answer::none(),
    }
}

/// Claude Code's shape counts only from a hook in PascalCase. From another, the call runs, and the
/// collector then takes the block for an error.
fn before_tool(output: &Value) -> Answer {
    let output = output.get("hookSpecificOutput").unwrap_or(output);
    let verdict = match output["permissionDecision"].as_str() {
        Some("deny") => Verdict::Block,
        Some("ask") => Verdict::Ask,
        Some("allow") => Verdict::Allow,
        _ => Verdict::None,
    };

    let has_input = !output["modifiedArgs"].is_null() || output["updatedInput"].is_object();
    let rewrites = has_input && verdict != Verdict::Block;
    Answer { rewrites, ..Answer::new(verdict, output["permissionDecisionReason"].as_str()) }
}
