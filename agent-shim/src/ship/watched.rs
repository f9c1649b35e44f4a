//! The times during which hooks reported a session. An import leaves those out.

use std::ops::RangeInclusive;

use hooktrail_core::dialects::{Phase, Term};
use hooktrail_core::wire::Record;
use serde::{Deserialize, Serialize};

/// Beyond this, the earliest become one.
const MAX_STRETCHES: usize = 16;
/// An agent writes a row shortly before it runs the hook that tells of the same.
const ROW_LEAD_US: i64 = 2_000_000;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Watched(Vec<(i64, i64)>);

impl Watched {
    pub fn add(&mut self, event: &Record, phase: Phase) {
        let (time_us, source) = (event.time_us, event.body["source"].as_str());
        let starts = phase == Phase::SessionStart && !Term::Compacted.is(source);

        match self.0.last_mut() {
            Some((_, last_us)) if !starts => *last_us = time_us.max(*last_us),
            // A new session has no past.
            None if starts && !Term::Resumed.is(source) => self.0.push((0, time_us)),
            None if !starts => self.0.push((time_us - ROW_LEAD_US, time_us)),
            _ => self.0.push((time_us, time_us)),
        }

        if self.0.len() > MAX_STRETCHES {
            let (first_us, _) = self.0.remove(0);
            self.0[0].0 = first_us;
        }
    }

    pub fn times_us(&self, goes_on: bool) -> Vec<RangeInclusive<i64>> {
        let open = self.0.last().filter(|_| goes_on).map(|(_, last_us)| *last_us..=i64::MAX);
        self.0.iter().map(|(first_us, last_us)| *first_us..=*last_us).chain(open).collect()
    }
}
