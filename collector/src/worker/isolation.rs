//! Runs one attempt on a thread of its own, so that one that never yields holds up nothing else.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::set_aside::Cause;
use super::supervisor::{Panicked, survive};
use super::{Attempt, Follower, Workers, faults};
use crate::store::{self, Engine, Store};

/// It is longer than any wait for a lock or a connection, so those end as the database's errors.
pub(super) const ATTEMPT_LIMIT: Duration = Duration::from_secs(30);
/// How long an attempt has to stop once it is told to.
const STOP_LIMIT: Duration = Duration::from_secs(15);

#[derive(Debug, thiserror::Error)]
#[error("it took too long")]
struct Stalled;

pub(super) async fn run<F: Follower>(
    follower: &Arc<F>,
    attempt: &Attempt,
    store: &Store,
    workers: &Workers,
) -> anyhow::Result<F::Output> {
    let stop = CancellationToken::new();
    let _stop_when_dropped = stop.clone().drop_guard();
    let mut outcome = start(follower.clone(), attempt.clone(), store.clone(), stop.clone())?;
    if let Ok(outcome) = timeout(faults::shorten(ATTEMPT_LIMIT), &mut outcome).await {
        return outcome?;
    }

    stop.cancel();
    let stopped = async {
        let _ = outcome.await;
        // SQLite goes on with a statement that nobody waits for, and it has one writer.
        while store.engine() == Engine::Sqlite && store.write_each().await.is_err() {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    if timeout(faults::shorten(STOP_LIMIT), stopped).await.is_err() {
        tracing::error!(follower = attempt.follower, "an analysis cannot be stopped; restarting");
        workers.restart_process();
    }
    Err(Stalled.into())
}

/// The runtime's own threads for blocking work would not do, since it waits for them at exit.
pub(super) fn start<F: Follower>(
    follower: Arc<F>,
    attempt: Attempt,
    store: Store,
    stop: CancellationToken,
) -> anyhow::Result<oneshot::Receiver<anyhow::Result<F::Output>>> {
    let (runtime, (reply, outcome)) = (Handle::current(), oneshot::channel());
    let work = async move {
        let take_in = async {
            faults::inject(&store, &attempt).await?;
            follower.take_in(&attempt).await
        };
        if let Some(outcome) = stop.run_until_cancelled(survive(take_in)).await {
            let _ = reply.send(outcome);
        }
    };

    let work = Box::pin(work);
    let thread = std::thread::Builder::new().name("follower".into());
    thread.spawn(move || runtime.block_on(work)).context("cannot start a thread")?;
    Ok(outcome)
}

/// What a record would have done to cause this error, if a record can cause it.
pub(super) fn cause(error: &anyhow::Error) -> Option<Cause> {
    if error.is::<Panicked>() {
        Some(Cause::Panic)
    } else if error.is::<Stalled>() {
        Some(Cause::Stall)
    } else {
        error.downcast_ref().is_some_and(store::is_about_data).then_some(Cause::Error)
    }
}
