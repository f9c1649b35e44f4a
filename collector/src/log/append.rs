//! Gives batches their positions and hashes, inside the caller's transaction.
//!
//! The chain's head is locked first, so positions are gapless and commit in order: a reader that
//! goes by position never skips a late commit, however many collectors share the database.

use std::collections::HashSet;

use super::NewBatch;
use super::chain::{self, Link};
use super::sessions::Sessions;
use crate::base::clock;
use crate::base::ids::TokenId;
use crate::store::{Db, Insert, Sql};
use crate::{row, sql};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Appended {
    Stored {
        first_record: i64,
    },
    /// The log has or once had this batch, or it was empty.
    Nothing,
}

/// The end of the chain.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Head {
    pub last_record: i64,
    pub received_us: i64,
    /// Missing while the log is empty.
    pub hash: Option<Vec<u8>>,
}

impl Head {
    pub async fn read(db: &mut Db) -> sqlx::Result<Self> {
        db.one(sql!("SELECT last_record, received_us, hash FROM chain_head")).await
    }

    /// Keeps every other writer of the log waiting until the transaction ends. Take any
    /// follower's cursor before this, never after.
    pub async fn lock(db: &mut Db) -> sqlx::Result<Self> {
        db.one(sql!("SELECT last_record, received_us, hash FROM chain_head ?", Sql::for_update()))
            .await
    }

    /// No later batch gets an earlier time of receipt than this.
    pub async fn advance_time(db: &mut Db, time_us: i64) -> sqlx::Result<()> {
        let update =
            sql!("UPDATE chain_head SET received_us = ? WHERE received_us < ?", time_us, time_us);
        db.run(update).await.map(drop)
    }
}

pub async fn append(db: &mut Db, batches: Vec<NewBatch>) -> sqlx::Result<Vec<Appended>> {
    let head = Head::lock(db).await?;
    let mut known = known_keys(db, &batches).await?;
    let batches: Vec<Option<NewBatch>> = batches
        .into_iter()
        .map(|batch| {
            let new = !batch.is_empty() && known.insert((batch.sender.token_id, batch.key.clone()));
            new.then_some(batch)
        })
        .collect();
    let sessions = Sessions::resolve(db, batches.iter().flatten()).await?;
    let mut writing = Writing::after(head);
    let outcomes = batches
        .into_iter()
        .map(|batch| batch.map_or(Appended::Nothing, |batch| writing.add(batch, &sessions)))
        .collect();
    writing.finish(db).await?;
    Ok(outcomes)
}

async fn known_keys(
    db: &mut Db,
    batches: &[NewBatch],
) -> sqlx::Result<HashSet<(TokenId, Vec<u8>)>> {
    let wanted = batches.iter().map(|batch| (batch.sender.token_id.0, batch.key.as_slice()));
    let query = sql!(
        "SELECT token_id, batch_key FROM ? CROSS JOIN batches
         WHERE token_id = wanted.a AND batch_key = wanted.b
         UNION ALL SELECT token_id, batch_key FROM ? CROSS JOIN retired_batches
         WHERE token_id = wanted.a AND batch_key = wanted.b",
        Sql::keyed_bytes(wanted.clone()),
        Sql::keyed_bytes(wanted),
    );
    Ok(db.all(query).await?.into_iter().collect())
}

struct Writing {
    head: Head,
    batches: Insert,
    records: Insert,
    contents: Insert,
}

impl Writing {
    fn after(head: Head) -> Self {
        Self {
            // Times of receipt never go back, even if a clock does, so they order like positions.
            head: Head { received_us: head.received_us.max(clock::now_us()), ..head },
            batches: Insert::into(
                "batches (first_record, record_count, received_us, token_id, device_id, first_seq,
                          seq_count, batch_key, root, hash, leaves)",
            ),
            records: Insert::into(
                "records (id, time_us, session_id, device_id, subject, kind, event, tool, mode,
                          facts, content_digest)",
            ),
            contents: Insert::into("contents (record_id, body)"),
        }
    }

    fn add(&mut self, batch: NewBatch, sessions: &Sessions) -> Appended {
        let first_record = self.head.last_record + 1;
        let root = chain::root(&batch.leaves);
        let link = Link {
            previous: self.head.hash.as_deref().unwrap_or(&chain::GENESIS),
            first_record,
            record_count: batch.len() as i64,
            received_us: self.head.received_us,
            token_id: batch.sender.token_id,
            device_id: batch.sender.device_id,
            first_seq: batch.sequence.map(|(first, _)| first),
            seq_count: batch.sequence.map(|(_, count)| count),
            batch_key: &batch.key,
            root: &root,
        };
        let hash = link.hash().to_vec();
        self.batches.push(row![
            link.first_record,
            link.record_count,
            link.received_us,
            link.token_id,
            link.device_id,
            link.first_seq,
            link.seq_count,
            link.batch_key,
            link.root,
            hash.clone(),
            batch.leaves,
        ]);
        self.head.hash = Some(hash);
        for record in batch.records {
            self.head.last_record += 1;
            self.records.push(row![
                self.head.last_record,
                record.time_us,
                record.session.map(|name| sessions.id(batch.sender, name)),
                batch.sender.device_id,
                record.subject,
                record.kind.as_str(),
                record.event,
                record.tool,
                record.mode,
                record.facts,
                record.content_digest.as_slice(),
            ]);
            self.contents.push(row![self.head.last_record, record.content]);
        }
        Appended::Stored { first_record }
    }

    async fn finish(self, db: &mut Db) -> sqlx::Result<()> {
        self.batches.run(db).await?;
        self.records.run(db).await?;
        self.contents.run(db).await?;
        let Head { last_record, received_us, hash } = self.head;
        let update = sql!(
            "UPDATE chain_head SET last_record = ?, received_us = ?, hash = ?",
            last_record,
            received_us,
            hash,
        );
        db.run(update).await.map(drop)
    }
}
