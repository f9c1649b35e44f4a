//! Bounds the searching done for one event, so that no input holds a hook for long.
//!
//! Work is counted, not timed, so an event comes out the same on any machine. A unit is about what
//! one byte of ordinary text costs; a byte of text made of keywords costs a hundred or more.

use std::cell::Cell;

/// Past this, long strings are cut unread.
const LOW: usize = 16_000_000;
/// Past this, so are the remaining items of arrays and objects.
const SPENT: usize = 2 * LOW;
/// Ids, names and nearly all paths are shorter.
const SHORT_BYTES: usize = 512;

#[derive(Default)]
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn charge(&self, work: usize) {
        self.0.set(self.0.get().saturating_add(work));
    }

    pub fn covers(&self, text: &str) -> bool {
        text.len() <= SHORT_BYTES || self.0.get() < LOW
    }

    pub fn is_spent(&self) -> bool {
        self.0.get() >= SPENT
    }
}
