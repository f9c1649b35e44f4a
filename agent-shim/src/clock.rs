//! The device's clock, in the protocol's unit.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub fn now_us() -> i64 {
    epoch_us(SystemTime::now())
}

pub fn epoch_us(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_micros() as i64)
}

/// How far `time_us` is from now. A clock that was set back counts too, so that nothing waits
/// for a time that is hours ahead.
pub fn age(time_us: i64) -> Duration {
    Duration::from_micros(now_us().abs_diff(time_us))
}

/// A time as RFC 3339 writes it, in UTC.
pub fn parse_us(text: &str) -> Option<i64> {
    humantime::parse_rfc3339(text).ok().map(epoch_us)
}
