//! `flush`: does the shipper's work in the foreground, beside a shipper or without one.

use std::collections::VecDeque;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};

use super::client::Failure;
use super::enrollment::NOT_ENROLLED;
use super::ledger::Ledger;
use super::seal::{seal, seal_entries, unpark};
use super::uplink::{Sent, Uplink, WAIT_FOR_POLICY};
use crate::files;
use crate::inventory::Survey;
use crate::spool::{Mark, Recorded, Role, Spool};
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

/// For `install`. It tries once, and only if no other batch waits: a shipper sends the rest.
pub fn send_inventory(state: &State, uplink: &Uplink, timeout: Duration) -> anyhow::Result<()> {
    let (spool, rules) = (state.spool(), state.rules().context("the policy cannot be read")?);
    let had_backlog = !spool.batches()?.is_empty();
    let survey = Survey { state, is_forced: true };
    seal_entries(&spool, &[], &rules, Some(survey), timeout, || ())?;

    for batch in spool.batches()?.iter().filter(|_| !had_backlog) {
        uplink.send(batch, timeout)?;
    }
    Ok(spool.correct_meter()?)
}

/// Through a hook or an import.
pub fn has_seen_a_session(state: &State) -> bool {
    let spool = state.spool();
    let has_sessions = Ledger::load(&spool).is_ok_and(|ledger| !ledger.sessions.is_empty());
    let tells_of_session = |mark: &Mark| !matches!(mark.what, Recorded::File { .. });
    has_sessions || spool.marks().is_ok_and(|marks| marks.iter().any(tells_of_session))
}

/// Queues what was recorded for other collectors, for the one that the device has now.
pub fn include_parked(state: &State, timeout: Duration) -> anyhow::Result<()> {
    ensure!(state.is_set_up(), NOT_ENROLLED);
    state.create()?;
    // A managed machine may be about to enrol elsewhere, which would park them again.
    let _ = Uplink::open(state)?.check_in(timeout);
    unpark(&state.spool(), timeout, |_| true)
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
        let uplink = Uplink::refreshed(Some(uplink), self.state)?;
        let rules = self.state.rules().context("the policy cannot be read")?;
        // The first round makes space and finds damage; the second reports what was dropped. A round
        // that made room for rows which the limit had held back does not count.
        let mut rounds_left = 2;
        let mut is_first_round = true;
        let mut held = None;
        while rounds_left > 0 {
            self.spool.adopt_abandoned()?;
            let survey =
                Survey { state: self.state, is_forced: std::mem::take(&mut is_first_round) };
            let sealed = seal(&self.spool, &rules, Some(survey), self.timeout, || ());
            let rows_wait = self.spool.is_full(&rules);
            self.progress = Instant::now();
            held = self.send_batches(&uplink)?;
            self.spool.correct_meter()?;
            sealed.context("cannot make a batch")?;
            if !rows_wait || self.spool.is_full(&rules) {
                rounds_left -= 1;
            }
        }
        if let Some(failure) = held {
            bail!(
                "other batches get through, but not these ({failure}); see to the proxy's limits"
            );
        }
        Ok(uplink)
    }

    /// Says why batches were held, if any were.
    fn send_batches(&mut self, uplink: &Uplink) -> anyhow::Result<Option<Failure>> {
        let mut queue = VecDeque::from(self.spool.batches()?);
        let mut held = None;
        while let Some(batch) = queue.pop_front() {
            let sent = self.retry(|timeout| uplink.send(&batch, timeout));
            match sent.with_context(|| uplink.device.setup.connection.url.clone())? {
                Sent::Stored => {}
                Sent::Halved(halves) => {
                    halves.into_iter().rev().for_each(|half| queue.push_front(half));
                }
                Sent::Held(failure) => held = Some(failure),
                Sent::Dropped(failure) => self.refused = Some(failure),
            }
            self.progress = Instant::now();
        }
        Ok(held)
    }

    fn retry<T>(&mut self, attempt: impl Fn(Duration) -> Result<T, Failure>) -> Result<T, Failure> {
        let time_left = || self.timeout.saturating_sub(self.progress.elapsed());
        let mut earlier = None;
        loop {
            let outcome = self
                .asked_to_wait
                .take()
                .map_or_else(|| attempt(time_left().max(RETRY_PAUSE)), Err);
            let Err(failure @ Failure::Unavailable { retry_after, .. }) = &outcome else {
                return outcome;
            };
            let pause = retry_after.unwrap_or_default().max(RETRY_PAUSE);
            if pause >= time_left() {
                // The last attempt has little time, so the one before it tells more of the cause.
                return if failure.is_timeout() { earlier.unwrap_or(outcome) } else { outcome };
            }
            earlier = Some(outcome);
            sleep(pause);
        }
    }
}
