//! Whether a Stop was the end of its turn.
//!
//! Hooks run side by side, so our own hook reports a Stop before anyone knows whether another one
//! blocks it.

use std::collections::BTreeSet;

use hooktrail_core::words::Verdict;

use super::window::Window;
use crate::base::clock::MINUTE_US;
use crate::log::{Entry, Kind, Signal};

/// How long the other Stop hooks are waited for, where the transcript will tell of their end.
const HOOKS_LIMIT_US: i64 = 2 * MINUTE_US;

#[derive(Debug, PartialEq)]
pub(super) enum Turn {
    GoesOn,
    /// Other hooks are still running.
    Undecided,
    Ended {
        /// Since the prompt, if one was seen.
        length_us: Option<i64>,
    },
}

pub(super) fn is_stop(entry: &Entry) -> bool {
    let named = entry.facts.event.as_deref().is_some_and(|it| it.eq_ignore_ascii_case("stop"));
    named && entry.kind == Kind::Event && entry.facts.subagent.is_none()
}

pub(super) fn after_stop(window: &Window, record_id: i64, now_us: i64) -> Turn {
    let Some(stop) = window.events().find(|event| event.id == record_id) else {
        return Turn::GoesOn;
    };
    let next = next_step(window, stop);
    if next.is_some_and(is_work) || next.is_none() && is_blocked(window, stop) {
        return Turn::GoesOn;
    }
    if next.is_none() && hooks_are_running(window, stop) && now_us < stop.time_us + HOOKS_LIMIT_US {
        return Turn::Undecided;
    }
    let prompt = window.events().rev().find(|event| event.id < stop.id && is_prompt(event));
    Turn::Ended { length_us: prompt.map(|prompt| stop.time_us - prompt.time_us) }
}

pub(super) fn is_prompted_after(window: &Window, record_id: i64) -> bool {
    window.events().any(|event| event.id > record_id && is_prompt(event))
}

fn is_prompt(event: &Entry) -> bool {
    event.facts.signal == Some(Signal::Prompted)
}

/// What can follow a Stop without a new prompt only if a hook sent the agent back.
fn is_work(event: &Entry) -> bool {
    is_stop(event) || ["PreToolUse", "StopFailure", "Interrupt"].iter().any(|it| event.is_about(it))
}

/// The first event that shows whether the agent went on or came to rest.
fn next_step<'a>(window: &'a Window, stop: &Entry) -> Option<&'a Entry> {
    let mut later = window.events().filter(|it| it.id > stop.id && it.facts.subagent.is_none());
    later.find(|event| {
        let idles = event.facts.code.as_deref() == Some("idle_prompt");
        is_work(event) || is_prompt(event) || idles || event.facts.signal == Some(Signal::Ends)
    })
}

fn is_blocked(window: &Window, stop: &Entry) -> bool {
    let blocks = |entry: &&Entry| {
        let sends_back =
            |run: &crate::log::RunFacts| run.verdict == Verdict::Block && !run.advisory;
        entry.is_about("Stop") && entry.facts.runs.iter().any(sends_back)
    };
    let stops = window.events().filter(|event| is_stop(event));
    // `wrap` notes when the hook started, which is within moments of our own.
    let mut wrapped = window.entries.iter().filter(blocks).filter(|it| it.kind == Kind::HookRun);
    let by_wrap = wrapped.any(|run| {
        let nearest = stops.clone().min_by_key(|stop| (stop.time_us - run.time_us).abs());
        nearest.is_some_and(|nearest| nearest.id == stop.id)
    });
    let mut rows = window.transcript().filter(blocks);
    if transcript_keeps_time(window) {
        return by_wrap || rows.any(|row| row.time_us >= stop.time_us);
    }
    let explained = stops.filter(|stop| next_step(window, stop).is_some_and(is_work)).count();
    let firings: BTreeSet<_> = rows.clone().map(|row| row.subject).collect();
    by_wrap || firings.len() > explained && rows.any(|row| row.id > stop.id)
}

/// Claude Code writes a summary once all Stop hooks have ended, and Codex the turn's completion.
fn hooks_are_running(window: &Window, stop: &Entry) -> bool {
    let closes = |row: &Entry| row.is_about("Stop") || row.facts.signal == Some(Signal::Rests);
    transcript_keeps_time(window)
        && !window.transcript().any(|row| row.time_us >= stop.time_us && closes(row))
}

/// A transcript that is read back later, or under another clock, cannot be compared by time.
fn transcript_keeps_time(window: &Window) -> bool {
    let start_us = window.events().map(|event| event.time_us).min().unwrap_or(0);
    window.transcript().any(|row| row.time_us >= start_us)
}
