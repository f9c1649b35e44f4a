//! Commits the batches of many requests together, so that small ones share one sync to disk.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot, watch};

use super::{Appended, NewBatch, append};
use crate::store::Store;

/// The most batches that wait for a commit. Past it, callers are told to come back.
const QUEUE_BATCHES: usize = 4_096;
/// A commit takes no further batch once it has this many records.
const COMMIT_RECORDS: usize = 2_000;

#[derive(Clone, Debug, thiserror::Error)]
pub enum WriteError {
    #[error("too many batches are waiting")]
    Busy,
    #[error(transparent)]
    Storage(Arc<sqlx::Error>),
}

type Reply = oneshot::Sender<Result<Appended, WriteError>>;

#[derive(Clone)]
pub struct Writer {
    queue: mpsc::Sender<(NewBatch, Reply)>,
    commits: watch::Receiver<()>,
}

impl Writer {
    /// Its task ends when the last clone is dropped.
    pub fn start(store: Store) -> Self {
        let (queue, waiting) = mpsc::channel(QUEUE_BATCHES);
        let (announce, commits) = watch::channel(());
        tokio::spawn(commit_in_groups(store, waiting, announce));
        Self { queue, commits }
    }

    /// Returns once the batch is durable.
    pub async fn write(&self, batch: NewBatch) -> Result<Appended, WriteError> {
        let (reply, outcome) = oneshot::channel();
        self.queue.try_send((batch, reply)).map_err(|_| WriteError::Busy)?;
        outcome.await.unwrap_or(Err(WriteError::Busy))
    }

    /// Changes after each commit of this writer. Other processes' commits need polling.
    pub fn commits(&self) -> watch::Receiver<()> {
        self.commits.clone()
    }
}

async fn commit_in_groups(
    store: Store,
    mut waiting: mpsc::Receiver<(NewBatch, Reply)>,
    announce: watch::Sender<()>,
) {
    while let Some((first, reply)) = waiting.recv().await {
        // Waiting for the database comes first, because more batches arrive meanwhile.
        let transaction = store.write().await;
        let mut records = first.len();
        let (mut batches, mut replies) = (vec![first], vec![reply]);
        while records < COMMIT_RECORDS
            && let Ok((batch, reply)) = waiting.try_recv()
        {
            records += batch.len();
            batches.push(batch);
            replies.push(reply);
        }
        let committed = async {
            let mut db = transaction?;
            let outcomes = append(&mut db, batches).await?;
            db.commit().await.map(|()| outcomes)
        };
        let committed = committed.await.map_err(|error| WriteError::Storage(Arc::new(error)));
        announce.send_replace(());
        for (index, reply) in replies.into_iter().enumerate() {
            // A caller that has gone will send its batch again.
            let _ = reply.send(committed.as_ref().map(|all| all[index]).map_err(Clone::clone));
        }
    }
}
