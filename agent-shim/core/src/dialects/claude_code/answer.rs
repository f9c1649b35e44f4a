//! Claude Code reads valid JSON whatever the exit code, and lets exit 2 block against it.

use serde_json::Value;

use crate::dialects::{Answer, Finished};
use crate::text::strip_bom;
use crate::words::Verdict;

/// Where exit 2 stops or undoes something, or sends the model back with feedback.
const BLOCKED_BY_EXIT_TWO: &[&str] = &[
    "UserPromptSubmit",
    "UserPromptExpansion",
    "PreSkillShellCommand",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "Stop",
    "SubagentStop",
    "TaskCreated",
    "TaskCompleted",
    "TeammateIdle",
    "PreCompact",
    "PreModelSwitch",
    "Elicitation",
    "ElicitationResult",
    "ConfigChange",
    "WorktreeCreate",
    "WorktreeRemove",
];

/// Where the agent throws a hook's JSON away.
const OUTPUT_DISCARDED: &[&str] =
    &["SessionEnd", "StopFailure", "Interrupt", "Notification", "InstructionsLoaded"];

pub fn of(run: &Finished) -> Answer {
    let from_json = json_output(run.stdout).map(|output| match output {
        Ok(output) => read_output(run.event, &output),
        Err(_) => Answer::error("the hook's output is not valid JSON"),
    });
    if run.exit_code == Some(2) && BLOCKED_BY_EXIT_TWO.contains(&run.event) {
        return match from_json {
            Some(answer) if answer.verdict == Verdict::Block && answer.reason.is_some() => answer,
            _ => Answer::new(Verdict::Block, Some(run.stderr)),
        };
    }
    match from_json {
        Some(answer) => answer,
        None if run.exit_code == Some(0) => Answer::none(),
        None => Answer::error(run.stderr),
    }
}

fn json_output(stdout: &str) -> Option<serde_json::Result<Value>> {
    let text = strip_bom(stdout.trim());
    (text.starts_with('{') && text.ends_with('}')).then(|| serde_json::from_str(text))
}

fn read_output(event: &str, output: &Value) -> Answer {
    let specific = &output["hookSpecificOutput"];
    if OUTPUT_DISCARDED.contains(&event) {
        return Answer::none();
    }
    if !specific.is_null() && specific["hookEventName"] != event {
        return Answer::error("hookSpecificOutput.hookEventName does not name this event");
    }
    let texts = [output.get("reason"), specific.get("permissionDecisionReason")];
    if texts.into_iter().flatten().any(|reason| !reason.is_string()) {
        return Answer::error("the reason is not a string");
    }
    let older_decision = &output["decision"];
    if !older_decision.is_null() && older_decision != "approve" && older_decision != "block" {
        return Answer::error("decision is neither approve nor block");
    }
    let answer = match event {
        "PreToolUse" | "PreModelSwitch" | "PreSkillShellCommand" => permission_decision(output),
        "PermissionRequest" => Answer::to_permission_request(output),
        "Elicitation" | "ElicitationResult" if specific["action"] == "decline" => {
            Answer::new(Verdict::Block, output["reason"].as_str())
        }
        _ if older_decision == "block" && BLOCKED_BY_EXIT_TWO.contains(&event) => {
            Answer::new(Verdict::Block, output["reason"].as_str())
        }
        _ => Answer::none(),
    };
    let denies_call = event == "PreToolUse" && answer.verdict == Verdict::Block;
    if output["continue"] == false && !denies_call { Answer::halt(event, output) } else { answer }
}

fn permission_decision(output: &Value) -> Answer {
    let specific = &output["hookSpecificOutput"];
    let verdict = match (specific["permissionDecision"].as_str(), output["decision"].as_str()) {
        (Some("deny"), _) | (_, Some("block")) => Verdict::Block,
        (Some("allow"), _) | (None, Some("approve")) => Verdict::Allow,
        (Some("ask"), _) => Verdict::Ask,
        (Some("defer"), _) => Verdict::Defer,
        (Some(_), _) => {
            return Answer::error("permissionDecision is not allow, deny, ask or defer");
        }
        (None, _) => Verdict::None,
    };
    let reason = specific["permissionDecisionReason"].as_str().or(output["reason"].as_str());
    let goes_on = !matches!(verdict, Verdict::Block | Verdict::Defer);
    Answer {
        rewrites: goes_on && specific["updatedInput"].is_object(),
        ..Answer::new(verdict, reason)
    }
}
