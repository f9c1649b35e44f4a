//! Checks the rows of one page of the chain against its leaves.

use std::collections::HashMap;

use hooktrail_core::wire::Record;

use super::Verifier;
use crate::log::Kind;
use crate::log::chain::Hash;
use crate::proof::keys::Distrust;
use crate::proof::links::{Batch, Piece};
use crate::proof::stored::take_with_bodies;
use crate::proof::{Action, Ranges, Removed, Seal, Stored};
use crate::sql;
use crate::store::Db;

/// The most rows that are read at once.
const ROWS: i64 = 8_192;
/// More than ingest puts in one batch, so a count above it has been tampered with.
const MAX_BATCH_RECORDS: i64 = 1 << 20;

const ADDED: &str = "added: no batch of the chain holds it";
const REMOVED: &str = "removed, and no signed entry says so";

impl Verifier<'_> {
    /// `pieces` lead from `start` to where the verifier now is.
    pub(super) async fn records(
        &mut self,
        db: &mut Db,
        start: i64,
        pieces: &[Piece],
    ) -> sqlx::Result<()> {
        let batches = pieces.iter().filter_map(|piece| match piece {
            Piece::Batch(batch) if (1..=MAX_BATCH_RECORDS).contains(&batch.record_count) => {
                Some(batch)
            }
            _ => None,
        });
        let batches: Vec<&Batch> = batches.collect();
        let runs =
            Ranges::merged(batches.iter().map(|it| (it.first_record, it.last_record())).collect());
        let mut next = start + 1;
        for (first, last) in runs.0 {
            self.outside_batches(db, next, first - 1).await?;
            for from in (first..=last).step_by(ROWS as usize) {
                self.run(db, &batches, from, last.min(from.saturating_add(ROWS - 1))).await?;
            }
            next = last.saturating_add(1);
        }
        self.outside_batches(db, next, self.point.position).await
    }

    /// Reports every row from `first` to `last`, where no batch is.
    pub(super) async fn outside_batches(
        &mut self,
        db: &mut Db,
        mut first: i64,
        last: i64,
    ) -> sqlx::Result<()> {
        while first <= last {
            let query = sql!(
                "SELECT id FROM records WHERE id BETWEEN ? AND ?
                 UNION SELECT record_id FROM contents WHERE record_id BETWEEN ? AND ?
                 ORDER BY 1 LIMIT ?",
                first,
                last,
                first,
                last,
                ROWS,
            );
            let ids: Vec<(i64,)> = db.all(query).await?;
            ids.iter().for_each(|(id,)| self.problems.record(*id, ADDED));
            match ids.last().and_then(|(id,)| id.checked_add(1)) {
                Some(next) => first = next,
                None => break,
            }
        }
        Ok(())
    }

    /// Every position from `first` to `last` is in one of the batches.
    async fn run(
        &mut self,
        db: &mut Db,
        batches: &[&Batch],
        first: i64,
        last: i64,
    ) -> sqlx::Result<()> {
        let (records, unreadable) = self.read(db, first, last).await?;
        let complete = records.iter().filter(|record| record.content_bytes.is_some()).count();
        let mut removed = Removed::default();
        if complete as i64 <= last - first {
            removed = Removed::between(db, self.trusted, first, last).await?;
            self.contents_alone(db, first, last).await?;
        }
        let (mut rest, mut next) = (records.as_slice(), first);
        let mut places = None;
        let missing = |verifier: &mut Self, from: i64, to: i64| {
            let gone = (from..=to).filter(|id| !unreadable.contains(id));
            for id in gone.filter(|id| !removed.records.covers(*id, *id)) {
                verifier.unsigned_removal(id, REMOVED);
            }
        };
        while !rest.is_empty() {
            let (chunk, bodies) = take_with_bodies(db, &mut rest).await?;
            for record in chunk {
                missing(self, next, record.id - 1);
                next = record.id.saturating_add(1);
                self.outcome.records += 1;
                let batch = batches[batches.partition_point(|it| it.first_record <= record.id) - 1];
                let leaf = record.leaf();
                if batch.leaf(record.id) != Some(&leaf) {
                    let places = places.get_or_insert_with(|| places_of_leaves(batches));
                    let fault = match places.get(&leaf) {
                        Some(id) => format!("reordered: it was received as record {id}"),
                        None => "its facts were changed".to_owned(),
                    };
                    self.problems.record(record.id, &fault);
                } else if record.reattributed {
                    let fault = "its session was given to another device, host or person";
                    self.problems.record(record.id, fault);
                }
                self.content(record, batch, bodies.get(&record.id), &removed);
            }
        }
        missing(self, next, last);
        Ok(())
    }

    /// SQLite lets a column hold any type. A row with a wrong one is reported and left out.
    async fn read(
        &mut self,
        db: &mut Db,
        first: i64,
        last: i64,
    ) -> sqlx::Result<(Vec<Stored>, Vec<i64>)> {
        match Stored::select(db, sql!("r.id BETWEEN ? AND ?", first, last)).await {
            Err(sqlx::Error::ColumnDecode { .. }) => {}
            read => return Ok((read?, Vec::new())),
        }
        let (mut records, mut unreadable) = (Vec::new(), Vec::new());
        for id in first..=last {
            match Stored::select(db, sql!("r.id = ?", id)).await {
                Err(sqlx::Error::ColumnDecode { .. }) => {
                    self.problems.record(id, "its facts were changed");
                    unreadable.push(id);
                }
                read => records.extend(read?),
            }
        }
        Ok((records, unreadable))
    }

    async fn contents_alone(&mut self, db: &mut Db, first: i64, last: i64) -> sqlx::Result<()> {
        let query = sql!(
            "SELECT record_id FROM contents WHERE record_id BETWEEN ? AND ?
               AND NOT EXISTS (SELECT 1 FROM records WHERE id = record_id) ORDER BY record_id",
            first,
            last,
        );
        for (id,) in db.all(query).await? {
            self.problems.record(id, "it has content but no facts");
        }
        Ok(())
    }

    fn unsigned_removal(&mut self, id: i64, fault: &str) {
        if self.strangers.is_empty() {
            self.problems.record(id, fault);
        }
    }

    fn content(&mut self, record: &Stored, batch: &Batch, body: Option<&Vec<u8>>, gone: &Removed) {
        let Some(body) = body else {
            self.outcome.without_content += 1;
            if !gone.contents.covers(record.id, record.id) {
                self.unsigned_removal(
                    record.id,
                    "its content was removed, and no signed entry says so",
                );
            }
            return;
        };
        let Some(content) = record.open(body) else {
            return self.problems.record(record.id, "its content was changed");
        };
        if record.kind != Kind::Audit.as_str() {
            return;
        }
        let body = serde_json::from_slice::<Record>(&content.json).map(|it| it.body);
        let (body, event) = (body.unwrap_or_default(), record.event.as_deref().unwrap_or_default());
        match event.parse::<Action>() {
            Ok(action) => self.seal(record.id, batch, action, Seal::in_body(&body)),
            Err(_) => self.identities.note(event, &body["details"]),
        }
    }

    fn seal(&mut self, id: i64, batch: &Batch, action: Action, seal: Option<Seal>) {
        let seal = seal.filter(|seal| seal.action == action).ok_or(Distrust::Invalid);
        let seal = match seal.and_then(|seal| seal.check(self.trusted).map(|()| seal)) {
            Ok(seal) => seal,
            Err(distrust) => {
                return self.distrust(id, id, &format!("this {action} entry"), distrust);
            }
        };
        if seal.record_id() != id || batch.first_record != id {
            let fault = format!("this {action} entry was signed for record {}", seal.record_id());
            return self.problems.record(id, &fault);
        }
        if seal.point().hash != batch.previous {
            let fault =
                "the log before it is not the one that was signed: the chain was recomputed";
            self.problems.record(id, fault);
        }
        match action {
            Action::PersonErased => self.identities.note_erasure(&seal.says),
            Action::Accepted => self.outcome.acceptances.push(id),
            _ => {}
        }
        self.outcome.signed_hash = Some(seal.hash);
        (self.outcome.signed_to, self.in_force) = (id, seal.in_force);
    }
}

fn places_of_leaves(batches: &[&Batch]) -> HashMap<Hash, i64> {
    let leaves = |batch: &&Batch| {
        batch.leaves.as_chunks().0.iter().copied().zip(batch.first_record..).collect::<Vec<_>>()
    };
    batches.iter().flat_map(leaves).collect()
}
