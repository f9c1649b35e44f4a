//! The progress of a long command, on stderr.

use std::time::{Duration, Instant};

const EVERY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Ticker {
    shown: Option<Instant>,
}

impl Ticker {
    /// Leaves out the first line too, so that a short run says nothing.
    pub fn quiet_at_first() -> Self {
        Self { shown: Some(Instant::now()) }
    }

    /// Prints the line, unless another was printed a moment ago.
    pub fn show(&mut self, line: impl FnOnce() -> String) {
        if self.shown.is_none_or(|shown| shown.elapsed() >= EVERY) {
            self.shown = Some(Instant::now());
            eprintln!("{}", line());
        }
    }
}
