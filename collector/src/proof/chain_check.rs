//! Checks rows against the chain before anything is signed about them.
//!
//! Otherwise whoever can write to the database could make a record look old, or look like one that
//! a short rule matches, and have the collector sign its removal.

use std::collections::HashMap;
use std::ops::Range;

use super::links::{self, Batch, Piece};
use super::{Seal, Stored, Tip, Trusted};
use crate::base::clock::MINUTE_US;
use crate::sql;
use crate::store::{Db, Sql};

/// Past this many batches between two seals, the rest are followed again when they are needed.
const MAX_PROVEN: usize = 100_000;
/// How far the clocks of collectors on one database may differ.
const CLOCK_TOLERANCE_US: i64 = MINUTE_US;

/// Remembers the range that it followed last, so going through the log in order is linear.
#[derive(Default)]
pub struct ChainCheck {
    proven: HashMap<i64, Vec<u8>>,
    broken: Range<i64>,
}

impl ChainCheck {
    /// Whether unbroken links lead from the batch to a signed entry. A batch that came after the
    /// tip has none yet, and can only be held to the tip's time.
    pub async fn batch(
        &mut self,
        db: &mut Db,
        trusted: &Trusted,
        tip: &Tip,
        batch: &Batch,
    ) -> sqlx::Result<bool> {
        let position = batch.last_record();
        if !batch.is_whole() || self.broken.contains(&position) {
            return Ok(false);
        }
        if position >= tip.record_id() {
            let signed_us = tip.0.as_ref().map_or(0, |seal| seal.time_us);
            return Ok(batch.received_us >= signed_us - CLOCK_TOLERANCE_US);
        }
        if let Some(hash) = self.proven.get(&position) {
            return Ok(*hash == batch.hash);
        }
        let next = sql!("SELECT MIN(record_id) FROM signed_entries WHERE record_id > ?", position);
        let next: i64 = db.value(next).await?;
        let mut passed = HashMap::from([(position, batch.hash.clone())]);
        let pass = |point: &links::Point| {
            if passed.len() < MAX_PROVEN {
                passed.insert(point.position, point.hash.clone());
            }
        };
        let start = Piece::Batch(batch.clone()).end();
        let connected = match Seal::read(db, trusted, next).await? {
            Ok(seal) => links::connects(db, trusted, start, &seal.point(), pass).await?,
            Err(_) => false,
        };
        match connected {
            true => self.proven = passed,
            false => self.broken = position..passed.into_keys().max().unwrap_or(position) + 1,
        }
        Ok(connected)
    }

    /// Those of these records whose facts, sender and time of receipt are as the chain has them,
    /// each batch with its records.
    pub async fn records(
        &mut self,
        db: &mut Db,
        trusted: &Trusted,
        tip: &Tip,
        ids: &[i64],
    ) -> sqlx::Result<Vec<(Batch, Vec<Stored>)>> {
        let records = Stored::select(db, sql!("r.id ?", Sql::in_ints(ids.iter().copied()))).await?;
        let mut records = records.into_iter().peekable();
        let mut sound = Vec::new();
        for batch in Batch::holding(db, ids).await? {
            let own = std::iter::from_fn(|| records.next_if(|it| it.id <= batch.last_record()));
            let own = own.filter(|it| !it.reattributed && batch.leaf(it.id) == Some(&it.leaf()));
            let own: Vec<Stored> = own.collect();
            if self.batch(db, trusted, tip, &batch).await? {
                sound.push((batch, own));
            }
        }
        Ok(sound)
    }
}
