//! What a turn is: it runs from a prompt until the agent rests, the session ends or the next prompt
//! comes.
//!
//! Hooks run side by side, so our own hook reports a stop before anyone knows whether another one
//! sends the agent back. Whoever can wait for that asks [`after_stop`].

use std::collections::BTreeSet;
use std::ops::Range;

use hooktrail_core::dialects::{Phase, Term};
use hooktrail_core::words::Verdict;

use super::window::Window;
use crate::base::clock::MINUTE_US;
use crate::log::{Entry, Kind, Signal, in_phases};
use crate::sql;
use crate::store::{Db, Sql};

/// How long the other Stop hooks are waited for, where the transcript will tell of their end.
const HOOKS_LIMIT_US: i64 = 2 * MINUTE_US;

pub struct Turn<'a> {
    pub prompt: &'a Entry,
    /// Missing while it runs.
    pub end: Option<&'a Entry>,
}

#[derive(Debug, PartialEq)]
pub enum AfterStop {
    GoesOn,
    /// Other hooks are still running.
    Undecided,
    Ended {
        /// Since the prompt, if one was seen.
        length_us: Option<i64>,
    },
}

/// A condition on `r` for the events that can start or end a turn.
pub fn may_be_boundary() -> Sql {
    use Phase::{Interrupt, Prompt, SessionEnd, SessionStart, TurnEnd, TurnFailure};
    let phases = [Prompt, TurnEnd, TurnFailure, Interrupt, SessionStart, SessionEnd];
    sql!("r.kind = 'event' AND r.subject IS NULL AND r.event ?", in_phases(&phases))
}

fn boundaries(events: &[Entry]) -> Vec<&Entry> {
    let is_boundary = |event: &&Entry| {
        matches!(event.facts.signal, Some(Signal::Prompted | Signal::Rests | Signal::Ends))
    };
    events.iter().filter(is_boundary).collect()
}

/// `events` are one session's, in order of time.
pub fn split(events: &[Entry]) -> Vec<Turn<'_>> {
    let boundaries = boundaries(events);
    let prompts = boundaries.iter().enumerate().filter(|(_, event)| is_prompt(event));
    prompts
        .map(|(place, prompt)| Turn { prompt, end: boundaries.get(place + 1).copied() })
        .collect()
}

/// The times between turns. A stop that is followed by another had not ended its turn.
pub fn pauses(events: &[Entry]) -> Vec<Range<i64>> {
    let boundaries = boundaries(events);
    let is_pause = |pair: &&[&Entry]| match (pair[0].facts.signal, pair[1].facts.signal) {
        (Some(Signal::Ends), _) => true,
        (Some(Signal::Rests), next) => next != Some(Signal::Rests),
        _ => false,
    };
    boundaries.windows(2).filter(is_pause).map(|pair| pair[0].time_us..pair[1].time_us).collect()
}

/// When the turn that `end` ends was over. An interrupted turn has no stop, and what comes next may
/// come hours later.
pub async fn ended_us(db: &mut Db, end: &Entry) -> sqlx::Result<i64> {
    if end.facts.signal == Some(Signal::Rests) && !end.is_about(Phase::SessionStart) {
        return Ok(end.time_us);
    }
    db.value(sql!(
        "SELECT COALESCE(MAX(time_us), 0) FROM records
         WHERE session_id = ? AND time_us < ? AND kind = 'event'",
        end.session_id,
        end.time_us,
    ))
    .await
}

/// The main thread has answered.
pub fn is_stop(entry: &Entry) -> bool {
    entry.is_event(Phase::TurnEnd) && entry.facts.subagent.is_none()
}

pub fn after_stop(window: &Window, record_id: i64, now_us: i64) -> AfterStop {
    let Some(stop) = window.events().find(|event| event.id == record_id) else {
        return AfterStop::GoesOn;
    };
    let next = next_step(window, stop);
    if next.is_some_and(is_work) || next.is_none() && is_blocked(window, stop) {
        return AfterStop::GoesOn;
    }
    if next.is_none() && hooks_are_running(window, stop) && now_us < stop.time_us + HOOKS_LIMIT_US {
        return AfterStop::Undecided;
    }
    let prompt = window.events().rev().find(|event| event.id < stop.id && is_prompt(event));
    AfterStop::Ended { length_us: prompt.map(|prompt| stop.time_us - prompt.time_us) }
}

pub fn is_prompted_after(window: &Window, record_id: i64) -> bool {
    window.events().any(|event| event.id > record_id && is_prompt(event))
}

pub fn is_prompt(event: &Entry) -> bool {
    event.facts.signal == Some(Signal::Prompted)
}

/// What can follow a Stop without a new prompt only if a hook sent the agent back.
fn is_work(event: &Entry) -> bool {
    is_stop(event)
        || matches!(event.facts.phase(), Phase::BeforeTool | Phase::TurnFailure | Phase::Interrupt)
}

/// The first event that shows whether the agent went on or came to rest.
fn next_step<'a>(window: &'a Window, stop: &Entry) -> Option<&'a Entry> {
    let mut later =
        window.events().filter(|event| event.id > stop.id && event.facts.subagent.is_none());
    later.find(|event| {
        let idles = Term::IdleNotice.is(event.facts.code.as_deref());
        is_work(event) || is_prompt(event) || idles || event.facts.signal == Some(Signal::Ends)
    })
}

fn is_blocked(window: &Window, stop: &Entry) -> bool {
    let blocks = |entry: &&Entry| {
        let sends_back =
            |run: &crate::log::RunFacts| run.verdict == Verdict::Block && !run.advisory;
        entry.is_about(Phase::TurnEnd) && entry.facts.runs.iter().any(sends_back)
    };
    let stops = window.events().filter(|event| is_stop(event));
    // `wrap` notes when the hook started, which is within moments of our own.
    let mut wrapped =
        window.entries.iter().filter(blocks).filter(|entry| entry.kind == Kind::HookRun);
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
    let closes =
        |row: &Entry| row.is_about(Phase::TurnEnd) || row.facts.signal == Some(Signal::Rests);
    transcript_keeps_time(window)
        && !window.transcript().any(|row| row.time_us >= stop.time_us && closes(row))
}

/// A transcript that is read back later, or under another clock, cannot be compared by time.
fn transcript_keeps_time(window: &Window) -> bool {
    let start_us = window.events().map(|event| event.time_us).min().unwrap_or(0);
    window.transcript().any(|row| row.time_us >= start_us)
}
