//! When to try again.

use std::time::{Duration, SystemTime};

use crate::base::{clock, random};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    Never,
    BackOff,
    /// The server has asked for a pause, which holds for all that goes to it.
    After(Duration),
}

impl Retry {
    /// From a `Retry-After` header, which is seconds or a date.
    pub(super) fn asked(header: &str, now: SystemTime) -> Self {
        let header = header.trim();
        let until_date = || httpdate::parse_http_date(header).ok()?.duration_since(now).ok();
        let pause = header.parse().ok().map(Duration::from_secs).or_else(until_date);
        pause.map_or(Self::BackOff, Self::After)
    }
}

/// Pauses that double with each failure.
pub struct Backoff {
    pub first: Duration,
    pub longest: Duration,
    /// The most that a server's `Retry-After` counts for.
    pub longest_asked: Duration,
}

impl Backoff {
    /// A server can lengthen the pause, and cannot shorten it.
    pub fn pause(&self, earlier_failures: i64, retry: Retry) -> Duration {
        let doubled = clock::backoff(self.first, self.longest, earlier_failures);

        // Up to a quarter more, so that the retries of several collectors spread out.
        let spread = 1.0 + f64::from(random::bytes::<1>()[0]) / 1024.0;
        let own = doubled.mul_f64(spread);

        own.max(self.asked(retry).unwrap_or_default())
    }

    /// The pause that the server asked for, within the limit.
    pub fn asked(&self, retry: Retry) -> Option<Duration> {
        match retry {
            Retry::After(pause) => Some(pause.min(self.longest_asked)),
            Retry::Never | Retry::BackOff => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    #[test]
    fn retry_after_is_seconds_or_any_http_date() {
        let asked = |header| Retry::asked(header, SystemTime::UNIX_EPOCH + seconds(1_700_000_000));

        for header in [
            " 60 ",
            "Tue, 14 Nov 2023 22:14:20 GMT",
            "Tuesday, 14-Nov-23 22:14:20 GMT",
            "Tue Nov 14 22:14:20 2023",
        ] {
            assert_eq!(asked(header), Retry::After(seconds(60)), "{header}");
        }
        for header in ["", "soon", "-1", "Mon, 13 Nov 2023 22:14:20 GMT"] {
            assert_eq!(asked(header), Retry::BackOff, "{header}");
        }
    }

    #[test]
    fn pauses_double_up_to_a_limit_and_a_server_can_only_lengthen_them() {
        let backoff =
            Backoff { first: seconds(4), longest: seconds(100), longest_asked: seconds(900) };

        for (failures, retry, least, most) in [
            (0, Retry::BackOff, 4, 5),
            (2, Retry::BackOff, 16, 20),
            (i64::MAX, Retry::BackOff, 100, 125),
            (2, Retry::After(seconds(0)), 16, 20),
            (2, Retry::After(seconds(60)), 60, 60),
            (2, Retry::After(Duration::MAX), 900, 900),
        ] {
            let pause = backoff.pause(failures, retry);
            assert!((seconds(least)..=seconds(most)).contains(&pause), "{retry:?}: {pause:?}");
        }
    }
}
