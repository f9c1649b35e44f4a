//! Whether a message is still to be sent, and what an attempt leads to. Nothing here does any I/O.

use std::time::Duration;

use hooktrail_core::words;

use super::On;
use crate::base::clock::{DAY_US, HOUR_US};
use crate::outbound::{Backoff, Failure, Retry};

pub(super) const BACKOFF: Backoff = Backoff {
    first: Duration::from_secs(2),
    longest: Duration::from_mins(15),
    longest_asked: Duration::from_hours(24),
};
pub(super) const GIVE_UP_US: i64 = 3 * DAY_US;
const GIVE_UP_PERISHABLE_US: i64 = HOUR_US;

words! {
    pub enum DeliveryState {
        Pending = "pending",
        Delivered = "delivered",
        Retrying = "retrying",
        Failed = "failed",
        /// There was no need to send it, or nowhere to send it to.
        Skipped = "skipped",
        /// A mute was set while it waited.
        Muted = "muted",
    }
}

/// What an attempt leaves in the outbox.
#[derive(Debug, PartialEq)]
pub(super) struct Outcome {
    pub state: DeliveryState,
    pub error: Option<String>,
    pub next_us: Option<i64>,
    /// The receiver has asked that the whole channel wait until then.
    pub pause_until_us: Option<i64>,
    /// Only a message that was put to the channel shows how that is doing.
    pub was_tried: bool,
}

/// After this, the alert is too old to send.
pub(super) fn deadline_us(kind: On, raised_us: i64) -> i64 {
    raised_us + if kind.is_perishable() { GIVE_UP_PERISHABLE_US } else { GIVE_UP_US }
}

impl Outcome {
    pub const MUTED: Self = Self {
        state: DeliveryState::Muted,
        error: None,
        next_us: None,
        pause_until_us: None,
        was_tried: false,
    };

    pub fn unsent(state: DeliveryState, why: impl Into<String>) -> Self {
        Self { state, error: Some(why.into()), ..Self::MUTED }
    }

    /// `last_error` is that of the message's latest attempt, if it has had one.
    pub fn expired(last_error: Option<String>) -> Self {
        let cause = last_error.map(|error| format!("; at the last attempt, {error}"));
        let why = format!("it waited too long to be sent{}", cause.unwrap_or_default());
        Self::unsent(DeliveryState::Failed, why)
    }

    /// `attempt` counts from 1.
    pub fn of(sent: Result<(), Failure>, attempt: i64, now_us: i64, deadline_us: i64) -> Self {
        let Err(Failure { retry, message, .. }) = sent else {
            let state = DeliveryState::Delivered;
            return Self {
                state,
                error: None,
                next_us: None,
                pause_until_us: None,
                was_tried: true,
            };
        };

        let after = |pause: Duration| now_us + pause.as_micros() as i64;
        let next_us = after(BACKOFF.pause(attempt - 1, retry));
        let again = match retry {
            Retry::Never => false,
            Retry::BackOff => next_us <= deadline_us,
            // Somebody may end the pause in time, with "Retry now".
            Retry::After(_) => now_us <= deadline_us,
        };
        Self {
            state: if again { DeliveryState::Retrying } else { DeliveryState::Failed },
            error: Some(message),
            next_us: again.then_some(next_us),
            pause_until_us: BACKOFF.asked(retry).map(after),
            was_tried: true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_failure(retry: Retry, deadline_us: i64) -> (DeliveryState, Option<i64>, Option<i64>) {
        let mut failure = Failure::permanent("no");
        failure.retry = retry;
        let outcome = Outcome::of(Err(failure), 1, 0, deadline_us);
        (outcome.state, outcome.next_us, outcome.pause_until_us)
    }

    #[test]
    fn a_failure_is_tried_again_only_if_that_can_help_and_is_in_time() {
        assert_eq!(Outcome::of(Ok(()), 1, 0, 0).state, DeliveryState::Delivered);
        assert_eq!(after_failure(Retry::BackOff, DAY_US).0, DeliveryState::Retrying);
        assert_eq!(after_failure(Retry::BackOff, 1), (DeliveryState::Failed, None, None));
        assert_eq!(after_failure(Retry::Never, DAY_US), (DeliveryState::Failed, None, None));
    }

    #[test]
    fn a_pause_holds_for_the_channel_even_if_this_message_is_given_up() {
        let (asked, then) = (Retry::After(Duration::from_hours(1)), Some(HOUR_US));
        assert_eq!(after_failure(asked, DAY_US), (DeliveryState::Retrying, then, then));
        assert_eq!(after_failure(asked, 1), (DeliveryState::Retrying, then, then));
        assert_eq!(after_failure(asked, -1), (DeliveryState::Failed, None, then));
    }
}
