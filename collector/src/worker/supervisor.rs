//! The loop that runs every job. No error or panic of a job ends it.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{AtShutdown, Schedule, Wake, rehearsal};
use crate::base::clock;

/// Lets small commits gather into one step.
const GATHER: Duration = Duration::from_millis(25);

/// What came of one step of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Idle,
    Worked,
    /// More is waiting, so the next step follows at once.
    More,
}

impl Step {
    pub fn worked(more: bool) -> Self {
        if more { Self::More } else { Self::Worked }
    }
}

pub trait Job: Send + 'static {
    /// It is called again after an error or a panic, so it must leave `self` fit for that.
    fn step(&mut self) -> impl Future<Output = anyhow::Result<Step>> + Send;
}

impl<F, Stepping> Job for F
where
    F: FnMut() -> Stepping + Send + 'static,
    Stepping: Future<Output = anyhow::Result<Step>> + Send,
{
    fn step(&mut self) -> impl Future<Output = anyhow::Result<Step>> + Send {
        self()
    }
}

/// How one job of this collector is doing.
#[derive(Clone, Debug, Default)]
pub struct Status {
    pub succeeded_us: Option<i64>,
    pub failing: Option<Failing>,
}

#[derive(Clone, Debug)]
pub struct Failing {
    pub since_us: i64,
    /// In a row.
    pub failures: u32,
    /// The latest.
    pub error: String,
}

#[derive(Clone)]
pub struct Workers {
    shared: Arc<Shared>,
    /// Ends the jobs that were started through this handle.
    stop: CancellationToken,
    /// Each of those holds a receiver for as long as it runs.
    running: watch::Sender<()>,
}

struct Shared {
    shutdown: CancellationToken,
    commits: watch::Receiver<()>,
    progress: watch::Sender<()>,
    statuses: Mutex<BTreeMap<String, Status>>,
    tasks: Mutex<JoinSet<()>>,
    rehearsals: OnceLock<rehearsal::Setup>,
    must_restart: AtomicBool,
}

impl Workers {
    pub fn new(shutdown: CancellationToken, commits: watch::Receiver<()>) -> Self {
        let shared = Arc::new(Shared {
            shutdown: shutdown.clone(),
            commits,
            progress: watch::Sender::new(()),
            statuses: Mutex::default(),
            tasks: Mutex::default(),
            rehearsals: OnceLock::new(),
            must_restart: AtomicBool::new(false),
        });
        Self { shared, stop: shutdown, running: watch::Sender::new(()) }
    }

    /// For jobs that can be stopped apart from the rest.
    pub fn group(&self) -> Self {
        let (stop, running) = (self.stop.child_token(), watch::Sender::new(()));
        Self { shared: self.shared.clone(), stop, running }
    }

    /// Ends a group's jobs as a shutdown would, and waits for them.
    pub async fn stop(&self) {
        self.stop.cancel();
        self.running.closed().await;
    }

    /// Runs the job until shutdown.
    pub fn spawn(&self, name: impl Into<String>, schedule: Schedule, job: impl Job) {
        let name = name.into();
        lock(&self.shared.statuses).insert(name.clone(), Status::default());

        let (workers, running) = (self.clone(), self.running.subscribe());
        let mut tasks = lock(&self.shared.tasks);
        while tasks.try_join_next().is_some() {}
        tasks.spawn(async move {
            workers.supervise(&name, schedule, job).await;
            lock(&workers.shared.statuses).remove(&name);
            drop(running);
        });
    }

    /// Cancelled when the collector, or this group, begins to stop.
    pub fn shutdown(&self) -> &CancellationToken {
        &self.stop
    }

    /// By the names of the jobs.
    pub fn statuses(&self) -> BTreeMap<String, Status> {
        lock(&self.shared.statuses).clone()
    }

    /// Waits for the jobs to end after shutdown. Dropping the future aborts them.
    pub async fn join(&self) {
        let mut tasks = std::mem::take(&mut *lock(&self.shared.tasks));
        while tasks.join_next().await.is_some() {}
    }

    /// Without this, rehearsals run in this process, and cannot find what kills it.
    pub fn rehearse_with(&self, setup: rehearsal::Setup) {
        self.shared.rehearsals.get_or_init(|| setup);
    }

    pub(super) fn rehearsals(&self) -> Option<rehearsal::Setup> {
        self.shared.rehearsals.get().copied()
    }

    /// Only the end of the process frees what a thread holds that cannot be stopped.
    pub(super) fn restart_process(&self) {
        self.shared.must_restart.store(true, Ordering::SeqCst);
        self.shared.shutdown.cancel();
    }

    pub fn must_restart(&self) -> bool {
        self.shared.must_restart.load(Ordering::SeqCst)
    }

    async fn supervise(&self, name: &str, schedule: Schedule, mut job: impl Job) {
        let (shutdown, Shared { commits, progress, .. }) = (&self.stop, &*self.shared);
        let mut news = match schedule.wake {
            Wake::OnProgress => progress.subscribe(),
            Wake::OnCommit | Wake::Never => commits.clone(),
        };

        while !shutdown.is_cancelled() {
            news.mark_unchanged();
            let outcome = tokio::select! {
                outcome = survive(job.step()) => outcome,
                () = shutdown.cancelled(), if schedule.at_shutdown == AtShutdown::DropStep => return,
            };

            let pause = async {
                match self.note(name, outcome) {
                    Ok(Step::More) => tokio::task::yield_now().await,
                    Ok(Step::Idle | Step::Worked) => wait_for_turn(schedule, &mut news).await,
                    Err(failures) => sleep(schedule.backoff(failures)).await,
                }
            };
            tokio::select! {
                biased;
                () = pause => {}
                () = shutdown.cancelled() => {}
            }
        }

        if schedule.at_shutdown == AtShutdown::StepOnceMore {
            let _ = self.note(name, survive(job.step()).await);
        }
    }

    /// Of a failure, tells how many there have been in a row.
    fn note(&self, name: &str, outcome: anyhow::Result<Step>) -> Result<Step, u32> {
        let mut statuses = lock(&self.shared.statuses);
        let status = statuses.entry(name.to_owned()).or_default();
        let now_us = clock::now_us();

        match outcome {
            Ok(step) => {
                if status.failing.take().is_some() {
                    tracing::info!(job = name, "background work goes on again");
                }
                status.succeeded_us = Some(now_us);
                if step != Step::Idle {
                    self.shared.progress.send_replace(());
                }
                Ok(step)
            }
            Err(error) => {
                tracing::error!(job = name, %error, "background work failed; will try again");
                let earlier = status.failing.take();
                let since_us = earlier.as_ref().map_or(now_us, |failing| failing.since_us);
                let failures = earlier.map_or(1, |failing| failing.failures.saturating_add(1));
                status.failing = Some(Failing { since_us, failures, error: error.to_string() });
                Err(failures)
            }
        }
    }
}

async fn wait_for_turn(schedule: Schedule, news: &mut watch::Receiver<()>) {
    let woken = async {
        sleep(schedule.rest).await;
        news.changed().await.ok()
    };
    tokio::select! {
        () = sleep(schedule.every) => {}
        Some(()) = woken, if schedule.wake != Wake::Never => sleep(GATHER).await,
    }
}

/// The panic's own message is left out, since it may quote a record.
#[derive(Debug, thiserror::Error)]
#[error("it panicked")]
pub(super) struct Panicked;

/// Turns a panic into an error.
pub async fn survive<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| Err(Panicked.into()))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;

    const NEVER: Duration = Duration::from_secs(86_400);

    #[tokio::test]
    async fn a_job_outlives_a_panic_is_woken_by_a_commit_and_steps_once_more_at_shutdown() {
        let (shutdown, (commit, commits)) = (CancellationToken::new(), watch::channel(()));
        let workers = Workers::new(shutdown.clone(), commits);
        let (report, mut seen) = mpsc::unbounded_channel();
        let (own, mut steps) = (workers.clone(), 0);
        let job = move || {
            steps += 1;
            report.send(own.statuses().remove("job").unwrap()).unwrap();
            async move {
                assert!(steps > 1, "the first step panics");
                Ok(Step::Idle)
            }
        };
        let schedule = Schedule { wake: Wake::OnCommit, ..Schedule::every(NEVER) };
        workers.spawn("job", schedule.at_shutdown(AtShutdown::StepOnceMore), job);

        assert!(seen.recv().await.unwrap().failing.is_none());
        assert_eq!(seen.recv().await.unwrap().failing.unwrap().error, "it panicked");

        commit.send_replace(());
        let recovered = seen.recv().await.unwrap();
        assert!(recovered.failing.is_none() && recovered.succeeded_us.is_some());

        shutdown.cancel();
        workers.join().await;
        assert_eq!(seen.len(), 1);
    }
}
