//! The limit on all the work that is done for one call.

use std::cell::Cell;

/// Enough for the longest command that is stored, 256 KiB, unless it multiplies itself.
const UNITS_FOR_A_CALL: usize = 16 << 20;

/// Work that may still be done. A unit is about what it takes to read or to copy one byte.
///
/// It counts work and not time, so a call gives the same result on any machine and under any load.
/// Whoever reads or checks a call pays before each step whose size the input decides.
#[derive(Debug)]
pub struct Budget {
    left: Cell<usize>,
    ran_out: Cell<bool>,
}

impl Budget {
    pub fn for_call() -> Self {
        Self::of(UNITS_FOR_A_CALL)
    }

    pub fn of(units: usize) -> Self {
        Self { left: Cell::new(units), ran_out: Cell::new(false) }
    }

    /// Whether the work may be done. After one refusal, all further work is refused.
    #[must_use]
    pub fn spend(&self, units: usize) -> bool {
        match self.left.get().checked_sub(units) {
            Some(left) if !self.ran_out() => self.left.set(left),
            _ => self.ran_out.set(true),
        }
        !self.ran_out()
    }

    pub fn ran_out(&self) -> bool {
        self.ran_out.get()
    }

    pub fn left(&self) -> usize {
        if self.ran_out() { 0 } else { self.left.get() }
    }

    /// Lends half of what is left to a step, so that the next step can still use its result.
    /// The step must itself report that its half ran out.
    pub fn with_half<T>(&self, step: impl FnOnce(&Budget) -> T) -> T {
        let lent = self.left() / 2;
        let half = Self::of(lent);
        let result = step(&half);

        self.left.set(self.left.get() - (lent - half.left.get()));
        result
    }
}
