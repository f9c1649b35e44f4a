//! Codex's transcript, as far as the shim has sent it.
//!
//! No Codex event reports a refusal or an exit code. Where the model calls tools from a script,
//! a refusal is written under the script's id and not the call's.

use serde_json::Value;

use crate::dialects::summary::input_digest;
use crate::dialects::values::{SECOND_US, name, plausible_duration, texts};
use crate::dialects::{DecidedBy, Decision, Ending, Reading, RunFacts, Signal};
use crate::words::Verdict;

const NOBODY_TO_ASK: &str = "approval request failed";
/// What Codex says when its approval policy, and not a named rule, turns a call down.
const BY_POLICY: &[&str] =
    &[NOBODY_TO_ASK, "rejected by user approval settings", "approval required by policy"];

pub(super) fn read_row(row: &Value, reading: &mut Reading) {
    let payload = &row["payload"];
    reading.facts.sandbox = name(&payload["sandbox_policy"]["type"]);

    match payload["type"].as_str().unwrap_or_default() {
        "item_completed" if payload["item"]["type"] == "HookPrompt" => {
            read_blocked_stop(&payload["item"], reading);
        }
        "item_completed" => read_item(&payload["item"], reading),
        _ if payload["exit_code"].is_i64() => {
            let facts = &mut reading.facts;
            facts.call = name(&payload["call_id"]);
            facts.exit_code = payload["exit_code"].as_i64();
            facts.ending =
                Some(if payload["exit_code"] == 0 { Ending::Succeeded } else { Ending::Failed });
        }
        "function_call_output" | "custom_tool_call_output" => read_output(payload, reading),
        "task_complete" | "turn_aborted" => {
            reading.facts.signal = Some(Signal::Rests);
            reading.facts.code = name(&payload["type"]);
        }
        _ => {}
    }
}

fn read_item(item: &Value, reading: &mut Reading) {
    let facts = &mut reading.facts;
    facts.tool = match item["type"].as_str() {
        Some("CommandExecution") => Some("Bash".to_owned()),
        Some("FileChange") => Some("apply_patch".to_owned()),
        _ if item["status"].is_null() => return,
        _ => None,
    };
    facts.call = name(&item["id"]);
    facts.exit_code = item["exit_code"].as_i64();
    let part = |key: &str| item["duration"][key].as_i64();
    facts.duration_us = part("secs").zip(part("nanos")).and_then(|(seconds, nanoseconds)| {
        plausible_duration(seconds.checked_mul(SECOND_US)?.checked_add(nanoseconds / 1_000)?)
    });
    match item["status"].as_str() {
        Some("completed") if facts.exit_code.unwrap_or(0) == 0 => {
            facts.ending = Some(Ending::Succeeded);
        }
        // A command that never started, because its approval failed, also reads "failed".
        Some("failed") if item["type"] == "CommandExecution" && facts.exit_code.is_none() => {
            facts.ending = Some(Ending::Closed);
        }
        Some("completed" | "failed") => facts.ending = Some(Ending::Failed),
        Some("declined") => facts.decision = Decision::refused(DecidedBy::Unknown),
        _ => facts.unrecognised = true,
    }
}

fn read_blocked_stop(item: &Value, reading: &mut Reading) {
    reading.facts.firing = name(&item["id"]);
    for fragment in item["fragments"].as_array().into_iter().flatten() {
        let of_subagent = fragment["hookRunId"].as_str().is_some_and(|id| id.starts_with("sub"));
        reading.facts.event = Some(if of_subagent { "SubagentStop" } else { "Stop" }.to_owned());
        reading.add_run(blocking_run(), fragment["text"].as_str());
    }
}

fn blocking_run() -> RunFacts {
    RunFacts { mention: true, ..RunFacts::new(None, Verdict::Block) }
}

fn read_output(payload: &Value, reading: &mut Reading) {
    let output = texts(&payload["output"]).concat();
    let script_error = output
        .split_once("Script error:\n")
        .filter(|(before, _)| before.is_empty() || before.starts_with("Script failed\n"));
    match script_error {
        Some((_, error)) => read_refusal(error, reading),
        None => {
            read_refusal(&output, reading);
            if reading.facts.decision.is_some() {
                reading.facts.call = name(&payload["call_id"]);
            } else if is_failure(&output) {
                reading.facts.call = name(&payload["call_id"]);
                reading.facts.ending = Some(Ending::Invalid);
                reading.set_reason(Some(&output));
            }
        }
    }
}

/// `apply_patch verification failed: …` and the like. A tool's own output has a header first.
fn is_failure(output: &str) -> bool {
    let first_line = output.lines().next().unwrap_or_default();
    first_line.starts_with("unable to ")
        || first_line.split_once(" failed: ").is_some_and(|(what, _)| what.split(' ').count() <= 2)
}

pub(super) fn read_refusal(text: &str, reading: &mut Reading) {
    let hook_reason = ["Command", "Tool call"]
        .iter()
        .find_map(|what| text.strip_prefix(what)?.strip_prefix(" blocked by PreToolUse hook: "));
    if let Some(reason) = hook_reason {
        reading.facts.event = Some("PreToolUse".to_owned());
        reading.facts.decision = Decision::refused(DecidedBy::Hook);
        reading.add_run(blocking_run(), Some(reason));
        reading.set_reason(Some(reason));
    } else if let Some(message) = rejection(text) {
        let by_rule = message.strip_prefix('`').and_then(|rest| rest.rsplit_once("` rejected: "));
        let (by, reason) = match by_rule {
            Some((_, reason)) => (DecidedBy::Rule, reason),
            None if message.ends_with("rejected by user") => (DecidedBy::User, message.as_str()),
            None if BY_POLICY.iter().any(|words| message.contains(words)) => {
                (DecidedBy::Rule, message.as_str())
            }
            None => (DecidedBy::Unknown, message.as_str()),
        };
        let command = by_rule.and_then(|(shell_line, _)| shlex::split(shell_line)?.pop());
        reading.facts.input = command.as_deref().map(input_digest);
        reading.facts.decision = Decision::refused(by);
        reading.set_reason(Some(reason));
    }
}

/// The message in `exec_command failed: CreateProcess { message: "Rejected(\"…\")" }`, which is
/// escaped twice, or a patch's plain rejection.
fn rejection(text: &str) -> Option<String> {
    if text.starts_with("patch rejected") || text == NOBODY_TO_ASK {
        return Some(text.to_owned());
    }
    let (_, outer) = text.split_once("CreateProcess { message: ").filter(|_| is_failure(text))?;
    let first_string = |text: &str| {
        serde_json::Deserializer::from_str(text).into_iter::<String>().next().and_then(Result::ok)
    };
    let inner = first_string(outer)?;
    let quoted = inner.strip_prefix("Rejected(")?;
    Some(first_string(quoted).unwrap_or_else(|| quoted.to_owned()))
}
