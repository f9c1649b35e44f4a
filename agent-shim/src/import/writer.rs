//! Puts an import's records into the spool. Each batch is committed together with the marks of what
//! it holds, so an import that is killed goes on where it stopped.
//!
//! Compressing and syncing happen on a thread of their own, beside the reading.

use std::sync::mpsc::{Receiver, SyncSender};
use std::time::Duration;

use anyhow::Context;
use hooktrail_core::wire::Record;

use crate::ship::{self, Draft};
use crate::spool::{Mark, Recorded};
use crate::state::{Rules, State};

const PATIENCE: Duration = Duration::from_secs(60);
const MAX_MARKS: usize = 500;

#[derive(Default)]
pub struct Parcel {
    draft: Draft,
    marks: Vec<Recorded>,
}

pub struct Writer {
    parcel: Parcel,
    /// Missing in a dry run.
    outlet: Option<SyncSender<Parcel>>,
}

/// The spool takes no more. The thread that commits has the reason.
pub struct Stopped;

impl Writer {
    pub fn new(outlet: Option<SyncSender<Parcel>>) -> Self {
        Self { parcel: Parcel::default(), outlet }
    }

    pub fn add(&mut self, record: &Record) {
        self.parcel.draft.add(record);
    }

    pub fn mark(&mut self, recorded: Recorded) {
        self.parcel.marks.push(recorded);
    }

    pub fn is_full(&self) -> bool {
        !self.parcel.draft.has_room() || self.parcel.marks.len() >= MAX_MARKS
    }

    pub fn hand_over(&mut self) -> Result<(), Stopped> {
        let parcel = std::mem::take(&mut self.parcel);
        self.outlet.as_ref().map_or(Ok(()), |outlet| outlet.send(parcel).map_err(|_| Stopped))
    }
}

pub fn commit_all(state: &State, rules: &Rules, parcels: Receiver<Parcel>) -> anyhow::Result<()> {
    let (spool, capture) = (state.spool(), rules.capture());
    for Parcel { mut draft, marks } in parcels {
        // Half of the spool stays free for hooks, which cannot wait.
        if spool.used_bytes() > rules.spool_limit_bytes / 2 {
            let sent = ship::flush(state, ship::DEFAULT_FLUSH_TIMEOUT);
            sent.context(
                "the spool is half full; run import again later, and it goes on from here",
            )?;
        }

        draft.add_drop_reports(&capture);
        let marks = marks.into_iter().map(|what| Mark { collector: rules.collector(), what });
        ship::seal_imported(&spool, &draft, marks.collect(), PATIENCE)?;
    }
    Ok(())
}
