//! Events and hooks' answers, in the words of somebody who has never read an agent's manual.

use hooktrail_core::dialects::{self, Phase, Term};
use hooktrail_core::words::Verdict;

use crate::alerts;
use crate::log::{Entry, Signal};
use crate::query::RunItem;

pub struct Heading {
    pub text: String,
    pub detail: Option<String>,
    /// Of its row's style.
    pub class: &'static str,
}

pub fn heading(event: &Entry) -> Heading {
    let code = event.facts.code.as_deref();
    let plain = |text: &str, class| Heading { text: text.to_owned(), detail: None, class };
    let detailed =
        |text: &str, class| Heading { detail: code.and_then(detail), ..plain(text, class) };

    match (event.facts.phase(), event.facts.signal) {
        (_, Some(Signal::Prompted)) => plain("Prompt", "prompt"),
        (_, Some(Signal::Woken)) => {
            plain(&format!("Woken by {}", words(code.unwrap_or("itself"))), "")
        }
        (Phase::Permission, _) => plain("Asked for permission", "ask"),
        _ if Term::PermissionNotice.is(code) => plain("Asked for permission", "ask"),
        (_, Some(Signal::Asks)) => plain("Asked a question", "ask"),
        (Phase::Reply, _) => detailed("The person answered", ""),
        (Phase::TurnEnd, _) => plain("Answer", "answer"),
        (Phase::TurnFailure, _) => detailed("The turn failed", "ask"),
        (Phase::Interrupt, _) => plain("Interrupted", "ask"),
        (Phase::SessionStart, _) if Term::Resumed.is(code) => plain("Session resumed", ""),
        (Phase::SessionStart, _) if Term::Compacted.is(code) => plain("Went on from a summary", ""),
        (Phase::SessionStart, _) => plain("Session started", ""),
        (Phase::SessionEnd, _) => detailed("Session ended", ""),
        (Phase::SubagentStart, _) => plain("Started", ""),
        (Phase::SubagentEnd, _) => plain("Finished", ""),
        (Phase::Expansion, _) => plain("A slash command or skill was expanded", ""),
        (Phase::Notice, _) => plain("Notice", ""),
        (Phase::Instructions, _) => detailed("Read its instructions", ""),
        (Phase::SettingsChange, _) => detailed("Settings changed", ""),
        _ => plain(&capitalised(&words(event.facts.event.as_deref().unwrap_or("event"))), ""),
    }
}

/// What a person needs of an event's text. The rest of a task's report is for the model.
pub fn gist(event: &Entry, text: &str) -> String {
    if event.facts.phase() == Phase::TurnFailure {
        return alerts::without_json(text);
    }

    let mut dialects = dialects::ALL.iter().filter(|_| event.facts.signal == Some(Signal::Woken));
    dialects.find_map(|dialect| dialect.gist_of_report(text)).unwrap_or(text).to_owned()
}

/// Nothing for a code that says nothing.
fn detail(code: &str) -> Option<String> {
    let words = match code {
        "other" | "unknown" | "exit" | "complete" | "completed" => return None,
        "clear" => "the conversation was cleared",
        "resume" => "another was resumed",
        "logout" => "signed out",
        "accept" => "accepted",
        "decline" => "declined",
        "cancel" => "cancelled",
        _ => return Some(words(code)),
    };
    Some(words.to_owned())
}

/// A dialect's own wording, else the name taken apart: `rate_limit` and `RateLimit` are "rate limit".
fn words(name: &str) -> String {
    let mut known = dialects::ALL.iter().flat_map(|dialect| dialect.wording());
    if let Some((_, words)) = known.find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        return (*words).to_owned();
    }

    let (mut words, mut after_lower_case) = (String::new(), false);
    for letter in name.replace(['_', '-'], " ").chars() {
        if after_lower_case && letter.is_uppercase() {
            words.push(' ');
        }
        words.extend(letter.to_lowercase());
        after_lower_case = letter.is_lowercase();
    }
    words
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// It blocked when the call had already run, which undoes nothing.
pub fn objects(run: &RunItem) -> bool {
    run.verdict == Verdict::Block && Phase::AFTER_CALL.contains(&Phase::of(&run.event))
}

/// What follows the hook's name, for a run that blocked or failed.
pub fn deed(run: &RunItem) -> String {
    let (blocked, when) = match Phase::of(&run.event) {
        Phase::BeforeTool | Phase::Permission => ("blocked the call", " before the call"),
        Phase::AfterTool | Phase::ToolFailure => ("objected after the call ran", " after the call"),
        Phase::BatchEnd => ("objected after the calls ran", " after the calls"),
        Phase::Prompt | Phase::Expansion => ("turned the prompt away", " on the prompt"),
        Phase::TurnEnd => ("sent the agent back to work", " at the end of the turn"),
        Phase::SubagentEnd => ("sent the subagent back to work", " as the subagent finished"),
        Phase::SessionStart => ("objected", " as the session started"),
        Phase::SessionEnd => ("objected", " as the session ended"),
        _ => ("objected", ""),
    };

    let unchecked = if run.failed_open { ", which went ahead unchecked" } else { "" };
    match run.verdict {
        Verdict::Block => blocked.to_owned(),
        Verdict::Timeout => format!("timed out{when}{unchecked}"),
        _ => format!("failed{when}{unchecked}"),
    }
}
