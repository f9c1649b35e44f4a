//! Commits the batches of many requests together, so that small ones share one sync to disk.
//!
//! It also knows whether this collector can write, and tries when there is no traffic to tell by.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::sync::{Notify, mpsc, oneshot, watch};

use super::{Appended, Head, NewBatch, append};
use crate::base::random;
use crate::store::{Store, settings};

/// The most batches that wait for a commit. Past it, callers are told to come back.
const QUEUE_BATCHES: usize = 4_096;
/// A commit takes no further batch once it has this many records.
const COMMIT_RECORDS: usize = 2_000;
/// A little more than the longest wait for a lock.
const COMMIT_LIMIT: Duration = Duration::from_secs(25);
/// For this long, the latest write answers the question whether writing works.
const OUTCOME_LASTS: Duration = Duration::from_secs(1);
const CHECK_LIMIT: Duration = Duration::from_secs(3);
/// After a failure a trial writes this much, since a full disk often has room for a few bytes.
const RECOVERY_KIBIBYTES: usize = 512;

#[derive(Clone, Debug, thiserror::Error)]
pub enum WriteError {
    #[error("too many batches are waiting")]
    Busy,
    #[error(transparent)]
    Storage(Arc<sqlx::Error>),
}

impl From<WriteError> for crate::base::Error {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Busy => Self::Busy,
            WriteError::Storage(error) => Self::Storage(error),
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum CannotWrite {
    #[error("a write to the database does not finish")]
    Stuck,
    #[error("a write to the database failed: {0}")]
    Failed(WriteError),
}

/// What the latest write said about the database.
#[derive(Clone)]
enum Outcome {
    Untried,
    Worked(Instant),
    /// Batches failed, which may have been their own fault.
    InDoubt,
    TrialFailed(Instant, WriteError),
}

impl Outcome {
    fn verdict(&self) -> Option<Result<(), CannotWrite>> {
        match self {
            Self::Worked(at) if at.elapsed() < OUTCOME_LASTS => Some(Ok(())),
            Self::TrialFailed(at, error) if at.elapsed() < OUTCOME_LASTS => {
                Some(Err(CannotWrite::Failed(error.clone())))
            }
            _ => None,
        }
    }
}

type Reply = oneshot::Sender<Result<Appended, WriteError>>;

#[derive(Clone)]
pub struct Writer {
    queue: mpsc::Sender<(NewBatch, Reply)>,
    commits: watch::Receiver<()>,
    outcome: watch::Receiver<Outcome>,
    trial_wanted: Arc<Notify>,
}

impl Writer {
    /// Its task ends when the last clone is dropped.
    pub fn start(store: Store) -> Self {
        let (queue, waiting) = mpsc::channel(QUEUE_BATCHES);
        let (announce, commits) = watch::channel(());
        let (report, outcome) = watch::channel(Outcome::Untried);
        let trial_wanted = Arc::new(Notify::new());
        tokio::spawn(Task { store, waiting, announce, report }.run(trial_wanted.clone()));
        Self { queue, commits, outcome, trial_wanted }
    }

    /// Whether a batch could be stored now. However often it is asked, it writes once a second.
    pub async fn check(&self) -> Result<(), CannotWrite> {
        let mut outcome = self.outcome.clone();
        let verdict = async {
            loop {
                let verdict = outcome.borrow_and_update().verdict();
                if let Some(verdict) = verdict {
                    return verdict;
                }
                self.trial_wanted.notify_one();
                outcome.changed().await.map_err(|_| CannotWrite::Stuck)?;
            }
        };
        tokio::time::timeout(CHECK_LIMIT, verdict).await.unwrap_or(Err(CannotWrite::Stuck))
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

struct Task {
    store: Store,
    waiting: mpsc::Receiver<(NewBatch, Reply)>,
    announce: watch::Sender<()>,
    report: watch::Sender<Outcome>,
}

impl Task {
    async fn run(mut self, trial_wanted: Arc<Notify>) {
        loop {
            tokio::select! {
                next = self.waiting.recv() => match next {
                    Some((batch, reply)) => self.commit_group(batch, reply).await,
                    None => return,
                },
                () = trial_wanted.notified() => self.try_writing().await,
            }
        }
    }

    async fn commit_group(&mut self, first: NewBatch, reply: Reply) {
        let mut replies = vec![reply];
        let commit = async {
            // Waiting for the database comes first, because more batches arrive meanwhile.
            let transaction = self.store.write().await;
            let mut records = first.len();
            let mut batches = vec![first];
            while records < COMMIT_RECORDS
                && let Ok((batch, reply)) = self.waiting.try_recv()
            {
                records += batch.len();
                batches.push(batch);
                replies.push(reply);
            }

            let mut db = transaction?;
            let outcomes = append(&mut db, batches).await?;
            db.commit().await.map(|()| outcomes)
        };
        let committed = bounded(&self.store, commit).await;

        match &committed {
            // Batches that the log had already have not put the database to the test.
            Ok(all) if all.iter().all(|one| matches!(one, Appended::Nothing)) => {}
            Ok(_) => _ = self.report.send_replace(Outcome::Worked(Instant::now())),
            Err(_) if matches!(*self.report.borrow(), Outcome::TrialFailed(..)) => {}
            Err(_) => _ = self.report.send_replace(Outcome::InDoubt),
        }
        self.announce.send_replace(());
        for (index, reply) in replies.into_iter().enumerate() {
            // A caller that has gone will send its batch again.
            let _ = reply.send(committed.as_ref().map(|all| all[index]).map_err(Clone::clone));
        }
    }

    /// Takes the lock that a batch takes and commits a write, which leaves nothing behind.
    async fn try_writing(&self) {
        const SETTING: &str = "trial_write";
        let last = self.report.borrow().clone();
        if last.verdict().is_some() {
            return;
        }

        let kibibytes = match last {
            Outcome::Untried | Outcome::Worked(_) => 0,
            Outcome::InDoubt | Outcome::TrialFailed(..) => RECOVERY_KIBIBYTES,
        };
        let filler: String = (0..kibibytes).map(|_| hex::encode(random::bytes::<512>())).collect();
        let trial = async {
            let mut db = self.store.write().await?;
            Head::lock(&mut db).await?;
            settings::set_once(&mut db, SETTING, &filler).await?;
            settings::remove(&mut db, SETTING).await?;
            db.commit().await
        };

        let outcome = match bounded(&self.store, trial).await {
            Ok(()) => {
                if matches!(last, Outcome::TrialFailed(..)) {
                    tracing::info!("the database takes writes again");
                    self.store.renew_connections();
                }
                Outcome::Worked(Instant::now())
            }
            Err(error) => {
                tracing::error!(%error, "cannot write to the database");
                Outcome::TrialFailed(Instant::now(), error)
            }
        };
        self.report.send_replace(outcome);
    }
}

/// Neither a silent database nor a panic may end the only writer.
async fn bounded<T>(
    store: &Store,
    write: impl Future<Output = sqlx::Result<T>>,
) -> Result<T, WriteError> {
    let written = AssertUnwindSafe(store.within(COMMIT_LIMIT, write)).catch_unwind().await;
    let written = written.unwrap_or(Err(sqlx::Error::WorkerCrashed));
    written.map_err(|error| WriteError::Storage(Arc::new(error)))
}
