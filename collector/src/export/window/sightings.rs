//! Which records have waited out an export's delay, by the monotonic clock.
//!
//! Times of receipt cannot always tell: after a clock was ahead, they stay in the future.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// So many sightings are kept for the length of one delay.
const PER_DELAY: u32 = 16;

#[derive(Default)]
pub(in crate::export) struct Sightings {
    /// When the log was seen to reach each position, oldest first.
    waiting: VecDeque<(Instant, i64)>,
    due: i64,
}

impl Sightings {
    /// Notes that the log has reached `end`, and returns where it was at least `delay` ago.
    pub(super) fn note(&mut self, end: i64, delay: Duration, now: Instant) -> i64 {
        if self.waiting.back().is_none_or(|(seen, _)| now - *seen >= delay / PER_DELAY) {
            self.waiting.push_back((now, end));
        }

        while let Some((_, position)) = self.waiting.pop_front_if(|(seen, _)| now - *seen >= delay)
        {
            self.due = position;
        }
        self.due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_is_due_one_delay_after_it_was_seen() {
        let (mut sightings, start) = (Sightings::default(), Instant::now());
        let mut note = |end, seconds| {
            sightings.note(end, Duration::from_secs(10), start + Duration::from_secs(seconds))
        };

        assert_eq!([note(5, 0), note(8, 4), note(9, 10), note(9, 14)], [0, 0, 5, 8]);
    }
}
