//! Batches that were recorded for another collector or owner than the device now has. Each
//! collector's wait in a folder of their own, and none is sent until somebody asks.

use std::{fs, io};

use hooktrail_core::wire::BatchHeader;

use super::batches::unpack;
use super::{BATCHES, Batch, DropReason, PARKED, Spool};
use crate::{files, platform};

pub struct Parked {
    pub collector: String,
    pub batch: Batch,
}

impl Spool {
    /// Parks every batch, and says how many records that is.
    pub fn park(&self, collector: &str) -> io::Result<u64> {
        for batch in self.batches()?.iter().filter(|batch| batch.is_halving) {
            self.halve(batch)?;
        }

        let folder = self.path(PARKED, collector);
        let mut records = 0;
        for batch in self.batches()? {
            platform::create_private_folder(&self.folder.join(PARKED))?;
            platform::create_private_folder(&folder)?;
            let moved = fs::rename(self.path(BATCHES, &batch.name), folder.join(&batch.name));
            records += files::unless_missing(moved)?.map_or(0, |()| batch.records);
        }

        platform::sync_folder(&self.folder.join(BATCHES))?;
        self.correct_meter()?;
        Ok(records)
    }

    /// Files one collector's parked batches under another name.
    pub fn repark(&self, collector: &str, name: &str) -> io::Result<()> {
        let (from, to) = (self.path(PARKED, collector), self.path(PARKED, name));
        for batch in files::unless_missing(files::names_in(&from))?.unwrap_or_default() {
            platform::create_private_folder(&to)?;
            fs::rename(from.join(&batch), to.join(&batch))?;
        }
        Ok(())
    }

    pub fn parked(&self) -> io::Result<Vec<Parked>> {
        let collectors = files::unless_missing(files::names_in(&self.folder.join(PARKED)))?;
        let mut parked = Vec::new();
        for collector in collectors.unwrap_or_default() {
            let batches = self.batches_in(&format!("{PARKED}/{collector}"))?.into_iter();
            parked.extend(batches.map(|batch| Parked { collector: collector.clone(), batch }));
        }
        Ok(parked)
    }

    pub fn parked_records(&self) -> u64 {
        self.parked().unwrap_or_default().iter().map(|parked| parked.batch.records).sum()
    }

    /// Stages a copy under new numbers. It keeps its id, so that a second copy is a duplicate.
    /// `None` if the batch is damaged, and has been counted as dropped.
    pub fn stage_parked(&self, parked: &Parked, first_seq: u64) -> io::Result<Option<String>> {
        let Parked { collector, batch } = parked;
        let bytes = fs::read(self.path(PARKED, collector).join(&batch.name))?;
        let Ok((header, lines)) = unpack(&bytes) else {
            self.count_drops(DropReason::Corrupt, batch.records);
            return Ok(None);
        };
        let header = BatchHeader { first_seq, ..header };
        self.stage_as(&header, batch.records as usize, lines.as_bytes()).map(Some)
    }

    pub fn remove_parked(&self, parked: &Parked) -> io::Result<()> {
        fs::remove_file(self.path(PARKED, &parked.collector).join(&parked.batch.name))
    }
}
