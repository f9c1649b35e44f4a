//! Which of a device's numbered records never arrived.
//!
//! The totals alone can mislead: they lag behind a check-in, and a cloned or restored machine
//! sends numbers twice, which would hide a gap. So where they do not add up, the batches decide.

use std::ops::Range;

use crate::sql;
use crate::store::Db;

#[derive(Default)]
pub struct Gaps {
    pub missing: i64,
    pub repeated: i64,
    /// Empty once retention has pruned some of the device's batches.
    pub ranges: Vec<Range<i64>>,
}

impl Gaps {
    /// `numbered` is how far the device has counted, as far as we know.
    pub async fn find(db: &mut Db, id: i64, received: i64, numbered: i64) -> sqlx::Result<Self> {
        if received == numbered {
            return Ok(Self::default());
        }
        let batches = sql!("batches WHERE device_id = ? AND seq_count IS NOT NULL", id);
        let sums = sql!(
            "SELECT CAST(COALESCE(SUM(seq_count), 0) AS BIGINT),
                    COALESCE(MAX(first_seq + seq_count), 0) FROM ?",
            batches.clone()
        );
        let (stored, end): (i64, i64) = db.one(sums).await?;
        if stored < received {
            let (missing, repeated) = ((numbered - received).max(0), (received - numbered).max(0));
            return Ok(Self { missing, repeated, ranges: Vec::new() });
        }
        let holes = sql!(
            "SELECT reached, first_seq FROM (
               SELECT first_seq, COALESCE(MAX(first_seq + seq_count) OVER (ORDER BY first_seq
                 ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0) AS reached FROM ?) AS b
             WHERE first_seq > reached ORDER BY first_seq",
            batches
        );
        let holes: Vec<(i64, i64)> = db.all(holes).await?;
        let mut ranges: Vec<_> = holes.into_iter().map(|(start, end)| start..end).collect();
        ranges.extend((numbered > end).then_some(end..numbered));
        let missing: i64 = ranges.iter().map(|range| range.end - range.start).sum();
        Ok(Self { missing, repeated: stored - (numbered.max(end) - missing), ranges })
    }
}
