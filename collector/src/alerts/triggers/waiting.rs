//! Whether a person is still wanted.
//!
//! Events alone say where a wait begins, so that several announcements make one. Any source can
//! end it.

use hooktrail_core::words::Verdict;

use super::window::Window;
use crate::base::clock::SECOND_US;
use crate::log::{Entry, Signal};

/// Claude Code announces a prompt that is still open after about six seconds.
const NOTICE_WITHIN_US: i64 = 15 * SECOND_US;

pub(super) struct Wait<'a> {
    pub opener: &'a Entry,
    /// The PreToolUse of the call that is asked about.
    pub call: Option<&'a Entry>,
    noticed: bool,
}

/// The wait that this record began, if it is still open at `now_us`.
pub(super) fn open_wait(window: &Window, record_id: i64, now_us: i64) -> Option<Wait<'_>> {
    let wait = unanswered_by_events(window).into_iter().find(|it| it.opener.id == record_id)?;
    let answered = window.entries.iter().any(|entry| wait.is_answered_by(entry));
    (!answered && !wait.was_approved_at_once(window, now_us)).then_some(wait)
}

fn unanswered_by_events(window: &Window) -> Vec<Wait<'_>> {
    let mut waits: Vec<Wait> = Vec::new();
    let mut calls: Vec<&Entry> = Vec::new();
    for event in window.events() {
        waits.retain(|wait| !wait.is_left_behind_by(event));
        if event.is_about("PreToolUse") {
            calls.push(event);
        } else if event.facts.ending.is_some() {
            calls.retain(|call| call.subject != event.subject);
        }
        if event.facts.signal != Some(Signal::Asks) {
            continue;
        }
        let (is_notice, call) = (event.is_about("Notification"), call_asked_about(event, &calls));
        let subject = |call: Option<&Entry>| call.map(|call| call.subject);
        let same = |wait: &&mut Wait| {
            is_notice || wait.shares_thread(event) && subject(wait.call) == subject(call)
        };
        let mut announced = waits.iter_mut().filter(same).peekable();
        if announced.peek().is_some() {
            announced.for_each(|wait| wait.noticed |= is_notice);
        } else {
            waits.push(Wait { opener: event, call, noticed: is_notice });
        }
    }
    waits
}

/// A PermissionRequest has no id, and after a rewrite not even the same input.
fn call_asked_about<'a>(ask: &Entry, calls: &[&'a Entry]) -> Option<&'a Entry> {
    let fitting = calls.iter().copied().filter(|call| {
        call.facts.tool == ask.facts.tool && call.facts.subagent == ask.facts.subagent
    });
    fitting.max_by_key(|call| (call.facts.input == ask.facts.input, call.id))
}

impl Wait<'_> {
    pub fn cause(&self) -> &'static str {
        let facts = &self.opener.facts;
        match (facts.event.as_deref(), facts.code.as_deref()) {
            (Some("PermissionRequest"), _) | (_, Some("permission_prompt")) => "permission",
            _ => "question",
        }
    }

    fn shares_thread(&self, entry: &Entry) -> bool {
        entry.facts.subagent == self.opener.facts.subagent
    }

    /// Calls that were already running may end while the question stands.
    fn is_left_behind_by(&self, event: &Entry) -> bool {
        let facts = &event.facts;
        let could_have_asked = !self.opener.is_about("Elicitation")
            || facts.tool.as_deref().is_some_and(|tool| tool.starts_with("mcp__"));
        let ends_call = (facts.ending.is_some() || facts.decision.is_some()) && could_have_asked;
        let moves_on = !matches!(facts.signal, None | Some(Signal::Asks))
            || ["PreToolUse", "PostToolBatch", "SubagentStop"].iter().any(|it| event.is_about(it))
            || ends_call && self.call.is_none_or(|call| call.subject == event.subject);
        facts.signal == Some(Signal::Ends) || moves_on && self.shares_thread(event)
    }

    /// By what is no event. A transcript's times need not be the events', so arrival counts too.
    fn is_answered_by(&self, entry: &Entry) -> bool {
        let (facts, opener) = (&entry.facts, self.opener);
        if entry.kind == crate::log::Kind::Event {
            return false;
        }
        let settles = facts.ending.is_some() || facts.decision.is_some();
        let hook_answers = entry.is_about("PermissionRequest")
            && facts.runs.iter().any(|run| matches!(run.verdict, Verdict::Allow | Verdict::Block));
        let came_later = entry.id > opener.id && self.shares_thread(entry);
        match (self.call, entry.subject) {
            (Some(call), Some(_)) if call.subject == entry.subject => settles || hook_answers,
            (_, None) if hook_answers => {
                facts.input == opener.facts.input && entry.time_us > opener.time_us - SECOND_US
            }
            _ if facts.signal != Some(Signal::Rests) => false,
            // The refusal of an earlier call may arrive late.
            (Some(_), Some(_)) => self.shares_thread(entry) && entry.time_us > opener.time_us,
            _ => came_later || self.shares_thread(entry) && entry.time_us > opener.time_us,
        }
    }

    /// No event tells of an approval until the command ends. But in a session that announces its
    /// open prompts, one that was never announced was answered in its first seconds.
    fn was_approved_at_once(&self, window: &Window, now_us: i64) -> bool {
        let announces = |event: &Entry| event.facts.code.as_deref() == Some("permission_prompt");
        !self.noticed
            && self.opener.is_about("PermissionRequest")
            && now_us - self.opener.time_us > NOTICE_WITHIN_US
            && window.events().any(announces)
    }
}
