//! When the agent had nothing to do.

use std::collections::HashSet;
use std::ops::Range;

use hooktrail_core::dialects::Phase;

use super::outline::{Outline, SAME_FIRING_US};
use crate::base::clock::MINUTE_US;
use crate::log::{Entry, Signal};
use crate::views::turns;

/// No model takes this long over one answer: the machine slept, or a stop went unreported.
const LONGEST_THOUGHT_US: i64 = 30 * MINUTE_US;

/// Something that the main thread did.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    /// A prompt, which nothing but a pause comes before.
    Start,
    CallStart,
    CallEnd,
    Work,
    Rest,
    /// The session starts or ends, so there is a pause on either side.
    Edge,
}

fn step_of(event: &Entry) -> Option<Step> {
    match (event.facts.phase(), event.facts.signal) {
        _ if event.facts.subagent.is_some() => None,
        _ if turns::starts_work(event) => Some(Step::Start),
        (Phase::SessionStart | Phase::SessionEnd, Some(_)) => Some(Step::Edge),
        (_, Some(Signal::Rests)) => Some(Step::Rest),
        _ => None,
    }
}

fn steps(outline: &Outline) -> Vec<(i64, Step)> {
    let events = outline.events.iter();
    let mut steps =
        Vec::from_iter(events.filter_map(|event| Some((event.time_us, step_of(event)?))));

    for call in outline.calls.iter().filter(|call| call.subagent.is_none()) {
        match call.ended_us {
            Some(ended_us) => {
                steps.extend([(call.time_us, Step::CallStart), (ended_us, Step::CallEnd)]);
            }
            None => steps.push((call.time_us, Step::Work)),
        }
    }
    steps.sort_unstable();
    steps
}

/// By their places among the steps. A hook may have started just before ours reported the stop.
fn stops_sent_back(outline: &Outline, steps: &[(i64, Step)]) -> HashSet<usize> {
    let stop_of = |run_us: i64| {
        let next = steps.partition_point(|(time_us, _)| *time_us <= run_us);
        let is_stop = |place: &usize| {
            steps.get(*place).is_some_and(|(time_us, step)| {
                *step == Step::Rest && *time_us < run_us + SAME_FIRING_US
            })
        };
        next.checked_sub(1).into_iter().chain([next]).find(is_stop)
    };

    let blocks = outline.runs.iter().filter(|run| run.blocks_at(&[Phase::TurnEnd]));
    blocks.filter_map(|run| stop_of(run.time_us)).collect()
}

/// In order of time. Whatever ends a pause, it is not the model's time, unless a hook had sent the
/// agent back to work.
pub fn between_turns(outline: &Outline, last_us: i64) -> Vec<Range<i64>> {
    let steps = steps(outline);
    let sent_back = stops_sent_back(outline, &steps);

    let (mut pauses, mut running) = (Vec::new(), 0);
    for (place, (time_us, step)) in steps.iter().copied().enumerate() {
        running += i32::from(step == Step::CallStart) - i32::from(step == Step::CallEnd);
        let (next_us, next) = steps.get(place + 1).copied().unwrap_or((last_us, Step::Work));

        let rests = step == Step::Edge || (step == Step::Rest && !sent_back.contains(&place));
        let was_left =
            matches!(next, Step::Start | Step::Edge) || next_us - time_us > LONGEST_THOUGHT_US;
        if rests || (running == 0 && was_left) {
            pauses.push(time_us..next_us);
        }
    }
    pauses
}
