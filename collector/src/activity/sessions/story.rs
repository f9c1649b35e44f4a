//! The order in which a session is told: by time, but with each subagent's work together, under the
//! call that started it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use hooktrail_core::dialects::Phase;

use super::outline::{CallTimes, Outline, RunTimes, SAME_FIRING_US};
use crate::base::clock::{MINUTE_US, SECOND_US};
use crate::log::Entry;

/// A shorter pause gets no row.
const NOTABLE_PAUSE_US: i64 = 30 * SECOND_US;
/// A subagent that is further down is told at the end.
const MAX_DEPTH: usize = 5;
/// How long a call that never ended is taken to have been starting a subagent.
const STARTS_WITHIN_US: i64 = MINUTE_US;

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Call(i64),
    Run(i64),
    Event(&'a Entry),
    Pause { duration_us: i64 },
}

pub struct Row<'a> {
    pub part: Part<'a>,
    pub time_us: i64,
    /// Its place among the story's subagents.
    pub subagent: Option<usize>,
}

pub struct Subagent<'a> {
    /// What the agent calls this kind of subagent.
    pub kind: Option<&'a str>,
    pub call: Option<i64>,
    parent: Option<usize>,
}

#[derive(Default)]
pub struct Story<'a> {
    pub rows: Vec<Row<'a>>,
    pub subagents: Vec<Subagent<'a>>,
}

type Parts<'a> = Vec<(i64, Part<'a>)>;

/// What is yet to be told of the subagents.
struct Untold<'a> {
    parts: BTreeMap<&'a str, Parts<'a>>,
    started_by: HashMap<i64, &'a str>,
}

impl<'a> Story<'a> {
    pub fn of(outline: &'a Outline, pauses: &[Range<i64>]) -> Self {
        let (main, parts) = threads(outline, pauses);
        let mut untold = Untold { started_by: starters(outline, &parts), parts };

        // One whose call is not known comes where it began.
        let tied: HashSet<&str> = untold.started_by.values().copied().collect();
        let loose = untold.parts.iter().filter(|(id, _)| !tied.contains(*id));
        let mut loose: Vec<(i64, &str)> = loose.map(|(id, parts)| (parts[0].0, *id)).collect();
        loose.sort_unstable();
        let mut loose = loose.into_iter().peekable();

        let mut story = Self::default();
        for (time_us, part) in main {
            while let Some((_, id)) = loose.next_if(|(began_us, _)| *began_us < time_us) {
                story.tell_subagent(&mut untold, id, None, None);
            }
            story.tell(&mut untold, Row { part, time_us, subagent: None });
        }

        let rest: Vec<&str> = loose.map(|(_, id)| id).chain(untold.parts.keys().copied()).collect();
        for id in rest {
            story.tell_subagent(&mut untold, id, None, None);
        }
        story
    }

    fn tell(&mut self, untold: &mut Untold<'a>, row: Row<'a>) {
        let (part, parent) = (row.part, row.subagent);
        self.rows.push(row);

        if let Part::Call(call) = part
            && let Some(id) = untold.started_by.get(&call).copied()
            && self.lineage(parent).len() < MAX_DEPTH
        {
            self.tell_subagent(untold, id, Some(call), parent);
        }
    }

    fn tell_subagent(
        &mut self,
        untold: &mut Untold<'a>,
        id: &str,
        call: Option<i64>,
        parent: Option<usize>,
    ) {
        let Some(parts) = untold.parts.remove(id) else { return };
        let kind = parts.iter().find_map(|(_, part)| match *part {
            Part::Event(event)
                if matches!(event.facts.phase(), Phase::SubagentStart | Phase::SubagentEnd) =>
            {
                event.facts.code.as_deref()
            }
            _ => None,
        });

        let subagent = Some(self.subagents.len());
        self.subagents.push(Subagent { kind, call, parent });
        for (time_us, part) in parts {
            self.tell(untold, Row { part, time_us, subagent });
        }
    }

    /// The subagent and those that it works for, the outermost first.
    pub fn lineage(&self, subagent: Option<usize>) -> Vec<usize> {
        let mut lineage: Vec<usize> =
            std::iter::successors(subagent, |place| self.subagents[*place].parent).collect();
        lineage.reverse();
        lineage
    }
}

/// The main thread's parts, and each subagent's, in order of time.
fn threads<'a>(
    outline: &'a Outline,
    pauses: &[Range<i64>],
) -> (Parts<'a>, BTreeMap<&'a str, Parts<'a>>) {
    let events = outline.events.iter();
    let events =
        events.map(|event| (event.time_us, Part::Event(event), event.facts.subagent.as_deref()));
    let calls = outline.calls.iter();
    let calls = calls.map(|call| (call.time_us, Part::Call(call.id), call.subagent.as_deref()));
    let runs = outline.runs.iter().filter(|run| run.stands_alone());
    let runs = runs.map(|run| (told_us(outline, run), Part::Run(run.id), run.subagent.as_deref()));
    let pauses = pauses.iter().filter(|pause| pause.end - pause.start >= NOTABLE_PAUSE_US);
    let pauses = pauses
        .map(|pause| (pause.end - 1, Part::Pause { duration_us: pause.end - pause.start }, None));

    let mut all: Vec<_> = events.chain(calls).chain(runs).chain(pauses).collect();
    all.sort_by_key(|(time_us, ..)| *time_us);

    let (mut main, mut subagents) = (Parts::new(), BTreeMap::<_, Parts>::new());
    for (time_us, part, subagent) in all {
        match subagent {
            Some(id) => subagents.entry(id).or_default().push((time_us, part)),
            None => main.push((time_us, part)),
        }
    }
    (main, subagents)
}

/// A hook starts side by side with ours, and so maybe just before the event that it answers.
fn told_us(outline: &Outline, run: &RunTimes) -> i64 {
    let later =
        &outline.events[outline.events.partition_point(|event| event.time_us < run.time_us)..];
    let earlier = &outline.events[..outline.events.len() - later.len()];
    let is_own = |event: &&Entry| {
        event.facts.event == run.notable_event && event.facts.subagent == run.subagent
    };
    let is_near = |event: &&Entry| (event.time_us - run.time_us).abs() < SAME_FIRING_US;

    let before = earlier.iter().rev().take_while(is_near).find(is_own);
    let after = later.iter().take_while(is_near).find(is_own);
    let nearest =
        before.into_iter().chain(after).min_by_key(|event| (event.time_us - run.time_us).abs());
    nearest.map_or(run.time_us, |event| event.time_us.max(run.time_us))
}

/// The subagent that each call started. Where no source says so, only one call can have.
fn starters<'a>(
    outline: &'a Outline,
    subagents: &BTreeMap<&'a str, Parts<'a>>,
) -> HashMap<i64, &'a str> {
    let delegating = outline.calls.iter().filter(|call| call.delegates && !call.blocked);
    let (told, untold): (Vec<&CallTimes>, Vec<&CallTimes>) =
        delegating.partition(|call| call.delegate.is_some());
    let mut starters: HashMap<i64, &str> =
        told.into_iter().filter_map(|call| Some((call.id, call.delegate.as_deref()?))).collect();
    let tied: HashSet<&str> = starters.values().copied().collect();

    for (id, parts) in subagents.iter().filter(|(id, _)| !tied.contains(*id)) {
        let began_us = parts[0].0;
        let mut running = untold.iter().filter(|call| {
            let until_us = call.ended_us.unwrap_or(call.time_us + STARTS_WITHIN_US);
            (call.time_us..=until_us).contains(&began_us) && call.subagent.as_deref() != Some(*id)
        });
        if let (Some(call), None) = (running.next(), running.next()) {
            starters.entry(call.id).or_insert(*id);
        }
    }
    starters
}
