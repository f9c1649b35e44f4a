//! What a turn is: it runs from a prompt until the agent rests, the session ends or the next prompt
//! comes.
//!
//! A turn that has left work running in the background is not over for the person: the agent will
//! be woken, and go on. Work that already ran when the turn began holds nothing up.
//!
//! Hooks run side by side, so our own hook reports a stop before anyone knows whether another one
//! sends the agent back. Whoever can wait for that asks [`after_stop`].

use std::collections::BTreeSet;

use hooktrail_core::dialects::{Phase, Term};
use hooktrail_core::words::Verdict;

use super::window::Window;
use crate::base::clock::{MINUTE_US, SECOND_US};
use crate::log::{Entry, Kind, Signal, in_phases};
use crate::sql;
use crate::store::{Db, Sql};

/// How long the other Stop hooks are waited for, where the transcript will tell of their end.
const HOOKS_LIMIT_US: i64 = 2 * MINUTE_US;
/// A report that wakes the agent this soon after a stop was already queued.
const QUEUED_WITHIN_US: i64 = 2 * SECOND_US;
/// So many earlier stops and wakings are read to find where a turn began.
const MAX_STEPS_BACK: usize = 64;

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
    Ended,
}

/// A condition on `r` for the events that can start or end a turn.
pub fn may_be_boundary() -> Sql {
    use Phase::{Interrupt, Prompt, SessionEnd, SessionStart, TurnEnd, TurnFailure};
    let phases = [Prompt, TurnEnd, TurnFailure, Interrupt, SessionStart, SessionEnd];
    sql!("r.kind = 'event' AND r.subject IS NULL AND r.event ?", in_phases(&phases))
}

fn boundaries(events: &[Entry]) -> Vec<&Entry> {
    let is_boundary = |event: &&Entry| {
        starts_work(event) || matches!(event.facts.signal, Some(Signal::Rests | Signal::Ends))
    };
    events.iter().filter(is_boundary).collect()
}

/// `events` are one session's, in order of time.
pub fn split(events: &[Entry]) -> Vec<Turn<'_>> {
    let boundaries = boundaries(events);
    let prompts = boundaries.iter().enumerate().filter(|(_, event)| starts_work(event));
    prompts
        .map(|(place, prompt)| Turn { prompt, end: boundaries.get(place + 1).copied() })
        .collect()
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
    let goes_on = |next: &Entry| is_work(next) || is_queued_report(stop, next);
    if next.is_some_and(goes_on) || next.is_none() && is_blocked(window, stop) {
        return AfterStop::GoesOn;
    }
    if next.is_none() && hooks_are_running(window, stop) && now_us < stop.time_us + HOOKS_LIMIT_US {
        return AfterStop::Undecided;
    }
    AfterStop::Ended
}

/// The latest prompt or stop that is of the same session and source as `end`.
pub async fn boundary_before(
    db: &mut Db,
    end: &Entry,
    time_us: i64,
) -> sqlx::Result<Option<Entry>> {
    let latest = sql!(
        "records r WHERE r.session_id = ? AND r.time_us < ? AND r.kind = 'event'
           AND r.event ? AND (r.device_id IS NOT NULL) = ? ORDER BY r.time_us DESC LIMIT 1",
        end.session_id,
        time_us,
        in_phases(&[Phase::Prompt, Phase::TurnEnd]),
        end.verified(),
    );
    Ok(Entry::select(db, latest).await?.pop())
}

/// The stops and prompts that led up to a stop.
pub struct Course<'a> {
    stop: &'a Entry,
    /// The latest first, back to the person's prompt and the stop before that.
    earlier: Vec<Entry>,
}

impl<'a> Course<'a> {
    /// Each step reads only as far back as the one before it, however long the session is.
    pub async fn up_to(db: &mut Db, stop: &'a Entry) -> sqlx::Result<Self> {
        let mut earlier: Vec<Entry> = Vec::new();
        let (mut before_us, mut has_tasks, mut is_prompted) =
            (stop.time_us, stop.facts.count > 0, false);

        for _ in 0..MAX_STEPS_BACK {
            let Some(event) = boundary_before(db, stop, before_us).await? else { break };

            before_us = event.time_us;
            has_tasks |= event.facts.count > 0;
            is_prompted |= is_prompt(&event);
            let is_enough = is_prompted && (!has_tasks || is_stop(&event));
            earlier.push(event);
            if is_enough {
                break;
            }
        }
        Ok(Self { stop, earlier })
    }

    /// What began the turn, and the last stop before that.
    fn beginning(&self) -> (Option<&Entry>, Option<&Entry>) {
        let (mut start, mut stop_before, mut last_stop) = (None, None, None);

        for event in self.earlier.iter().rev() {
            let is_awaited = |stop: &Entry| {
                new_tasks(stop, stop_before).next().is_some() || is_queued_report(stop, event)
            };
            if is_stop(event) {
                last_stop = Some(event);
            } else if starts_work(event) {
                let is_mid_turn = start.is_some_and(|start: &Entry| {
                    last_stop
                        .is_none_or(|stop: &Entry| stop.time_us < start.time_us || is_awaited(stop))
                });
                if !(is_task_report(event) && is_mid_turn) {
                    (start, stop_before) = (Some(event), last_stop);
                }
            }
        }
        (start, stop_before)
    }

    /// Missing if its beginning was not seen.
    pub fn length_us(&self) -> Option<i64> {
        Some(self.stop.time_us - self.beginning().0?.time_us)
    }

    /// Whether work that the turn has started still runs. A teammate is listed as running even when
    /// it has answered, and waits for more to do.
    pub fn awaits_tasks(&self, window: &Window) -> bool {
        let has_answered = |task: &str| {
            let mut own = window.events().filter(|event| {
                event.id < self.stop.id && event.facts.subagent.as_deref() == Some(task)
            });
            own.rfind(|event| event.facts.phase() != Phase::Other)
                .is_some_and(|last| last.is_about(Phase::SubagentEnd))
        };
        new_tasks(self.stop, self.beginning().1).any(|task| !task.is_some_and(has_answered))
    }
}

/// The tasks that run at `stop` and did not at `earlier`. Those without an id are only counted.
fn new_tasks<'a>(
    stop: &'a Entry,
    earlier: Option<&'a Entry>,
) -> impl Iterator<Item = Option<&'a str>> {
    let unnamed = |stop: &Entry| (stop.facts.count as usize).saturating_sub(stop.facts.tasks.len());
    let is_new =
        move |task: &&String| earlier.is_none_or(|earlier| !earlier.facts.tasks.contains(task));

    let named = stop.facts.tasks.iter().filter(is_new).map(|task| Some(task.as_str()));
    named.chain((unnamed(stop) > earlier.map_or(0, unnamed)).then_some(None))
}

fn is_task_report(event: &Entry) -> bool {
    event.facts.signal == Some(Signal::Woken) && Term::TaskReport.is(event.facts.code.as_deref())
}

fn is_queued_report(stop: &Entry, next: &Entry) -> bool {
    is_task_report(next) && next.time_us - stop.time_us < QUEUED_WITHIN_US
}

pub fn is_prompted_after(window: &Window, record_id: i64) -> bool {
    window.events().any(|event| event.id > record_id && starts_work(event))
}

/// A person's prompt, or one that the agent has given itself.
pub fn starts_work(event: &Entry) -> bool {
    matches!(event.facts.signal, Some(Signal::Prompted | Signal::Woken))
}

/// A person's.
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
        is_work(event) || starts_work(event) || idles || event.facts.signal == Some(Signal::Ends)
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
