//! Keeps the number of series bounded where clients choose a label's value.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use hooktrail_core::dialects;

pub(super) const OTHER: &str = "other";
const MAX_VALUE_BYTES: usize = 64;

pub fn agent(name: &str) -> &'static str {
    Some(dialects::of(name).name()).filter(|known| *known == name).unwrap_or(OTHER)
}

/// Lets through the first values that it sees, up to a limit, and calls the rest `other`.
pub(super) struct Capped {
    limit: usize,
    seen: Mutex<HashSet<String>>,
}

impl Capped {
    pub fn new(limit: usize) -> Self {
        Self { limit, seen: Mutex::default() }
    }

    /// The known values always get through, and do not count against the limit.
    pub fn beside<'a>(known: impl Iterator<Item = &'a str>, limit: usize) -> Self {
        let seen: HashSet<String> = known.map(|value| format!(" {value}")).collect();
        Self { limit: limit + seen.len(), seen: Mutex::new(seen) }
    }

    pub fn label<'a>(&self, value: &'a str) -> &'a str {
        self.label_within("", value)
    }

    /// Counts the same value again for each `context`, since each pair is a series.
    pub fn label_within<'a>(&self, context: &str, value: &'a str) -> &'a str {
        // Somebody may have named a hook by its path, which would give a user's name away.
        let value = value.rsplit(['/', '\\']).next().unwrap_or(value);
        let key = format!("{context} {value}");
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let fits = value.len() <= MAX_VALUE_BYTES && seen.len() < self.limit;
        if seen.contains(&key) || fits && seen.insert(key) { value } else { OTHER }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_past_the_limit_become_other_and_earlier_ones_stay() {
        let capped = Capped::new(2);
        let labels = ["a", "/home/ana/b", "c", "a"].map(|value| capped.label(value));
        assert_eq!(labels, ["a", "b", "other", "a"]);
    }
}
