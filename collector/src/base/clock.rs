//! Time is microseconds since the Unix epoch everywhere but at the edges.

use std::time::Duration;

use chrono::{DateTime, SecondsFormat, Utc};

pub const MILLISECOND_US: i64 = 1_000;
pub const SECOND_US: i64 = 1_000_000;
pub const MINUTE_US: i64 = 60 * SECOND_US;
pub const HOUR_US: i64 = 60 * MINUTE_US;
pub const DAY_US: i64 = 24 * HOUR_US;

pub fn now_us() -> i64 {
    Utc::now().timestamp_micros()
}

pub fn rfc3339(time_us: i64) -> String {
    let time = DateTime::from_timestamp_micros(time_us).unwrap_or_default();
    time.to_rfc3339_opts(SecondsFormat::Millis, true)
}

pub fn parse_rfc3339(text: &str) -> Option<i64> {
    Some(DateTime::parse_from_rfc3339(text).ok()?.timestamp_micros())
}

/// A short limit, past which an answer goes out with something left undone. In a debug build that
/// has `HOOKTRAIL_TEST_PATIENT` set it is long, so that load does not change what tests see.
pub fn patience(limit: Duration) -> Duration {
    let is_patient = cfg!(debug_assertions) && std::env::var_os("HOOKTRAIL_TEST_PATIENT").is_some();
    if is_patient { Duration::from_secs(60) } else { limit }
}

/// A pause that starts at `first` and doubles with each failure, up to `longest`.
pub fn backoff(first: Duration, longest: Duration, earlier_failures: i64) -> Duration {
    first.saturating_mul(1 << earlier_failures.clamp(0, 30)).min(longest)
}
