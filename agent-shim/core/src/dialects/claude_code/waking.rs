//! The prompts that Claude Code gives itself. They come as the same event as a person's.

use serde_json::Value;

use crate::dialects::{Reading, Signal, Term};

const TAGS: &[&str] = &["task-notification", "teammate-message"];
const SOURCES: &[&str] = &["system", "loop_wakeup", "schedule_wakeup", "poll_event"];
/// Holds the tag, since the policy may withhold the prompt.
const MARK: &str = "trigger";

fn tag(event: &Value) -> Option<&'static str> {
    let text = event["prompt"].as_str()?.trim_start().strip_prefix('<')?;
    let opens =
        |tag: &&str| text.strip_prefix(tag).is_some_and(|rest| rest.starts_with(['>', ' ']));
    TAGS.iter().copied().find(opens)
}

pub fn mark(event: &mut Value) {
    if let Some(tag) = tag(event).filter(|_| event[MARK].is_null()) {
        event[MARK] = tag.into();
    }
}

pub fn read(event: &Value, reading: &mut Reading) {
    let marked = event[MARK].as_str().filter(|mark| Term::TaskReport.is(*mark));
    let source = event["source"].as_str().filter(|source| SOURCES.contains(source));
    let Some(cause) = tag(event).or(marked).or(source) else { return };

    reading.facts.signal = Some(Signal::Woken);
    reading.facts.code = Some(cause.to_owned());
}

/// The one line in a task's report that is meant for a person.
pub fn gist(report: &str) -> Option<&str> {
    Some(report.split_once("<summary>")?.1.split_once("</summary>")?.0)
}
