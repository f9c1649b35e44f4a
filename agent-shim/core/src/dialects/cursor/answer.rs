//! What Cursor's documents say of a hook's answer. It also takes Claude Code's.

use serde_json::Value;

use crate::dialects::{Answer, Finished, Phase, claude_code};
use crate::words::Verdict;

pub fn of(run: &Finished) -> Answer {
    let output: Value = serde_json::from_str(run.stdout).unwrap_or_default();
    let reason = output["user_message"].as_str().or(output["agent_message"].as_str());
    let rewrites = output["updated_input"].is_object();

    match (run.exit_code, output["permission"].as_str()) {
        (Some(2), _) => Answer::new(Verdict::Block, reason.or(Some(run.stderr))),
        (Some(0), Some("deny")) => Answer::new(Verdict::Block, reason),
        (Some(0), Some("ask")) => Answer::new(Verdict::Ask, reason),
        (Some(0), Some("allow")) => Answer { rewrites, ..Answer::new(Verdict::Allow, reason) },
        (Some(0), _) if output["continue"] == false && Phase::of(run.event) == Phase::Prompt => {
            Answer::new(Verdict::Block, reason)
        }
        (Some(0), _) if output["followup_message"].is_string() => {
            Answer::new(Verdict::Block, output["followup_message"].as_str())
        }
        (Some(0), _) => {
            let event = Phase::of(run.event).name_in(&claude_code::ClaudeCode);
            claude_code::answer::of(&Finished { event: event.unwrap_or(run.event), ..*run })
        }
        _ => Answer::error(run.stderr),
    }
}
