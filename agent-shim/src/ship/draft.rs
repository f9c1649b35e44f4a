//! A batch while it is being filled.

use std::collections::BTreeMap;

use hooktrail_core::capture::{Capture, Origin};
use hooktrail_core::dialects;
use hooktrail_core::wire::{Dropped, MAX_BATCH_RECORDS, MAX_RECORD_BYTES, Record, RecordKind};
use serde_json::json;

use crate::spool::DropReason;
use crate::{clock, files, inventory};

/// Well under the protocol's limit: it bounds the shipper's memory and one request's time.
const FULL_AT_BYTES: usize = 1 << 20;
/// More than one line of a transcript gives.
const RECORDS_OF_LINE: usize = 200;

#[derive(Default)]
pub struct Draft {
    pub lines: Vec<u8>,
    pub records: usize,
    drops: BTreeMap<DropReason, u64>,
}

impl Draft {
    /// Room for the records of one more line, and after them for the inventory and for a report of
    /// each kind of drop.
    pub fn has_room(&self) -> bool {
        self.lines.len() < FULL_AT_BYTES
            && self.records + RECORDS_OF_LINE + inventory::RECORDS_IN_BATCH + DropReason::ALL.len()
                < MAX_BATCH_RECORDS
    }

    pub fn add(&mut self, record: &Record) {
        match files::to_json(record) {
            Ok(line) if line.len() <= MAX_RECORD_BYTES => {
                self.lines.extend(line);
                self.records += 1;
            }
            _ => self.count_drops(DropReason::TooLarge, 1),
        }
    }

    /// Puts them before all that it holds.
    pub fn add_in_front(&mut self, records: &[Record]) {
        let later = std::mem::take(&mut self.lines);
        records.iter().for_each(|record| self.add(record));
        self.lines.extend(later);
    }

    pub fn count_drops(&mut self, reason: DropReason, count: u64) {
        if count > 0 {
            *self.drops.entry(reason).or_default() += count;
        }
    }

    pub fn add_drop_reports(&mut self, capture: &Capture) {
        for (reason, count) in std::mem::take(&mut self.drops) {
            let report = json!(Dropped { reason: reason.to_string(), count });
            let body = capture.evidence(report, Origin::default());
            self.add(&Record::new(RecordKind::Dropped, clock::now_us(), dialects::UNKNOWN, body));
        }
    }
}
