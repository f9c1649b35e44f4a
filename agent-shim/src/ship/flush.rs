//! `flush`: does the shipper's work in the foreground, beside a shipper or without one.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};

use super::client::Failure;
use super::seal::seal;
use super::uplink::{NOT_ENROLLED, Uplink, WAIT_FOR_POLICY};
use crate::files;
use crate::spool::{Role, Spool};
use crate::state::State;

pub const DEFAULT_FLUSH_TIMEOUT: Duration = Duration::from_secs(15);

const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// A shipper that is stuck in a request is not waited for: sending a batch twice does no harm.
const WAIT_FOR_SENDER: Duration = Duration::from_secs(1);

/// Succeeds once the transcripts are read and all that was spooled is acknowledged. Gives up when
/// nothing has been acknowledged for `timeout`.
pub fn flush(state: &State, timeout: Duration) -> anyhow::Result<()> {
    ensure!(state.is_set_up(), NOT_ENROLLED);
    state.create()?;
    let spool = state.spool();
    let _sending = files::lock(&spool.lock_path(Role::Sender), WAIT_FOR_SENDER.min(timeout / 4))?;
    let mut flush = Flush {
        state,
        spool,
        timeout,
        progress: Instant::now(),
        refused: None,
        asked_to_wait: None,
    };
    let outcome = flush.deliver_everything();
    let _ = flush.spool.correct_meter();
    let uplink = outcome.with_context(|| {
        let waiting = flush.spool.backlog().unwrap_or_default().records;
        format!("cannot deliver; the spool keeps {waiting} record(s)")
    })?;
    if let Err(failure) = uplink.check_in(timeout) {
        warn!("nothing waits, but the check-in failed: {failure}");
    }
    flush.refused.map_or(Ok(()), |failure| Err(anyhow!("a batch was dropped: {failure}")))
}

struct Flush<'a> {
    state: &'a State,
    spool: Spool,
    timeout: Duration,
    progress: Instant,
    refused: Option<Failure>,
    /// The first check-in's answer, which holds for the first batch too.
    asked_to_wait: Option<Failure>,
}

impl Flush<'_> {
    fn deliver_everything(&mut self) -> anyhow::Result<Uplink> {
        let uplink = Uplink::open(self.state)?;
        if self.state.rules().is_none() {
            self.retry(|timeout| uplink.check_in(timeout))?;
        } else {
            let failure = uplink.check_in(WAIT_FOR_POLICY.min(self.timeout / 4)).err();
            self.asked_to_wait = failure
                .filter(|it| matches!(it, Failure::Unavailable { retry_after: Some(_), .. }));
        }
        let rules = self.state.rules().context("the policy cannot be read")?;
        // The first round makes space and finds damage; the second reports what was dropped. A round
        // that made room for rows which the limit had held back does not count.
        let mut rounds_left = 2;
        while rounds_left > 0 {
            self.spool.adopt_abandoned()?;
            let sealed = seal(&self.spool, &rules, self.timeout, || ());
            let rows_wait = self.spool.is_full(&rules);
            self.progress = Instant::now();
            self.send_batches(&uplink)?;
            self.spool.correct_meter()?;
            sealed.context("cannot make a batch")?;
            if !rows_wait || self.spool.is_full(&rules) {
                rounds_left -= 1;
            }
        }
        Ok(uplink)
    }

    fn send_batches(&mut self, uplink: &Uplink) -> anyhow::Result<()> {
        for batch in self.spool.batches()? {
            match self.retry(|timeout| uplink.send(&batch, timeout)) {
                Err(failure @ Failure::Refused(_)) => self.refused = Some(failure),
                sent => sent.with_context(|| uplink.device.setup.connection.url.clone())?,
            }
            self.progress = Instant::now();
        }
        Ok(())
    }

    fn retry<T>(&mut self, attempt: impl Fn(Duration) -> Result<T, Failure>) -> Result<T, Failure> {
        let time_left = || self.timeout.saturating_sub(self.progress.elapsed());
        loop {
            let outcome = self
                .asked_to_wait
                .take()
                .map_or_else(|| attempt(time_left().max(RETRY_PAUSE)), Err);
            let Err(Failure::Unavailable { retry_after, .. }) = &outcome else { return outcome };
            let pause = retry_after.unwrap_or_default().max(RETRY_PAUSE);
            if pause >= time_left() {
                return outcome;
            }
            sleep(pause);
        }
    }
}
