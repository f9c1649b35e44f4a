//! When a job runs.

use std::time::Duration;

use crate::base::clock;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// A job that runs less often than this backs off up to its own interval.
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub struct Schedule {
    /// The longest time between two steps. It is also how soon other collectors' work is noticed.
    pub every: Duration,
    /// The shortest time after a step that left nothing waiting, in which a trickle can gather.
    pub rest: Duration,
    pub wake: Wake,
    pub at_shutdown: AtShutdown,
}

/// What starts a step before its time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wake {
    Never,
    /// This collector has appended to the log.
    OnCommit,
    /// One of this collector's jobs has done some work.
    OnProgress,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AtShutdown {
    FinishStep,
    /// For long steps, whose uncommitted work is done again later.
    DropStep,
    StepOnceMore,
}

impl Schedule {
    /// At start, and then by the clock.
    pub const fn every(every: Duration) -> Self {
        Self { every, rest: Duration::ZERO, wake: Wake::Never, at_shutdown: AtShutdown::FinishStep }
    }

    /// For a job that takes up where another has left off.
    pub const fn after_progress(rest: Duration) -> Self {
        Self { rest, wake: Wake::OnProgress, ..Self::every(Duration::from_millis(500)) }
    }

    pub const fn at_shutdown(self, at_shutdown: AtShutdown) -> Self {
        Self { at_shutdown, ..self }
    }

    pub(super) fn backoff(self, failures: u32) -> Duration {
        clock::backoff(FIRST_BACKOFF, self.every.max(LONGEST_BACKOFF), i64::from(failures) - 1)
    }
}
