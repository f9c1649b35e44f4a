//! How much each device may still send: a day's worth at once, which refills evenly.
//!
//! Each collector counts for itself, from its start.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use crate::base::clock::DAY_US;
use crate::base::ids::DeviceId;

/// Devices that owe nothing are forgotten when there are this many.
const TIDY_AT: usize = 10_000;

pub struct Allowances {
    bytes_a_day: i128,
    /// Times count from here, so that a clock that is set back takes nobody's allowance.
    started: Instant,
    /// When each device will have its whole allowance again.
    whole_at_us: Mutex<HashMap<DeviceId, i64>>,
}

impl Allowances {
    pub fn new(bytes_a_day: u64) -> Self {
        Self {
            bytes_a_day: bytes_a_day.into(),
            started: Instant::now(),
            whole_at_us: Mutex::default(),
        }
    }

    fn now_us(&self) -> i64 {
        self.started.elapsed().as_micros() as i64
    }

    fn covers(&self, device_id: DeviceId, bytes: usize, now_us: i64) -> bool {
        let all = self.whole_at_us.lock().unwrap_or_else(PoisonError::into_inner);
        let owed_us = all.get(&device_id).map_or(0, |whole_at_us| (whole_at_us - now_us).max(0));
        owed_us + self.refill_us(bytes) <= DAY_US
    }

    fn charge(&self, device_id: DeviceId, bytes: usize, now_us: i64) {
        let mut all = self.whole_at_us.lock().unwrap_or_else(PoisonError::into_inner);
        if all.len() >= TIDY_AT && all.len() == all.capacity() {
            all.retain(|_, whole_at_us| *whole_at_us > now_us);
        }
        let whole_at_us = all.entry(device_id).or_default();
        *whole_at_us = now_us.max(*whole_at_us) + self.refill_us(bytes);
    }

    fn refill_us(&self, bytes: usize) -> i64 {
        (bytes as i128 * i128::from(DAY_US) / self.bytes_a_day) as i64
    }
}

/// Charges one request, when its last clone is dropped, for the largest size that it reached.
#[derive(Clone)]
pub struct Charge(Option<Arc<Reading>>);

struct Reading {
    allowances: Arc<Allowances>,
    device_id: DeviceId,
    bytes: AtomicUsize,
}

impl Charge {
    /// With no limit or no device, it counts nothing.
    pub fn new(allowances: Option<&Arc<Allowances>>, device_id: Option<DeviceId>) -> Self {
        Self(allowances.zip(device_id).map(|(allowances, device_id)| {
            Arc::new(Reading { allowances: allowances.clone(), device_id, bytes: 0.into() })
        }))
    }

    pub fn covers(&self, bytes: usize) -> bool {
        self.0.as_ref().is_none_or(|reading| {
            let Reading { allowances, device_id, .. } = &**reading;
            allowances.covers(*device_id, bytes, allowances.now_us())
        })
    }

    pub fn measure(&self, bytes: usize) {
        if let Some(reading) = &self.0 {
            reading.bytes.fetch_max(bytes, Ordering::Relaxed);
        }
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        self.allowances.charge(self.device_id, *self.bytes.get_mut(), self.allowances.now_us());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::clock::HOUR_US;

    #[test]
    fn an_allowance_refills_evenly_and_never_beyond_a_day() {
        let allowances = Allowances::new(2_400);
        allowances.charge(DeviceId(1), 2_400, 0);
        assert!(!allowances.covers(DeviceId(1), 1, 0) && allowances.covers(DeviceId(2), 2_400, 0));
        assert!(
            allowances.covers(DeviceId(1), 100, HOUR_US)
                && !allowances.covers(DeviceId(1), 101, HOUR_US)
        );
        assert!(!allowances.covers(DeviceId(1), 2_401, 9 * DAY_US));
    }
}
