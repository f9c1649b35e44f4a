//! A stretch of time, cut at round moments of UTC.

use crate::base::clock::{DAY_US, HOUR_US, MINUTE_US};
use crate::web::show;

const MAX_BUCKETS: i64 = 92;
const STEPS_US: [i64; 9] = [
    MINUTE_US,
    5 * MINUTE_US,
    15 * MINUTE_US,
    HOUR_US,
    3 * HOUR_US,
    6 * HOUR_US,
    DAY_US,
    7 * DAY_US,
    28 * DAY_US,
];

#[derive(Clone, Copy, Debug)]
pub struct Buckets {
    pub from_us: i64,
    /// Exclusive, and later than `from_us`.
    pub until_us: i64,
    pub step_us: i64,
}

impl Buckets {
    /// The finest that are no shorter than `least_us` and still make a readable chart.
    pub fn over(from_us: i64, until_us: i64, least_us: i64) -> Self {
        let from_us = from_us.max(0);
        let until_us = until_us.max(from_us + 1);
        let needed_us = least_us.max((until_us - from_us) / MAX_BUCKETS);
        let round = STEPS_US.into_iter().find(|step_us| *step_us >= needed_us);
        Self { from_us, until_us, step_us: round.unwrap_or((needed_us / DAY_US + 1) * DAY_US) }
    }

    pub fn count(&self) -> usize {
        ((self.until_us - 1) / self.step_us - self.from_us / self.step_us + 1) as usize
    }

    pub fn index(&self, time_us: i64) -> Option<usize> {
        let within = (self.from_us..self.until_us).contains(&time_us);
        within.then(|| (time_us / self.step_us - self.from_us / self.step_us) as usize)
    }

    /// Where the bucket would start if the stretch did not cut it short.
    pub fn start_us(&self, index: usize) -> i64 {
        (self.from_us / self.step_us + index as i64) * self.step_us
    }

    /// The terms of a filter for the rows in one bucket.
    pub fn terms(&self, index: usize) -> String {
        let since = spell(self.start_us(index).max(self.from_us));
        format!("since:{since} until:{}", spell(self.start_us(index + 1).min(self.until_us)))
    }
}

/// A moment as a filter takes it, with no more digits than it needs.
pub fn spell(time_us: i64) -> String {
    let format = if time_us % MINUTE_US == 0 { "%Y-%m-%dT%H:%MZ" } else { "%Y-%m-%dT%H:%M:%S%.fZ" };
    show::utc(time_us, format)
}
