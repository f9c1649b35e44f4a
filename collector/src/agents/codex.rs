//! Codex's transcript and telemetry.
//!
//! No Codex event reports a refusal or an exit code. Where the model calls tools from a script,
//! a refusal is written under the script's id and not the call's.

use hooktrail_core::words::Verdict;
use serde_json::Value;

use super::summary::input_digest;
use super::{Reading, flag, milliseconds, name, plausible_duration, result_text};
use crate::base::clock::SECOND_US;
use crate::log::{DecidedBy, Decision, Ending, RunFacts, Signal};

const NOBODY_TO_ASK: &str = "approval request failed";
/// What Codex says when its approval policy, and not a named rule, turns a call down.
const BY_POLICY: &[&str] =
    &[NOBODY_TO_ASK, "rejected by user approval settings", "approval required by policy"];

/// A command's output is all that its PostToolUse has, and a command can print anything.
pub(super) fn ending_of_event(body: &Value) -> Ending {
    let response = &body["tool_response"];
    let first_line = response.as_str().and_then(|text| text.lines().next());
    match body["tool_name"].as_str() {
        Some("Bash") => Ending::Ran,
        Some("apply_patch") => match first_line.and_then(|it| it.strip_prefix("Exit code: ")) {
            Some("0") => Ending::Succeeded,
            Some(_) => Ending::Failed,
            None => Ending::Ran,
        },
        _ if response["isError"] == true => Ending::Failed,
        _ => Ending::Succeeded,
    }
}

pub(super) fn read_row(row: &Value, reading: &mut Reading) {
    let payload = &row["payload"];
    match payload["type"].as_str().unwrap_or_default() {
        "item_completed" if payload["item"]["type"] == "HookPrompt" => {
            read_blocked_stop(&payload["item"], reading);
        }
        "item_completed" => read_item(&payload["item"], reading),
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
        let of_subagent = fragment["hookRunId"].as_str().is_some_and(|it| it.starts_with("sub"));
        reading.facts.event = Some(if of_subagent { "SubagentStop" } else { "Stop" }.to_owned());
        reading.add_run(blocking_run(), fragment["text"].as_str());
    }
}

fn blocking_run() -> RunFacts {
    RunFacts { mention: true, ..RunFacts::new(None, Verdict::Block) }
}

fn read_output(payload: &Value, reading: &mut Reading) {
    let output = result_text(&payload["output"]);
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

fn read_refusal(text: &str, reading: &mut Reading) {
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

pub(super) fn read_telemetry(body: &Value, reading: &mut Reading) {
    reading.facts.event = name(&body["otlp_event"]);
    reading.facts.tool = name(&body["tool_name"]);
    reading.facts.call = name(&body["tool_use_id"]);
    let word = |key: &str| body[key].as_str().unwrap_or_default().to_ascii_lowercase();
    if body["otlp_event"] == "tool_decision" {
        let by = match word("source").as_str() {
            "config" => DecidedBy::Rule,
            "user" => DecidedBy::User,
            "automatedreviewer" => DecidedBy::Classifier,
            _ => DecidedBy::Unknown,
        };
        let allowed = word("decision").starts_with("approved");
        reading.facts.decision = Some(Decision { allowed, by });
        return;
    }
    // `success` only says that the tool could be run.
    let output = body["tool_response"].as_str().unwrap_or_default();
    let header = output.lines().take_while(|line| *line != "Output:").take(5);
    let leads = ["Process exited with code ", "Exit code: "];
    let mut exit_codes =
        header.filter_map(|line| leads.iter().find_map(|lead| line.strip_prefix(lead)));
    reading.facts.exit_code = exit_codes.next().and_then(|code| code.parse().ok());
    reading.facts.duration_us = milliseconds(&body["duration_ms"]);
    let ran = flag(&body["success"]) != Some(false);
    if !ran {
        read_refusal(output, reading);
    }
    reading.facts.ending = match reading.facts.exit_code {
        _ if reading.facts.decision.is_some() => None,
        Some(0) => Some(Ending::Succeeded),
        Some(_) => Some(Ending::Failed),
        None if !ran => Some(Ending::Invalid),
        None if body["tool_name"] == "Bash" => Some(Ending::Ran),
        None => Some(Ending::Succeeded),
    };
    reading.set_input(body);
}
