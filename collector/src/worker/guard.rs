//! Keeps a follower going past a record that makes it fail.
//!
//! A healthy follower writes nothing for this. The guard grows careful when a step fails, and when
//! the collector starts with records waiting, since one of them may have ended the last process.
//! It then rehearses each range first, and narrows a range that fails down to one record.
//!
//! A record is set aside only for failures that were witnessed: its rehearsal fails, one without
//! it passes, and its own fails again. A kill, a restart or an outage is never such a failure.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};

use super::rehearsal::{self, Verdict};
use super::set_aside::{self, Cause};
use super::{Attempt, Follower, LogRange, Step, Workers, isolation};
use crate::store::Store;

/// Rehearsals that pass are cheaper than those that fail, so a range is cut into more than two.
const PARTS: i64 = 8;
/// An agent that has sent one such record often sends more.
const CAREFUL_FOR: Duration = Duration::from_secs(600);
const LOOK_FOR_RETRIES_EVERY: Duration = Duration::from_secs(2);

pub enum Taken<T> {
    Nothing,
    /// The guard has come a step nearer to a record at fault, or has set it aside.
    Searching,
    Done(Attempt, T),
}

impl<T> Taken<T> {
    /// `waiting` is what the guard was offered.
    pub fn step(&self, waiting: Option<LogRange>) -> Step {
        match self {
            Self::Nothing => Step::Idle,
            Self::Searching => Step::More,
            Self::Done(attempt, _) => {
                Step::worked(Some(attempt.range) != waiting || attempt.range.is_full())
            }
        }
    }
}

pub struct Guard<F> {
    pub follower: Arc<F>,
    store: Store,
    workers: Workers,
    /// No range with records has been offered yet.
    untried: bool,
    /// The end of the narrowest range that has failed, until the follower is past it.
    suspect_end: Option<i64>,
    careful_until: Instant,
    /// The most records in one attempt.
    size: i64,
    retries_due: Instant,
    last_retried: i64,
}

impl<F: Follower> Guard<F> {
    pub fn new(follower: F, store: &Store, workers: &Workers) -> Self {
        Self {
            follower: Arc::new(follower),
            store: store.clone(),
            workers: workers.clone(),
            untried: true,
            suspect_end: None,
            careful_until: Instant::now(),
            size: i64::MAX,
            retries_due: Instant::now(),
            last_retried: 0,
        }
    }

    /// Has the follower take in some of what is waiting, or a record that is to be tried again.
    pub async fn take_in(&mut self, waiting: Option<LogRange>) -> anyhow::Result<Taken<F::Output>> {
        self.suspect_inherited(waiting);
        let Some(attempt) = self.next_attempt(waiting).await? else { return Ok(Taken::Nothing) };
        let range = attempt.range;

        let careful = self.suspect_end.is_some() || Instant::now() < self.careful_until;
        if (careful || attempt.retry)
            && !range.is_empty()
            && self.rehearse(&attempt).await?.is_some()
        {
            self.close_in(&attempt).await?;
            return Ok(Taken::Searching);
        }

        let outcome = isolation::run(&self.follower, &attempt, &self.store, &self.workers).await;
        let output = outcome.inspect_err(|error| self.note_failure(&attempt, error))?;

        if !attempt.retry {
            self.suspect_end = self.suspect_end.filter(|end| *end > range.end);
        }
        if self.suspect_end.is_none() {
            self.size = self.size.saturating_mul(PARTS);
        }
        Ok(Taken::Done(attempt, output))
    }

    /// If a record may have caused the error, has the attempt's records rehearsed from now on.
    pub fn note_failure(&mut self, attempt: &Attempt, error: &anyhow::Error) {
        if isolation::cause(error).is_some() {
            self.suspect(attempt);
        }
    }

    fn suspect(&mut self, attempt: &Attempt) {
        if !attempt.retry && !attempt.range.is_empty() {
            self.suspect_end = Some(attempt.range.end);
            self.size = (attempt.range.len() / PARTS).max(1);
        }
    }

    /// A record that has ended a process is in the first range of the next one.
    fn suspect_inherited(&mut self, waiting: Option<LogRange>) {
        if let Some(range) = waiting.filter(|range| self.untried && !range.is_empty()) {
            self.untried = false;
            let rehearsals = self.workers.rehearsals();
            let inherited = rehearsals.is_some_and(|setup| range.start < setup.inherited_end);
            self.suspect_end = inherited.then_some(range.end);
        }
    }

    async fn next_attempt(&mut self, waiting: Option<LogRange>) -> sqlx::Result<Option<Attempt>> {
        let follower = self.follower.name();
        if Instant::now() >= self.retries_due {
            let mut db = self.store.read().await?;
            let next = set_aside::next_retry(&mut db, &follower, self.last_retried).await?;
            self.last_retried = next.unwrap_or(0);
            if let Some(range) = next.map(LogRange::only) {
                return Ok(Some(Attempt { follower, range, retry: true, rehearsal: false }));
            }
            self.retries_due = Instant::now() + LOOK_FOR_RETRIES_EVERY;
        }

        let range = waiting.map(|range| range.first(self.size));
        Ok(range.map(|range| Attempt { follower, range, retry: false, rehearsal: false }))
    }

    /// After a failed rehearsal, narrows the search, or ends it if one record is left.
    async fn close_in(&mut self, attempt: &Attempt) -> anyhow::Result<()> {
        self.careful_until = Instant::now() + CAREFUL_FOR;
        self.suspect(attempt);
        if attempt.range.len() > 1 {
            return Ok(());
        }

        let without = Attempt { range: attempt.range.first(0), retry: false, ..attempt.clone() };
        if let Some(cause) = self.rehearse(&without).await? {
            bail!("it fails ({cause}) whichever records it is given");
        }
        match self.rehearse(attempt).await? {
            Some(cause) => self.set_aside(attempt, cause).await,
            None => Ok(()),
        }
    }

    async fn set_aside(&mut self, attempt: &Attempt, cause: Cause) -> anyhow::Result<()> {
        let (follower, record) = (&attempt.follower, attempt.range.end);
        let mut db = self.store.write().await?;
        if attempt.retry {
            set_aside::keep(&mut db, follower, record, cause).await?;
        } else if self.follower.pass_over(&mut db, record).await? {
            let added = set_aside::add(&mut db, follower, record, cause).await?;
            ensure!(added, "it fails ({cause}) at record {record}, even without analysing it");
        } else {
            return Ok(());
        }
        db.commit().await?;

        tracing::error!(follower, record, %cause, "a record is set aside, and is not analysed");
        Ok(())
    }

    /// Returns the cause if the rehearsal fails. An error means that it has shown nothing.
    async fn rehearse(&self, attempt: &Attempt) -> anyhow::Result<Option<Cause>> {
        let attempt = Attempt { rehearsal: true, ..attempt.clone() };
        let verdict = match self.workers.rehearsals() {
            Some(setup) => rehearsal::in_child((setup.command)(), &attempt).await,
            None => Verdict::NotStarted,
        };

        match verdict {
            Verdict::Passed => Ok(None),
            Verdict::Failed(cause) => {
                let (follower, range) = (&attempt.follower, attempt.range);
                tracing::warn!(follower, ?range, %cause, "looking for a record that fails its analysis");
                Ok(Some(cause))
            }
            Verdict::Interrupted => bail!("a rehearsal was cut short by the database or a signal"),
            Verdict::NotStarted => {
                match isolation::run(&self.follower, &attempt, &self.store, &self.workers).await {
                    Ok(_) => Ok(None),
                    Err(error) => isolation::cause(&error).map(Some).ok_or(error),
                }
            }
        }
    }
}
