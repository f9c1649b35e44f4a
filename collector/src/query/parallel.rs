//! How scans and counts use every core, and still leave room for ingest and other readers.
//!
//! However many of them run, they share a few connections and one thread for each core. Each piece
//! of their work is short, and the queues are fair.

use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::LazyLock;
use std::thread::available_parallelism;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::{JoinError, JoinSet};

use super::SearchError;

/// Half of a collector's readers on Postgres.
const MAX_CONNECTIONS: usize = 5;

static CORES: LazyLock<usize> =
    LazyLock::new(|| available_parallelism().map_or(1, NonZeroUsize::get));
static CONNECTIONS: Semaphore = Semaphore::const_new(MAX_CONNECTIONS);
/// Bounds the content that has been fetched and is not yet searched.
static BUFFERS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(jobs_at_once()));
static THREADS: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_current_thread();
    builder.max_blocking_threads(*CORES).thread_name("scan").on_thread_start(give_way);
    builder.build().expect("a runtime without drivers needs nothing that can fail")
});

/// One more than the cores, so that none idles while a job waits for the database.
fn jobs_at_once() -> usize {
    *CORES + 1
}

/// Only Linux gives each thread a priority of its own.
fn give_way() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(5);
}

pub(super) async fn connection_turn() -> SemaphorePermit<'static> {
    CONNECTIONS.acquire().await.expect("the semaphore is never closed")
}

pub(super) async fn buffer_turn() -> SemaphorePermit<'static> {
    BUFFERS.acquire().await.expect("the semaphore is never closed")
}

/// Runs it off the async threads.
pub async fn compute<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, SearchError> {
    joined(THREADS.spawn_blocking(work).await)
}

/// Hands each job's result to `take`, in any order. Dropping this stops the jobs.
pub(super) async fn each<T: Send + 'static>(
    jobs: Vec<impl Future<Output = Result<T, SearchError>> + Send + 'static>,
    mut take: impl FnMut(T) -> Result<(), SearchError>,
) -> Result<(), SearchError> {
    let (mut waiting, mut running) = (jobs.into_iter(), JoinSet::new());
    loop {
        while running.len() < jobs_at_once()
            && let Some(job) = waiting.next()
        {
            running.spawn(job);
        }
        let Some(done) = running.join_next().await else { return Ok(()) };
        take(joined(done)??)?;
    }
}

/// A task is cancelled under its owner only when the program ends.
pub(super) fn joined<T>(result: Result<T, JoinError>) -> Result<T, SearchError> {
    result.map_err(|error| match error.try_into_panic() {
        Ok(panic) => resume_unwind(panic),
        Err(_) => sqlx::Error::PoolClosed.into(),
    })
}
