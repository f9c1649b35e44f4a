//! When the agent had nothing to do.

use std::ops::Range;

use hooktrail_core::dialects::Phase;

use super::outline::Outline;
use crate::base::clock::{MINUTE_US, SECOND_US};
use crate::log::{Entry, Signal};
use crate::views::turns;

/// No model takes this long over one answer: the machine slept, or a stop went unreported.
const LONGEST_THOUGHT_US: i64 = 30 * MINUTE_US;
/// The hooks of one event start this close together.
const SAME_FIRING_US: i64 = 2 * SECOND_US;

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

/// In order of time. Whatever ends a pause, it is not the model's time, unless a hook had sent the
/// agent back to work.
pub fn between_turns(outline: &Outline, last_us: i64) -> Vec<Range<i64>> {
    let sendings_back = outline.runs.iter().filter(|run| run.blocks_at(&[Phase::TurnEnd]));
    let sent_back_us: Vec<i64> = sendings_back.map(|run| run.time_us).collect();
    let was_sent_back = |gap: &Range<i64>| {
        let next = sent_back_us.partition_point(|time_us| *time_us < gap.start - SAME_FIRING_US);
        sent_back_us.get(next).is_some_and(|time_us| *time_us < gap.end)
    };

    let steps = steps(outline);
    let (mut pauses, mut running) = (Vec::new(), 0);
    for (place, (time_us, step)) in steps.iter().copied().enumerate() {
        running += i32::from(step == Step::CallStart) - i32::from(step == Step::CallEnd);
        let (next_us, next) = steps.get(place + 1).copied().unwrap_or((last_us, Step::Work));
        let gap = time_us..next_us;

        let rests = step == Step::Edge || (step == Step::Rest && !was_sent_back(&gap));
        let was_left =
            matches!(next, Step::Start | Step::Edge) || next_us - time_us > LONGEST_THOUGHT_US;
        if rests || (running == 0 && was_left) {
            pauses.push(gap);
        }
    }
    pauses
}
