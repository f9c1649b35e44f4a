//! Bounds the searching done for one event, so that no input holds a hook for long.
//!
//! Work is counted, not timed, so an event comes out the same on any machine. A unit is about what
//! one byte of ordinary text costs; a byte of text made of keywords costs a hundred or more.

use std::cell::Cell;

/// Past this, long strings are cut unread.
const LOW: usize = 16_000_000;
/// Past this, so are the remaining items of arrays and objects.
const SPENT: usize = 2 * LOW;
/// For the search of what is not kept: about 24 MB of ordinary text.
const SURVEY: usize = 32_000_000;
/// Ids, names and nearly all paths are shorter.
const SHORT_BYTES: usize = 512;

#[derive(Default)]
pub struct Budget {
    work: Cell<usize>,
    /// Counted apart, so that what is cut takes nothing from what is kept.
    survey_work: Cell<usize>,
}

impl Budget {
    pub fn charge(&self, work: usize) {
        self.work.set(self.work.get().saturating_add(work));
    }

    pub fn covers(&self, text: &str) -> bool {
        text.len() <= SHORT_BYTES || self.work.get() < LOW
    }

    pub fn is_spent(&self) -> bool {
        self.work.get() >= SPENT
    }

    pub fn charge_survey(&self, work: usize) {
        self.survey_work.set(self.survey_work.get().saturating_add(work));
    }

    pub fn is_survey_spent(&self) -> bool {
        self.survey_work.get() >= SURVEY
    }
}
