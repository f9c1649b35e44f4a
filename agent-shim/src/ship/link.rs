//! When the shipper talks to the collector: batches at once, a check-in every minute, and after a
//! failure less and less often.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use super::client::Failure;
use super::uplink::{Sent, Uplink};
use crate::spool::{Batch, Role};
use crate::state::State;
use crate::{files, random};

const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const CHECK_IN_EVERY: Duration = Duration::from_secs(60);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const CHECK_IN_TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const FIRST_HOLD: Duration = Duration::from_secs(1);
const LONGEST_HOLD: Duration = Duration::from_secs(15 * 60);

/// The wait of a batch that does not get through while others do.
#[derive(Clone, Copy)]
struct Hold {
    pause: Duration,
    until: Instant,
}

pub struct Link {
    uplink: Option<Uplink>,
    /// There may be batches to send.
    pub unsent: bool,
    /// By the batch's id.
    held: HashMap<String, Hold>,
    failures: u32,
    retry_at: Instant,
    check_in_at: Instant,
    sent_since_check_in: bool,
}

impl Link {
    pub fn new() -> Self {
        let now = Instant::now();
        Self {
            uplink: None,
            unsent: true,
            held: HashMap::new(),
            failures: 0,
            retry_at: now,
            check_in_at: now,
            sent_since_check_in: false,
        }
    }

    pub fn is_up(&self) -> bool {
        self.failures == 0
    }

    pub fn has_backlog(&self) -> bool {
        self.unsent || !self.held.is_empty()
    }

    pub fn check_in_soon(&mut self) {
        self.check_in_at = self.check_in_at.min(Instant::now() + CHECK_IN_TIMEOUT);
    }

    /// Checks in ahead of any sealing, since the stored policy may be days old.
    pub fn fetch_policy(&mut self, state: &State) {
        let opened = Uplink::open(state).map_err(Failure::unavailable);
        match opened.and_then(|uplink| self.uplink.insert(uplink).check_in(CHECK_IN_TIMEOUT)) {
            // That report has counted what is about to be sent as a backlog, so another follows.
            Ok(_) => self.check_in_at = Instant::now() + CHECK_IN_TIMEOUT,
            Err(failure) => self.back_off(&failure),
        }
    }

    /// Does whatever is due.
    pub fn work(&mut self, state: &State) {
        let now = Instant::now();
        self.unsent |= self.held.values().any(|hold| now >= hold.until);
        if now < self.retry_at || !(self.unsent || now >= self.check_in_at) {
            return;
        }
        match self.send_and_check_in(state) {
            Ok(()) => self.failures = 0,
            Err(failure) => self.back_off(&failure),
        }
    }

    fn send_and_check_in(&mut self, state: &State) -> Result<(), Failure> {
        let uplink = Uplink::refreshed(self.uplink.take(), state).map_err(Failure::unavailable)?;
        let uplink = self.uplink.insert(uplink);
        let spool = state.spool();
        let lock = files::lock(&spool.lock_path(Role::Sender), Duration::ZERO);
        // `flush` is at it.
        let Some(_sending) = lock.map_err(Failure::unavailable)? else { return Ok(()) };
        let batches = spool.batches().map_err(Failure::unavailable)?;
        self.held.retain(|id, _| batches.iter().any(|batch| batch.id == *id));
        if !batches.is_empty() {
            let sent = send_all(uplink, batches.into(), &mut self.held);
            let _ = spool.correct_meter();
            self.sent_since_check_in = true;
            // A collector that takes no batches should still hear of the backlog.
            if let Err(failure) = sent {
                self.check_in_if_due();
                return Err(failure);
            }
        }
        self.unsent = false;
        self.check_in_if_due();
        Ok(())
    }

    fn check_in_if_due(&mut self) {
        if let Some(uplink) = self.uplink.as_ref().filter(|_| Instant::now() >= self.check_in_at) {
            self.sent_since_check_in &= uplink.check_in(CHECK_IN_TIMEOUT).is_err();
            self.check_in_at = Instant::now() + CHECK_IN_EVERY;
        }
    }

    /// Leaves the collector with a true picture of the backlog.
    pub fn say_goodbye(&mut self) {
        if self.sent_since_check_in {
            self.check_in_at = Instant::now();
            self.check_in_if_due();
        }
    }

    fn back_off(&mut self, failure: &Failure) {
        let doubled =
            FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(self.failures)).min(LONGEST_BACKOFF);
        // Spread out, so that a fleet does not come back all at once.
        let spread = doubled.mul_f64(0.5 + random::fraction() / 2.0);
        let pause = match failure {
            Failure::Unavailable { retry_after: Some(asked), .. } => *asked + spread,
            _ => spread,
        };
        self.failures += 1;
        self.retry_at = Instant::now() + pause;
    }
}

fn send_all(
    uplink: &Uplink,
    mut queue: VecDeque<Batch>,
    held: &mut HashMap<String, Hold>,
) -> Result<(), Failure> {
    while let Some(batch) = queue.pop_front() {
        if held.get(&batch.id).is_some_and(|hold| Instant::now() < hold.until) {
            continue;
        }

        let sent = uplink.send(&batch, REQUEST_TIMEOUT)?;
        let last_hold = held.remove(&batch.id);
        match sent {
            Sent::Stored | Sent::Dropped(_) => {}
            Sent::Halved(halves) => {
                halves.into_iter().rev().for_each(|half| queue.push_front(half))
            }
            Sent::Held(_) => {
                let pause = last_hold.map_or(FIRST_HOLD, |hold| LONGEST_HOLD.min(2 * hold.pause));
                held.insert(batch.id, Hold { pause, until: Instant::now() + pause });
            }
        }
    }
    Ok(())
}
