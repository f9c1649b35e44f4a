//! Where a session's time went. Each moment counts once, so the shares add up to the whole.

use std::ops::Range;

use super::outline::Outline;
use crate::views::turns;

/// Where several things go on at once, the moment belongs to the earliest of these.
const USES: [(&str, &str); 5] = [
    ("Hooks", "bad"),
    ("Tools", "plain"),
    ("Waiting for a person", "warn"),
    ("Between turns", "quiet"),
    ("Model and the rest", "pale"),
];

pub struct Share {
    pub name: &'static str,
    pub tone: &'static str,
    pub duration_us: i64,
    /// In percent of the whole.
    pub x: f64,
    pub width: f64,
}

pub fn shares(outline: &Outline, whole: Range<i64>) -> Vec<Share> {
    let hooks =
        outline.runs.iter().filter_map(|run| Some(run.time_us..run.time_us + run.duration_us?));
    let tools = outline.calls.iter().filter(|call| !call.delegates);
    let tools = tools.filter_map(|call| Some(call.ended_us? - call.duration_us?..call.ended_us?));
    let spent = divide(
        &whole,
        [
            hooks.collect(),
            tools.collect(),
            outline.waits.values().cloned().collect(),
            turns::pauses(&outline.events),
            vec![whole.clone()],
        ],
    );
    let mut end = 0.0;
    let shares = USES.into_iter().zip(spent).filter(|(_, duration_us)| *duration_us > 0);
    let share = |((name, tone), duration_us)| {
        let width = 100.0 * duration_us as f64 / (whole.end - whole.start) as f64;
        end += width;
        Share { name, tone, duration_us, x: end - width, width }
    };
    shares.map(share).collect()
}

/// How much of the whole each kind of range covers that no earlier kind does.
fn divide<const KINDS: usize>(whole: &Range<i64>, kinds: [Vec<Range<i64>>; KINDS]) -> [i64; KINDS] {
    let mut edges = Vec::new();
    for (kind, ranges) in kinds.iter().enumerate() {
        for range in ranges {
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
