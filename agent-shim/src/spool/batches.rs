//! Sealed batches: compressed, synced, and sent alike however often that takes.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use hooktrail_core::wire::{self, BatchHeader, Dropped, Record, RecordKind};

use super::{BATCHES, DropReason, REFUSED, STAGED, Spool};
use crate::{files, platform, random};

const EXTENSION: &str = ".jsonl.gz";

/// So many refused batches are kept for inspection.
const REFUSED_KEPT: usize = 8;

/// Its name says all this, so a damaged batch can still be counted.
#[derive(Clone, Debug)]
pub struct Batch {
    pub name: String,
    pub first_seq: u64,
    pub records: u64,
    pub id: String,
}

impl Batch {
    fn named(name: String) -> Option<Self> {
        let mut parts = name.strip_suffix(EXTENSION)?.split('-');
        let first_seq = parts.next()?.parse().ok()?;
        let records =
            parts.next()?.parse().ok().filter(|n| *n <= wire::MAX_BATCH_RECORDS as u64)?;
        let id = parts.next()?.to_owned();
        Some(Self { name, first_seq, records, id })
    }
}

impl Spool {
    /// Writes a batch that does not count until it is published. Returns its name.
    pub fn stage(&self, first_seq: u64, records: usize, lines: &[u8]) -> io::Result<String> {
        let header = BatchHeader { v: wire::VERSION, id: random::hex::<16>()?, first_seq };
        let name = format!("{first_seq:016}-{records}-{}{EXTENSION}", header.id);
        let file = platform::private_file().write(true).open(self.path(STAGED, &name))?;
        pack(&header, lines, file)?.sync_all()?;
        platform::sync_folder(&self.folder.join(STAGED))?;
        Ok(name)
    }

    pub fn staged_batches(&self) -> io::Result<Vec<Batch>> {
        self.batches_in(STAGED)
    }

    pub fn publish(&self, name: &str) -> io::Result<()> {
        fs::rename(self.path(STAGED, name), self.path(BATCHES, name))?;
        platform::sync_folder(&self.folder.join(BATCHES))
    }

    pub fn discard_staged(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path(STAGED, name))
    }

    /// Oldest first.
    pub fn batches(&self) -> io::Result<Vec<Batch>> {
        self.batches_in(BATCHES)
    }

    fn batches_in(&self, folder: &str) -> io::Result<Vec<Batch>> {
        let names = files::names_in(&self.folder.join(folder))?;
        Ok(names.into_iter().filter_map(Batch::named).collect())
    }

    /// The batch as it is sent by a device whose records start at `first_seq`. Each device counts
    /// from 0, or the collector would miss what an earlier enrolment has sent.
    ///
    /// `None` if another sender was quicker, or if the batch was damaged and has been given up.
    pub fn read_batch(&self, batch: &Batch, first_seq: u64) -> io::Result<Option<Vec<u8>>> {
        let bytes = files::unless_missing(fs::read(self.path(BATCHES, &batch.name)))?;
        let Some(bytes) = bytes else { return Ok(None) };
        match unpack(&bytes) {
            Ok(_) if first_seq == 0 => Ok(Some(bytes)),
            Ok((mut header, lines)) => {
                header.first_seq = header.first_seq.saturating_sub(first_seq);
                pack(&header, lines.as_bytes(), Vec::new()).map(Some)
            }
            Err(_) => self.give_up(batch, DropReason::Corrupt).map(|()| None),
        }
    }

    pub fn remove_acknowledged(&self, batch: &Batch) -> io::Result<()> {
        files::unless_missing(fs::remove_file(self.path(BATCHES, &batch.name))).map(drop)
    }

    pub fn give_up(&self, batch: &Batch, reason: DropReason) -> io::Result<()> {
        let moved = fs::rename(self.path(BATCHES, &batch.name), self.path(REFUSED, &batch.name));
        if files::unless_missing(moved)?.is_some() {
            // The reports of earlier drops that go with it are made again.
            let reports = drop_reports_in(&self.path(REFUSED, &batch.name)).unwrap_or_default();
            self.count_drops(reason, batch.records.saturating_sub(reports.len() as u64));
            for report in reports {
                self.count_drops(report.reason.parse().unwrap_or(reason), report.count);
            }
        }
        for name in files::names_in(&self.folder.join(REFUSED))?.iter().rev().skip(REFUSED_KEPT) {
            files::unless_missing(fs::remove_file(self.path(REFUSED, name)))?;
        }
        Ok(())
    }
}

fn pack<W: Write>(header: &BatchHeader, lines: &[u8], output: W) -> io::Result<W> {
    let mut encoder = GzEncoder::new(output, Compression::default());
    encoder.write_all(&files::to_json(header)?)?;
    encoder.write_all(lines)?;
    encoder.finish()
}

fn unpack(gzipped: &[u8]) -> io::Result<(BatchHeader, String)> {
    let text = io::read_to_string(GzDecoder::new(gzipped))?;
    let (header, lines) = text.split_once('\n').unwrap_or_default();
    Ok((serde_json::from_str(header)?, lines.to_owned()))
}

fn drop_reports_in(batch: &Path) -> io::Result<Vec<Dropped>> {
    let (_, lines) = unpack(&fs::read(batch)?)?;
    let records = lines.lines().filter_map(|line| serde_json::from_str::<Record>(line).ok());
    let reports = records.filter(|record| record.kind == RecordKind::Dropped.as_str());
    Ok(reports.filter_map(|record| serde_json::from_value(record.body).ok()).collect())
}
