//! Claude Code's transcript, as far as the shim has sent it.
//!
//! The transcript's format is private. `permissionDecision` is what tells who decided;
//! `toolDenialKind` says `permission-rule` for hooks and `user-rejected` when nobody was there.

use serde_json::Value;

use super::answer;
use super::refusal::{hook_refusal, refusal_in_short, split_command};
use crate::dialects::values::{milliseconds, name, texts};
use crate::dialects::{DecidedBy, Decision, Ending, Finished, Reading, RunFacts, Signal};
use crate::hook_name;
use crate::words::Verdict;

/// The events whose `toolUseID` in a transcript is a real call's.
const CALL_EVENTS: &[&str] = &[
    "PreToolUse",
    "PermissionRequest",
    "PermissionDenied",
    "PostToolUse",
    "PostToolUseFailure",
    "PreSkillShellCommand",
];

pub(super) fn read_row(row: &Value, reading: &mut Reading) {
    reading.facts.subagent = name(&row["agentId"]);
    match row["type"].as_str() {
        Some("user") if row["hookFeedback"].is_object() => read_subagent_feedback(row, reading),
        Some("user") => read_result(row, reading),
        Some("attachment") => read_hook(&row["attachment"], reading),
        Some("system") if row["subtype"] == "stop_hook_summary" => read_stop_hooks(row, reading),
        Some("system") if row["promptSubmitEnding"].is_object() => read_prompt_ending(row, reading),
        _ => {}
    }
}

fn read_result(row: &Value, reading: &mut Reading) {
    let mut blocks = row["message"]["content"].as_array().into_iter().flatten();
    let Some(result) = blocks.find(|block| block["type"] == "tool_result") else { return };
    reading.facts.call = name(&result["tool_use_id"]);
    let rewriters = row["executedInput"]["sources"].as_array().into_iter().flatten();
    reading.facts.rewritten = rewriters.filter_map(Value::as_str).any(|by| by.contains("hook"));
    let (decision, text) = (&row["permissionDecision"], texts(&result["content"]).concat());
    let failed = result["is_error"] == true;
    if row["toolDenialByPerson"] == true {
        reading.facts.decision = Decision::refused(DecidedBy::User);
        reading.facts.signal = Some(Signal::Rests);
        reading.set_reason(Some(refusal_in_short(&text)));
    } else if decision["decision"] == "reject" {
        reading.facts.decision = Decision::refused(decider(decision));
        read_refusal(&text, decision["source"] == "hook", reading);
    } else if decision["decision"] == "accept" {
        reading.facts.decision = Decision::allowed(decider(decision));
        reading.facts.ending = Some(if failed { Ending::Failed } else { Ending::Succeeded });
    } else if failed {
        read_result_text(&text, reading);
        // Only an invalid call has no decision in the versions that we know.
        reading.facts.unrecognised = reading.facts.ending != Some(Ending::Invalid);
    } else {
        reading.facts.ending = Some(Ending::Succeeded);
        reading.facts.unrecognised = true;
    }
}

fn decider(decision: &Value) -> DecidedBy {
    let code = decision["reasonCode"].as_str().unwrap_or_default();
    let because_of = |kind: &str| decision["reasonType"] == kind || code.starts_with(kind);
    match decision["source"].as_str().unwrap_or_default() {
        "hook" => DecidedBy::Hook,
        _ if because_of("classifier") => DecidedBy::Classifier,
        // A personal settings file's rule is reported as if the user had just answered.
        "user_permanent" | "user_reject"
            if because_of("rule") && decision["grantScope"].is_null() =>
        {
            DecidedBy::Rule
        }
        source if source.starts_with("user") => DecidedBy::User,
        // A hook said "ask", and nobody was there to ask.
        "config" if because_of("hook") => DecidedBy::Hook,
        "config" => DecidedBy::Rule,
        _ => DecidedBy::Unknown,
    }
}

/// Takes the reason out of the text that the model was given, and the hook's name if it is there.
fn read_refusal(text: &str, by_hook: bool, reading: &mut Reading) {
    match hook_refusal(text).filter(|_| by_hook) {
        Some((hook, reason)) => {
            reading.facts.event = Some("PreToolUse".to_owned());
            reading.add_run(mention(hook, Verdict::Block), Some(reason));
            reading.set_reason(Some(reason));
        }
        None => reading.set_reason(Some(refusal_in_short(text))),
    }
}

/// For a result with no recorded decision. A tool can print the same words, so any evidence that
/// the call ran beats this.
fn read_result_text(text: &str, reading: &mut Reading) {
    let refused_by = if hook_refusal(text).is_some() {
        Some(DecidedBy::Hook)
    } else if text.starts_with("The user doesn't want to proceed") {
        Some(DecidedBy::User)
    } else if text.starts_with("Permission to use ") && text.contains(" has been denied")
        || text.starts_with("<tool_use_error>") && text.contains("denied by your permission")
    {
        Some(DecidedBy::Rule)
    } else {
        None
    };
    if let Some(by) = refused_by {
        reading.facts.decision = Decision::refused(by);
        read_refusal(text, by == DecidedBy::Hook, reading);
    } else if text.starts_with("<tool_use_error>") {
        reading.facts.ending = Some(Ending::Invalid);
        reading.set_reason(Some(refusal_in_short(text)));
    } else {
        reading.facts.ending = Some(Ending::Closed);
    }
}

pub fn read_listed_call(call: &Value, reading: &mut Reading) {
    reading.set_call(call);
    read_result_text(&texts(&call["tool_response"]).concat(), reading);
}

fn mention(hook: Option<String>, verdict: Verdict) -> RunFacts {
    RunFacts { mention: true, ..RunFacts::new(hook, verdict) }
}

/// A hook appears under its `statusMessage` or its prompt if it has one, and nothing says so.
fn run_of(command: Option<&str>, verdict: Verdict) -> RunFacts {
    let labelled = command.is_some_and(|it| hook_name::is_prose(&hook_name::with_line_breaks(it)));
    RunFacts { labelled, ..RunFacts::new(command.map(hook_name::from_transcript), verdict) }
}

fn read_hook(attachment: &Value, reading: &mut Reading) {
    let text = |key: &str| attachment[key].as_str();
    let event = text("hookEvent").unwrap_or_default();
    // An `http` hook that failed is named only in `HTTP 500 from URL`.
    let url = || Some(text("stderr")?.strip_prefix("HTTP ")?.split_once(" from ")?.1);
    let command = text("command").or(attachment["blockingError"]["command"].as_str()).or_else(url);
    let run = |verdict| RunFacts {
        duration_us: milliseconds(&attachment["durationMs"]),
        exit_code: attachment["exitCode"].as_i64(),
        ..run_of(command, verdict)
    };
    match text("type").unwrap_or_default() {
        "hook_success" => {
            let stdout = text("stdout").unwrap_or_default();
            let finished = Finished { event, exit_code: Some(0), stdout, stderr: "" };
            let answer = answer::of(&finished);
            // The agent took the output, so a fault here comes from cutting it.
            let (verdict, reason) = match answer.verdict {
                Verdict::Error => (Verdict::None, None),
                verdict => (verdict, answer.reason),
            };
            let run =
                RunFacts { rewrites: answer.rewrites, advisory: answer.halts, ..run(verdict) };
            reading.add_run(run, reason.as_deref());
        }
        "hook_non_blocking_error" | "hook_error_during_execution" => {
            const LEAD: &str = "Failed with non-blocking status code: ";
            let reason = text("stderr").map(|stderr| stderr.trim_start_matches(LEAD));
            reading.add_run(run(Verdict::Error), reason.or(text("content")));
        }
        "hook_cancelled" if attachment["timedOut"] == true => {
            reading.add_run(run(Verdict::Timeout), None);
        }
        "hook_cancelled" => reading.add_run(run(Verdict::None), None),
        "hook_blocking_error" => {
            let reason = attachment["blockingError"]["blockingError"].as_str().unwrap_or_default();
            let lead = format!("[{}]: ", command.unwrap_or_default());
            reading.add_run(run(Verdict::Block), Some(reason.trim_start_matches(&lead)));
        }
        // On the other events, a row of the hook's own tells of it.
        "hook_stopped_continuation" if event.starts_with("PostTool") => {
            let (hook, reason) = split_command(text("message").unwrap_or_default());
            reading.add_run(mention(hook, Verdict::Block), Some(reason));
        }
        "hook_permission_decision" => {
            let allowed = attachment["decision"] == "allow";
            let verdict = if allowed { Verdict::Allow } else { Verdict::Block };
            reading.add_run(mention(None, verdict), None);
        }
        _ => return,
    }
    reading.facts.event = name(&attachment["hookEvent"]);
    let id = name(&attachment["toolUseID"]);
    if CALL_EVENTS.contains(&event) {
        reading.facts.call = id;
    } else {
        reading.facts.firing = id;
    }
}

/// A hook that blocked has no time here. Only if it answered in JSON has it a row of its own.
fn read_stop_hooks(row: &Value, reading: &mut Reading) {
    let event = if reading.facts.subagent.is_some() { "SubagentStop" } else { "Stop" };
    reading.facts.event = Some(event.to_owned());
    reading.facts.firing = name(&row["toolUseID"]).or_else(|| name(&row["uuid"]));
    let list = |key: &str| row[key].as_array().map_or(&[][..], Vec::as_slice);
    let errors = list("hookErrors").iter().enumerate();
    let blocks = errors.filter(|(at, _)| !list("failedHookErrorIndexes").contains(&(*at).into()));
    let blocks: Vec<_> = blocks.filter_map(|(_, text)| text.as_str().map(split_command)).collect();
    let untimed = list("hookInfos").iter().filter(|hook| hook["durationMs"].is_null()).count();
    for hook in list("hookInfos") {
        let is_prompt = hook["promptText"].is_string() && hook["promptText"] == hook["command"];
        let prompt = hook["command"].as_str().filter(|_| is_prompt).map(hook_name::of_prose);
        let command = prompt.as_deref().or(hook["command"].as_str());
        let run = RunFacts { mention: true, ..run_of(command, Verdict::None) };
        let own = blocks.iter().find(|(name, _)| name.is_some() && *name == run.hook);
        if let Some(duration_us) = milliseconds(&hook["durationMs"]) {
            reading.add_run(RunFacts { duration_us: Some(duration_us), ..run }, None);
        } else if own.is_some() || blocks.len() >= untimed {
            let reason =
                own.or(blocks.first().filter(|_| blocks.len() == 1)).map(|(_, reason)| *reason);
            reading.add_run(RunFacts { verdict: Verdict::Block, ..run }, reason);
        }
    }
}

/// All that a subagent's transcript has of a hook that sent it back by exit 2.
fn read_subagent_feedback(row: &Value, reading: &mut Reading) {
    let feedback = row["hookErrors"][0].as_str().map(split_command);
    if let Some((hook @ Some(_), reason)) = feedback {
        reading.facts.event = Some("SubagentStop".to_owned());
        reading.facts.firing = name(&row["uuid"]);
        reading.add_run(mention(hook, Verdict::Block), Some(reason));
    }
}

fn read_prompt_ending(row: &Value, reading: &mut Reading) {
    let ending = &row["promptSubmitEnding"]["ending"];
    if !ending["kind"].as_str().is_some_and(|kind| kind.contains("hook")) {
        return;
    }
    reading.facts.event = Some("UserPromptSubmit".to_owned());
    reading.facts.firing = name(&row["uuid"]).or_else(|| name(&row["timestamp"]));
    reading.facts.signal = Some(Signal::Rests);
    let notice = row["content"].as_str().and_then(|content| content.split_once('\n'));
    let hook = notice.and_then(|(_, notice)| split_command(notice).0);
    reading.add_run(mention(hook, Verdict::Block), ending["reason"].as_str());
}
