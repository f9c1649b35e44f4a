//! Sealed batches: compressed, synced, and sent alike however often that takes.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use hooktrail_core::wire::{self, BatchHeader, Dropped, Record, RecordKind};

use sha2::{Digest, Sha256};

use super::{BATCHES, DropReason, REFUSED, STAGED, Spool};
use crate::{files, platform, random};

const EXTENSION: &str = ".jsonl.gz";

/// Ends the name of a batch that must not be sent whole any more, since its halves may have been.
const HALVING: &str = "halving";

/// So many refused batches are kept for inspection.
const REFUSED_KEPT: usize = 8;

/// Its name says all this, so a damaged batch can still be counted.
#[derive(Clone, Debug)]
pub struct Batch {
    pub name: String,
    pub first_seq: u64,
    pub records: u64,
    pub id: String,
    pub is_halving: bool,
}

impl Batch {
    fn named(name: String) -> Option<Self> {
        let mut parts = name.strip_suffix(EXTENSION)?.split('-');
        let first_seq = parts.next()?.parse().ok()?;
        let records =
            parts.next()?.parse().ok().filter(|n| *n <= wire::MAX_BATCH_RECORDS as u64)?;
        let id = parts.next()?.to_owned();
        let is_halving = parts.next() == Some(HALVING);
        Some(Self { name, first_seq, records, id, is_halving })
    }

    fn of(header: &BatchHeader, records: usize) -> Self {
        let (first_seq, id) = (header.first_seq, header.id.clone());
        let name = format!("{first_seq:016}-{records}-{id}{EXTENSION}");
        Self { name, first_seq, records: records as u64, id, is_halving: false }
    }

    /// A batch with no records, which asks the collector whether it has the one with this id.
    pub fn inquiry(id: &str) -> io::Result<Vec<u8>> {
        pack(&BatchHeader { v: wire::VERSION, id: id.to_owned(), first_seq: 0 }, b"", Vec::new())
    }
}

impl Spool {
    /// Writes a batch that does not count until it is published. Returns its name.
    pub fn stage(&self, first_seq: u64, records: usize, lines: &[u8]) -> io::Result<String> {
        let header = BatchHeader { v: wire::VERSION, id: random::hex::<16>()?, first_seq };
        self.stage_as(&header, records, lines)
    }

    pub(super) fn stage_as(
        &self,
        header: &BatchHeader,
        records: usize,
        lines: &[u8],
    ) -> io::Result<String> {
        let name = Batch::of(header, records).name;
        let file = platform::private_file().write(true).open(self.path(STAGED, &name))?;
        pack(header, lines, file)?.sync_all()?;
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

    pub(super) fn batches_in(&self, folder: &str) -> io::Result<Vec<Batch>> {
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

    /// Replaces a batch by its halves. Their ids follow from its own, so doing it twice, after a
    /// crash or beside another sender, repeats no record.
    pub fn halve(&self, batch: &Batch) -> io::Result<Vec<Batch>> {
        let Batch { first_seq, records, id, .. } = batch;
        let name = format!("{first_seq:016}-{records}-{id}-{HALVING}{EXTENSION}");
        let path = self.path(BATCHES, &name);
        files::unless_missing(fs::rename(self.path(BATCHES, &batch.name), &path))?;
        let Some(bytes) = files::unless_missing(fs::read(&path))? else { return Ok(Vec::new()) };
        let Ok((header, text)) = unpack(&bytes) else {
            self.give_up(&Batch { name, ..batch.clone() }, DropReason::Corrupt)?;
            return Ok(Vec::new());
        };

        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let (first, second) = lines.split_at(lines.len() / 2);
        let mut halves = Vec::new();
        for (offset, half) in [(0, first), (first.len() as u64, second)] {
            let id = hex::encode(&Sha256::digest(format!("{id} {offset}"))[..16]);
            let header = BatchHeader { v: header.v, id, first_seq: first_seq + offset };
            let packed = pack(&header, half.concat().as_bytes(), Vec::new())?;
            let half = Batch::of(&header, half.len());
            files::replace(&self.path(BATCHES, &half.name), &packed, None)?;
            halves.push(half);
        }

        platform::sync_folder(&self.folder.join(BATCHES))?;
        files::unless_missing(fs::remove_file(path))?;
        Ok(halves)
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

pub(super) fn unpack(gzipped: &[u8]) -> io::Result<(BatchHeader, String)> {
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
