//! Counts and a histogram of some runs of a hook.
//!
//! Unlike a sketch, it can also subtract, which a run needs when better evidence replaces it.
//! This is a stored format.

use std::collections::BTreeMap;

use hooktrail_core::words::Verdict;
use serde::{Deserialize, Serialize};

use super::{Run, Source};
use crate::log::RunFacts;

/// Each bucket is this much wider than the last, so a percentile is within 2.5% of the truth.
const GROWTH: f64 = 1.05;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub verdicts: BTreeMap<Verdict, i64>,
    /// The runs that `wrap` saw. The others are only those that printed, failed or blocked.
    pub wrapped: i64,
    pub failed_open: i64,
    pub total_us: i64,
    buckets: BTreeMap<u16, i64>,
}

impl Tally {
    /// `sign` is 1 to add the run, and -1 to take it out.
    pub fn count(&mut self, run: &Run, sign: i64) {
        add(&mut self.verdicts, run.verdict, sign);
        self.wrapped += sign * i64::from(run.evidence & Source::Wrap.bit() != 0);
        self.failed_open += sign * i64::from(run.failed_open);
        self.time(run.duration_us, sign);
    }

    /// For a run as `wrap` alone has seen it.
    pub fn count_facts(&mut self, run: &RunFacts) {
        add(&mut self.verdicts, run.verdict, 1);
        self.wrapped += 1;
        self.time(run.duration_us, 1);
    }

    fn time(&mut self, duration_us: Option<i64>, sign: i64) {
        if let Some(duration_us) = duration_us {
            self.total_us += sign * duration_us;
            let bucket = (duration_us.max(1) as f64).log(GROWTH).round() as u16;
            add(&mut self.buckets, bucket, sign);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.verdicts.iter().for_each(|(verdict, runs)| add(&mut self.verdicts, *verdict, *runs));
        other.buckets.iter().for_each(|(bucket, runs)| add(&mut self.buckets, *bucket, *runs));
        self.wrapped += other.wrapped;
        self.failed_open += other.failed_open;
        self.total_us += other.total_us;
    }

    pub fn runs(&self) -> i64 {
        self.verdicts.values().sum()
    }

    pub fn with_verdict(&self, verdict: Verdict) -> i64 {
        self.verdicts.get(&verdict).copied().unwrap_or(0)
    }

    /// The runs whose duration is known.
    pub fn timed(&self) -> i64 {
        self.buckets.values().sum()
    }

    /// The duration that this share (0 to 1) of the timed runs did not exceed.
    pub fn percentile_us(&self, share: f64) -> Option<i64> {
        let mut remaining = ((share * self.timed() as f64).ceil() as i64).max(1);
        let (bucket, _) = self.buckets.iter().find(|(_, runs)| {
            remaining -= **runs;
            remaining <= 0
        })?;
        Some(GROWTH.powi(i32::from(*bucket)).round() as i64)
    }

    /// One value of `hook_totals.tally`.
    pub fn from_column(json: &str) -> Self {
        serde_json::from_str(json).unwrap_or_default()
    }
}

fn add<K: Ord + Copy>(counts: &mut BTreeMap<K, i64>, key: K, amount: i64) {
    let count = counts.entry(key).or_default();
    *count += amount;
    if *count == 0 {
        counts.remove(&key);
    }
}
