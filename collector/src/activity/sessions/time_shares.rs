//! Where a session's time went. Each moment counts once, so the shares add up to the whole.

use std::collections::HashMap;
use std::ops::Range;

use hooktrail_core::dialects::Phase;

use super::outline::Outline;
use crate::log::Signal;

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Hooks,
    Tools,
    Person,
    /// The agent had asked, and no source tells when the answer came.
    PersonOrTool,
    Pause,
    Model,
}

const SHOWN: [(Use, &str, &str, Option<&str>); 6] = [
    (Use::Hooks, "Hooks", "bad", Some("/hooks/runs")),
    (Use::Tools, "Tools", "plain", Some("/calls")),
    (Use::Person, "Waiting for a person", "warn", None),
    (Use::PersonOrTool, "Waiting or running", "info", None),
    (Use::Pause, "Between turns", "quiet", None),
    (Use::Model, "Model and the rest", "pale", None),
];

type Ranges = Vec<Range<i64>>;

pub struct Share {
    pub name: &'static str,
    pub tone: &'static str,
    /// The list that has what it adds up.
    pub list: Option<&'static str>,
    pub duration_us: i64,
    /// In percent of the whole.
    pub x: f64,
    pub width: f64,
}

#[derive(Default)]
struct Spans {
    timed_tools: Ranges,
    untimed_tools: Ranges,
    waits: Ranges,
    unclear: Ranges,
    subagents: Ranges,
}

pub fn shares(outline: &Outline, pauses: Ranges, whole: Range<i64>) -> Vec<Share> {
    let hooks =
        outline.runs.iter().filter_map(|run| Some(run.time_us..run.time_us + run.duration_us?));
    let mut spans = Spans::default();
    spans.add_calls(outline);
    spans.add_events(outline);

    // Where several things go on at once, the moment belongs to the earliest of these.
    let claims = [
        (Use::Hooks, hooks.collect()),
        (Use::Tools, spans.timed_tools),
        (Use::Person, spans.waits),
        (Use::PersonOrTool, spans.unclear),
        (Use::Tools, spans.untimed_tools),
        (Use::Model, spans.subagents),
        (Use::Pause, pauses),
        (Use::Model, vec![whole.clone()]),
    ];
    let uses = claims.each_ref().map(|(used, _)| *used);
    let spent = divide(&whole, claims.map(|(_, ranges)| ranges));

    let mut end = 0.0;
    let share = |(shown, name, tone, list)| {
        let own = uses.iter().zip(spent).filter(|(used, _)| **used == shown);
        let duration_us: i64 = own.map(|(_, duration_us)| duration_us).sum();
        let width = 100.0 * duration_us as f64 / (whole.end - whole.start).max(1) as f64;
        end += width;
        Share { name, tone, list, duration_us, x: end - width, width }
    };
    SHOWN.into_iter().map(share).filter(|share| share.duration_us > 0).collect()
}

impl Spans {
    fn add_calls(&mut self, outline: &Outline) {
        for call in &outline.calls {
            let wait = call
                .asked_us
                .zip(call.wait_us)
                .map(|(asked_us, wait_us)| asked_us..asked_us + wait_us);
            let started_us = wait.as_ref().map_or(call.time_us, |wait| wait.end);
            self.waits.extend(wait);

            let Some(ended_us) = call.ended_us.filter(|_| !call.delegates) else { continue };
            match (call.duration_us, call.asked_us, call.wait_us) {
                (Some(duration_us), ..) => self.timed_tools.push(ended_us - duration_us..ended_us),
                (None, Some(asked_us), None) => self.unclear.push(asked_us..ended_us),
                _ if call.blocked => {}
                _ => self.untimed_tools.push(started_us..ended_us),
            }
        }
    }

    /// A question that is no call's stands until its answer, or until some call ends.
    fn add_events(&mut self, outline: &Outline) {
        let mut ends_us: Vec<i64> = outline.calls.iter().filter_map(|call| call.ended_us).collect();
        ends_us.sort_unstable();
        let (mut asked_us, mut working) = (None, HashMap::new());

        for event in &outline.events {
            let (subagent, time_us) = (event.facts.subagent.as_deref(), event.time_us);
            match (event.facts.phase(), event.facts.signal) {
                (Phase::SubagentStart, _) => {
                    working.insert(subagent, time_us);
                }
                (Phase::SubagentEnd, _) => {
                    self.subagents
                        .extend(working.remove(&subagent).map(|since_us| since_us..time_us));
                }
                (Phase::Question, _) => asked_us = Some(time_us),
                (Phase::Reply, _) => {
                    self.waits.extend(asked_us.take().map(|since_us| since_us..time_us))
                }
                (_, Some(Signal::Asks)) => {
                    let next_end = ends_us.get(ends_us.partition_point(|end_us| *end_us < time_us));
                    self.unclear.extend(next_end.map(|end_us| time_us..*end_us));
                }
                _ => {}
            }
        }
    }
}

/// How much of the whole each kind of range covers that no earlier kind does.
fn divide<const KINDS: usize>(whole: &Range<i64>, kinds: [Vec<Range<i64>>; KINDS]) -> [i64; KINDS] {
    let mut edges = Vec::new();
    for (kind, ranges) in kinds.iter().enumerate() {
        for range in ranges.iter().filter(|range| !range.is_empty()) {
            edges.extend([(range.start, kind, 1), (range.end, kind, -1)]);
        }
    }
    edges.sort_unstable();
    let (mut open, mut spent, mut last_us) = ([0; KINDS], [0; KINDS], whole.start);
    for (time_us, kind, change) in edges {
        let time_us = time_us.max(whole.start).min(whole.end);
        if let Some(owner) = open.iter().position(|count| *count > 0) {
            spent[owner] += time_us - last_us;
        }
        open[kind] += change;
        last_us = time_us;
    }
    spent
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_time_counts_once() {
        let kinds = [vec![10..20, 15..30], vec![0..12, 90..500], vec![5..50, 50..100]];
        assert_eq!(divide(&(5..100), kinds), [20, 15, 60]);
    }
}
