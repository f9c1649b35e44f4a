//! What a wait for a person is.
//!
//! Events alone say where a wait begins, so that several announcements make one. Any source can
//! end it.

use hooktrail_core::dialects::{Phase, Term, ToolKind};
use hooktrail_core::words::Verdict;

use super::Window;
use crate::base::clock::SECOND_US;
use crate::log::{DecidedBy, Entry, Kind, Signal};

/// Claude Code announces a prompt that is still open after about six seconds.
const NOTICE_WITHIN_US: i64 = 15 * SECOND_US;

pub struct Wait<'a> {
    pub opener: &'a Entry,
    /// The later events that announce the same wait.
    pub repeats: Vec<&'a Entry>,
    /// The event before the call that is asked about.
    pub call: Option<&'a Entry>,
    /// The first event which shows that the session has moved on.
    pub left_behind_by: Option<&'a Entry>,
}

/// An event that asks for a permission, and does not say for which call.
pub fn is_request(entry: &Entry) -> bool {
    entry.subject.is_none()
        && entry.facts.signal == Some(Signal::Asks)
        && entry.is_event(Phase::Permission)
}

/// The wait that this record began, if it is still open at `now_us`.
pub fn still_open(window: &Window, record_id: i64, now_us: i64) -> Option<Wait<'_>> {
    let wait = all(window).into_iter().find(|wait| wait.opener.id == record_id)?;

    let is_over = wait.left_behind_by.is_some()
        || window.entries.iter().any(|entry| wait.is_answered_by(entry))
        || wait.was_approved_at_once(window, now_us);
    (!is_over).then_some(wait)
}

pub fn all(window: &Window) -> Vec<Wait<'_>> {
    let (mut open, mut over): (Vec<Wait>, Vec<Wait>) = Default::default();
    let mut running: Vec<&Entry> = Vec::new();

    for event in window.events() {
        let left_behind = open.extract_if(.., |wait| wait.is_left_behind_by(event));
        over.extend(left_behind.map(|wait| Wait { left_behind_by: Some(event), ..wait }));

        if event.is_about(Phase::BeforeTool) {
            running.push(event);
        } else if event.facts.ending.is_some() {
            running.retain(|call| call.subject != event.subject);
        }

        if event.facts.signal == Some(Signal::Asks) {
            announce(&mut open, event, call_asked_about(event, &running));
        }
    }

    over.extend(open);
    over
}

/// A notice repeats whatever is open. Anything else repeats only a wait for the same call.
fn announce<'a>(open: &mut Vec<Wait<'a>>, ask: &'a Entry, call: Option<&'a Entry>) {
    let subject = |call: Option<&Entry>| call.map(|call| call.subject);
    let is_same = |wait: &&mut Wait| {
        ask.is_about(Phase::Notice)
            || (wait.shares_thread(ask) && subject(wait.call) == subject(call))
    };

    let mut announced = open.iter_mut().filter(is_same).peekable();
    if announced.peek().is_some() {
        announced.for_each(|wait| wait.repeats.push(ask));
    } else {
        open.push(Wait { opener: ask, repeats: Vec::new(), call, left_behind_by: None });
    }
}

/// A request for permission has no id, and after a rewrite not even the same input. A notice names
/// no tool either, and follows the call that it is about.
fn call_asked_about<'a>(ask: &Entry, calls: &[&'a Entry]) -> Option<&'a Entry> {
    let mut fitting =
        calls.iter().copied().filter(|call| call.facts.subagent == ask.facts.subagent);
    if announces_permission(ask) {
        return fitting.next_back();
    }

    let fitting = fitting.filter(|call| call.facts.tool == ask.facts.tool);
    fitting.max_by_key(|call| (call.facts.input == ask.facts.input, call.id))
}

fn announces_permission(event: &Entry) -> bool {
    Term::PermissionNotice.is(event.facts.code.as_deref())
}

fn is_hooks_answer(entry: &Entry) -> bool {
    entry.is_about(Phase::Permission)
        && entry.facts.runs.iter().any(|run| matches!(run.verdict, Verdict::Allow | Verdict::Block))
}

fn is_persons_answer(entry: &Entry) -> bool {
    let decides = entry.facts.decision.is_some_and(|decision| decision.by == DecidedBy::User);
    entry.facts.signal == Some(Signal::Answered) || (decides && entry.facts.ending.is_none())
}

impl Wait<'_> {
    pub fn cause(&self) -> &'static str {
        match self.opener.is_about(Phase::Permission) || announces_permission(self.opener) {
            true => "permission",
            false => "question",
        }
    }

    pub fn announcements(&self) -> impl Iterator<Item = &Entry> {
        [self.opener].into_iter().chain(self.repeats.iter().copied())
    }

    fn shares_thread(&self, entry: &Entry) -> bool {
        entry.facts.subagent == self.opener.facts.subagent
    }

    fn is_left_behind_by(&self, event: &Entry) -> bool {
        let goes_on =
            matches!(event.facts.phase(), Phase::BeforeTool | Phase::BatchEnd | Phase::SubagentEnd);

        match event.facts.signal {
            Some(Signal::Ends) => true,
            _ if !self.shares_thread(event) => false,
            None | Some(Signal::Asks | Signal::Woken) => {
                goes_on || self.has_its_call_ended_by(event)
            }
            Some(_) => true,
        }
    }

    /// Calls that were already running may end while the question stands.
    fn has_its_call_ended_by(&self, event: &Entry) -> bool {
        let could_have_asked =
            !self.opener.is_about(Phase::Question) || event.facts.tool_kind() == ToolKind::Mcp;
        let is_same_call = self.call.is_none_or(|call| call.subject == event.subject);
        event.facts.settles_call() && could_have_asked && is_same_call
    }

    /// By what is no event.
    fn is_answered_by(&self, entry: &Entry) -> bool {
        let is_about_its_call =
            entry.subject.is_some() && self.call.is_some_and(|call| call.subject == entry.subject);

        if entry.kind == Kind::Event {
            false
        } else if entry.facts.signal == Some(Signal::Vanishes) {
            entry.time_us > self.opener.time_us
        } else if is_about_its_call {
            entry.facts.settles_call()
                || entry.facts.signal == Some(Signal::Answered)
                || is_hooks_answer(entry)
        } else if self.opener.is_about(Phase::Notice) && is_persons_answer(entry) {
            // Among calls that run side by side, a notice may be about another than the latest.
            entry.time_us > self.opener.time_us
        } else if entry.subject.is_none() && is_hooks_answer(entry) {
            entry.facts.input == self.opener.facts.input
                && entry.time_us > self.opener.time_us - SECOND_US
        } else {
            self.is_ended_by_rest(entry)
        }
    }

    /// A transcript's times need not be the events', so arrival counts too. But the refusal of an
    /// earlier call may arrive late.
    fn is_ended_by_rest(&self, entry: &Entry) -> bool {
        let is_about_another_call = self.call.is_some() && entry.subject.is_some();
        let came_later = entry.id > self.opener.id && !is_about_another_call;

        entry.facts.signal == Some(Signal::Rests)
            && self.shares_thread(entry)
            && (entry.time_us > self.opener.time_us || came_later)
    }

    /// For a session in which no shim reports approvals. If it announces its open prompts, one that
    /// was never announced was answered in its first seconds.
    fn was_approved_at_once(&self, window: &Window, now_us: i64) -> bool {
        self.opener.is_about(Phase::Permission)
            && !self.announcements().any(|event| event.is_about(Phase::Notice))
            && now_us - self.opener.time_us > NOTICE_WITHIN_US
            && window.events().any(announces_permission)
            && !window.entries.iter().any(|entry| entry.facts.waited_us.is_some())
    }
}

#[cfg(test)]
mod tests {
    use hooktrail_core::dialects::{self, Reading};
    use serde_json::json;

    use super::*;
    use crate::base::ids::{DeviceId, SessionId};

    /// Events a second apart, each a name with a call's id or a notice's type.
    fn window(events: &[(&str, &str)]) -> Window {
        let entry = |((name, detail), id): (&(&str, &str), i64)| {
            let call = Some(detail).filter(|detail| detail.len() == 1);
            let body = json!({
                "hook_event_name": name, "tool_name": "Bash", "tool_use_id": call,
                "notification_type": detail,
            });
            let facts = Reading::of_event(dialects::of("claude-code"), &body).facts;
            let (time_us, subject, kind) = (id * SECOND_US, facts.subject(), Kind::Event);
            Entry {
                id,
                time_us,
                session_id: Some(SessionId(1)),
                device_id: Some(DeviceId(1)),
                subject,
                kind,
                facts,
            }
        };
        Window::new(events.iter().zip(0..).map(entry).collect())
    }

    #[test]
    fn a_wait_is_announced_twice_and_outlasts_another_call() {
        let window = window(&[
            ("PreToolUse", "a"),
            ("PreToolUse", "b"),
            ("PermissionRequest", ""),
            ("Notification", "permission_prompt"),
            ("PostToolUse", "a"),
            ("PostToolUse", "b"),
        ]);
        let [wait] = &all(&window)[..] else { panic!("there is not one wait") };

        assert_eq!(Vec::from_iter(wait.announcements().map(|event| event.id)), [2, 3]);
        assert_eq!(wait.left_behind_by.map(|event| event.id), Some(5));
    }

    #[test]
    fn a_prompt_that_is_not_announced_like_the_others_was_approved() {
        let window = window(&[
            ("Notification", "permission_prompt"),
            ("PreToolUse", "a"),
            ("PermissionRequest", ""),
        ]);
        assert!(still_open(&window, 2, 5 * SECOND_US).is_some());
        assert!(still_open(&window, 2, 60 * SECOND_US).is_none());
    }
}
