//! Gets rid of connections to Postgres that a failover has left behind.
//!
//! Such a connection is silent for good, or leads to a node that only reads, and the driver would
//! keep it either way. One sign of that puts every connection made before it in doubt. Those are
//! closed, and new ones find the new primary.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use sqlx::pool::PoolConnectionMetadata;
use sqlx::postgres::PgPoolOptions;
use sqlx::{Connection, PgConnection};
use tokio::time::timeout;

/// A connection that has been idle for longer is tried before it is used.
const TRUSTED_IDLE: Duration = Duration::from_millis(250);
const PING_LIMIT: Duration = Duration::from_secs(4);
/// How long a connection that is in doubt may be silent. It is more than any wait for a lock.
const SILENCE_LIMIT: Duration = Duration::from_secs(25);
/// The same for one that is not in doubt.
const STATEMENT_LIMIT: Duration = Duration::from_secs(3_600);
/// A database that keeps failing is not flooded with new connections.
const DOUBT_AT_MOST_EVERY: Duration = Duration::from_secs(1);

/// Holds the time of the latest sign of a failover.
#[derive(Clone, Default)]
pub(super) struct Watch(Arc<Mutex<Option<Instant>>>);

impl Watch {
    pub fn doubt_all(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }

    fn note_fault(&self) {
        if !self.doubted_within(DOUBT_AT_MOST_EVERY) {
            self.doubt_all();
        }
    }

    fn doubted_within(&self, span: Duration) -> bool {
        let doubted = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        doubted.is_some_and(|doubted| doubted.elapsed() < span)
    }

    /// Waits for the database's answer, but not for ever.
    pub async fn answer<T>(&self, work: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
        let (started, mut work) = (Instant::now(), std::pin::pin!(work));
        loop {
            if let Ok(answer) = timeout(SILENCE_LIMIT, &mut work).await {
                if answer.as_ref().is_err_and(is_read_only) {
                    self.note_fault();
                }
                return answer;
            }

            let silence = started.elapsed();
            if self.doubted_within(silence) || silence > STATEMENT_LIMIT {
                return Err(no_answer());
            }
        }
    }

    /// An error from one of these hooks closes the connection without a word to its server.
    pub fn guard(&self, pool: PgPoolOptions) -> PgPoolOptions {
        let (on_acquire, on_release) = (self.clone(), self.clone());
        pool.test_before_acquire(false)
            .before_acquire(move |connection, metadata| {
                Box::pin(on_acquire.clone().before_acquire(connection, metadata))
            })
            .after_release(move |connection, metadata| {
                Box::pin(on_release.clone().after_release(connection, metadata))
            })
    }

    async fn before_acquire(
        self,
        connection: &mut PgConnection,
        metadata: PoolConnectionMetadata,
    ) -> sqlx::Result<bool> {
        self.refuse_doubted(&metadata)?;
        if metadata.idle_for > TRUSTED_IDLE {
            let Ok(answer) = timeout(PING_LIMIT, connection.ping()).await else {
                self.note_fault();
                return Err(no_answer());
            };
            if answer.is_err() {
                self.note_fault();
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The pool's own wait for an abandoned statement has no limit, and takes up a place in it.
    async fn after_release(
        self,
        connection: &mut PgConnection,
        metadata: PoolConnectionMetadata,
    ) -> sqlx::Result<bool> {
        self.refuse_doubted(&metadata)?;
        timeout(SILENCE_LIMIT, connection.ping()).await.map_err(|_| no_answer())??;
        Ok(true)
    }

    fn refuse_doubted(&self, metadata: &PoolConnectionMetadata) -> sqlx::Result<()> {
        if self.doubted_within(metadata.age) {
            return Err(io::Error::other("the connection is from before a database fault").into());
        }
        Ok(())
    }
}

fn is_read_only(error: &sqlx::Error) -> bool {
    const READ_ONLY_TRANSACTION: &str = "25006";
    super::code(error).as_deref() == Some(READ_ONLY_TRANSACTION)
}

pub(super) fn no_answer() -> sqlx::Error {
    io::Error::new(io::ErrorKind::TimedOut, "the database did not answer in time").into()
}
