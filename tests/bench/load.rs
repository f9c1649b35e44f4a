//! A fleet's batches, made beforehand and sent over HTTP.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use hooktrail::base::clock::{self, DAY_US};
use hooktrail_tests::{Collector, Device};

use crate::fleet::{Developer, Text};

/// Rates are taken over this many records, whose batches are made before the clock starts.
pub const STAGE: usize = 200_000;
pub const LARGE_BATCH: usize = 500;
pub const DEVICES: usize = 1_000;

pub struct Load {
    text: Text,
    devices: Vec<(Device, Developer)>,
    time_us: i64,
    step_us: i64,
    next_device: usize,
    pub raw_bytes: usize,
}

/// A device's place in the load, and its compressed batch.
pub type Upload = (usize, Vec<u8>);

impl Load {
    /// Its records are dated over the last 29 days.
    pub async fn new(collector: &Collector, records: usize) -> Self {
        Self::dated_over(29 * DAY_US, collector, records).await
    }

    pub async fn dated_over(history_us: i64, collector: &Collector, records: usize) -> Self {
        let mut devices = Vec::new();
        for index in 0..DEVICES {
            let device = collector.device(&format!("user{index}"), &format!("laptop{index}")).await;
            devices.push((device, Developer::new(index as u64)));
        }
        let (time_us, step_us) = (clock::now_us() - history_us, history_us / records as i64);
        Self { text: Text::new(), devices, time_us, step_us, next_device: 0, raw_bytes: 0 }
    }

    pub fn prepare(&mut self, records: usize, batch_size: usize) -> Vec<Upload> {
        let batch = |_| {
            self.next_device = (self.next_device + 1) % DEVICES;
            let (device, developer) = &mut self.devices[self.next_device];
            let line = |_| {
                self.time_us += self.step_us;
                developer.next_record(&self.text, self.time_us)
            };
            let lines: Vec<String> = (0..batch_size).map(line).collect();
            self.raw_bytes += lines.iter().map(String::len).sum::<usize>();
            (self.next_device, device.batch(&lines))
        };
        (0..records / batch_size).map(batch).collect()
    }

    /// Returns how long the acknowledgement took.
    pub async fn send(&self, (device, batch): Upload) -> Duration {
        let start = Instant::now();
        let response = self.devices[device].0.upload(batch).send().await.unwrap();
        response.error_for_status().unwrap().bytes().await.unwrap();
        start.elapsed()
    }

    pub async fn send_all(&self, uploads: Vec<Upload>, at_once: usize) {
        let sending = stream::iter(uploads).map(|upload| self.send(upload));
        sending.buffer_unordered(at_once).count().await;
    }

    /// Records a second, until the views have caught up.
    pub async fn rate(
        &mut self,
        collector: &Collector,
        records: usize,
        batch: usize,
        at_once: usize,
    ) -> f64 {
        let uploads = self.prepare(records, batch);
        let start = Instant::now();
        self.send_all(uploads, at_once).await;
        collector.settle().await;
        records as f64 / start.elapsed().as_secs_f64()
    }
}
