//! Decides, for each record of one transcript in turn, whether it is new to the collector.

use std::ops::{Range, RangeInclusive};

use hooktrail_core::dialects::Phase;

use crate::spool::Position;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    New,
    /// Hooks have recorded it.
    Live,
    Imported,
    /// It is from before `--since`.
    Old,
    /// It was written after the import began, so its hook may not have run yet.
    Later,
}

pub struct Gate {
    wanted_us: Range<i64>,
    live_us: Vec<RangeInclusive<i64>>,
    imported: Vec<RangeInclusive<Position>>,
    /// Times in a transcript can go back, and positions must not.
    pub position: Position,
    /// A turn's last rows are written after its last hook.
    in_live_turn: bool,
}

impl Gate {
    pub fn new(
        wanted_us: Range<i64>,
        live_us: Vec<RangeInclusive<i64>>,
        imported: Vec<RangeInclusive<Position>>,
    ) -> Self {
        Self { wanted_us, live_us, imported, position: (0, 0), in_live_turn: false }
    }

    pub fn pass(&mut self, time_us: i64, phase: Phase) -> Standing {
        // One row with a clock that is far ahead must not hold back all that follow it.
        if time_us >= self.wanted_us.end {
            return Standing::Later;
        }
        let (latest_us, count) = self.position;
        self.position = if time_us > latest_us { (time_us, 0) } else { (latest_us, count + 1) };

        self.in_live_turn = self.is_live(time_us) || (self.in_live_turn && phase != Phase::Prompt);
        self.standing_at(self.position)
    }

    /// For what takes no position, since the marks of earlier releases have none for it.
    pub fn is_new(&self, time_us: i64) -> bool {
        time_us < self.wanted_us.end
            && !self.is_live(time_us)
            && self.standing_at(self.position.max((time_us, 0))) == Standing::New
    }

    fn is_live(&self, time_us: i64) -> bool {
        self.live_us.iter().any(|times_us| times_us.contains(&time_us))
    }

    fn standing_at(&self, position: Position) -> Standing {
        if position.0 < self.wanted_us.start {
            Standing::Old
        } else if self.imported.iter().any(|part| part.contains(&position)) {
            Standing::Imported
        } else if self.in_live_turn {
            Standing::Live
        } else {
            Standing::New
        }
    }

    /// Whether the session's hooks may still be running.
    pub fn is_open(&self) -> bool {
        self.live_us.iter().any(|times_us| *times_us.end() == i64::MAX)
    }
}
