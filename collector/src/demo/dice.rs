//! Chance that is the same on every run.

use sha2::{Digest, Sha256};

#[derive(Default)]
pub struct Dice {
    throws: u64,
}

impl Dice {
    fn throw(&mut self) -> [u8; 32] {
        self.throws += 1;
        Sha256::digest(self.throws.to_le_bytes()).into()
    }

    /// From `low` up to, but not including, `high`.
    pub fn between(&mut self, low: i64, high: i64) -> i64 {
        let [a, b, c, d, e, f, ..] = self.throw();
        low + i64::from_le_bytes([a, b, c, d, e, f, 0, 0]) % (high - low)
    }

    pub fn one_in(&mut self, times: i64) -> bool {
        self.between(0, times) == 0
    }

    pub fn pick<'a, T>(&mut self, all: &'a [T]) -> &'a T {
        &all[self.between(0, all.len() as i64) as usize]
    }

    /// Mostly near `typical`, with a long tail above it, as timings are.
    pub fn around(&mut self, typical: i64) -> i64 {
        let tail = if self.one_in(40) { self.between(2, 5) } else { 1 };
        typical * self.between(700, 1_400) / 1_000 * tail
    }

    /// At most 64 digits.
    pub fn hex(&mut self, digits: usize) -> String {
        hex::encode(self.throw())[..digits].to_owned()
    }

    pub fn uuid(&mut self) -> String {
        [8, 4, 4, 4, 12].map(|digits| self.hex(digits)).join("-")
    }
}
