//! Checks the log against its chain and its signatures: all of it, or from the last signed entry
//! that an earlier verification reached.
//!
//! It reads a page of the chain at a time, each in a snapshot of its own, so it holds up neither
//! ingest nor retention, and its memory does not grow with the number of records.

mod identity;
mod problems;
mod records;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::keys::Distrust;
use super::links::{self, Piece, Point};
use super::{InForce, Seal, Trusted, tables, witness};
use crate::base::clock;
use crate::log::{self, Head};
use crate::proof::holds;
use crate::sql;
use crate::store::{Db, Store, settings};
use identity::Identities;
use problems::Problems;
pub use problems::Watcher;

const SETTING: &str = "last_verification";

/// How a verification went.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Verification {
    pub started_us: i64,
    pub time_us: i64,
    /// It left out the records up to this one. 0 if it read the whole log.
    pub after: i64,
    /// The start of the last verification that read the whole log.
    pub whole_us: Option<i64>,
    /// The log's last record.
    pub end: i64,
    /// The records that it read, and those of them whose content has gone.
    pub records: i64,
    pub without_content: i64,
    /// The last signed entry. What follows it is chained, but could be rewritten unnoticed.
    pub signed_to: i64,
    /// The chain's hash before that entry, from which the next verification can go on.
    pub signed_hash: Option<String>,
    /// The entries by which an operator took the log as it was.
    pub acceptances: Vec<i64>,
    pub problems: u64,
    pub first_problems: Vec<String>,
}

struct Verifier<'a> {
    trusted: &'a Trusted,
    problems: Problems<'a>,
    /// Where the chain has been followed to.
    point: Point,
    received_us: i64,
    in_force: InForce,
    strangers: BTreeSet<String>,
    identities: Identities,
    outcome: Verification,
}

/// `saved` is seals from outside the database, each with the name of where it was kept.
/// With an `earlier` one that [can be continued](Verification::can_be_continued), only what is new
/// is read.
pub async fn verify(
    store: &Store,
    trusted: &Trusted,
    saved: &[(String, Seal)],
    earlier: Option<&Verification>,
    watcher: &mut dyn Watcher,
) -> sqlx::Result<Verification> {
    let started_us = clock::now_us();
    let mut verifier = Verifier {
        trusted,
        problems: Problems::new(watcher),
        point: Point::genesis(),
        received_us: 0,
        in_force: InForce::default(),
        strangers: BTreeSet::new(),
        identities: Identities::default(),
        outcome: Verification { started_us, whole_us: Some(started_us), ..Default::default() },
    };
    if let Some(earlier) = earlier {
        verifier.go_on_from(&mut store.snapshot(None).await?, earlier).await?;
    }

    for (source, seal) in saved {
        let fault = match seal.check(trusted) {
            Ok(()) => witness::departure(&mut store.snapshot(None).await?, trusted, seal).await?,
            Err(distrust) => Some(format!("the checkpoint {distrust}")),
        };
        fault.into_iter().for_each(|fault| verifier.problems.other(format!("{source}: {fault}")));
    }
    while verifier.page(&mut store.snapshot(None).await?).await? {}
    let Verifier { mut problems, outcome, point, .. } = verifier;
    problems.flush();
    Ok(Verification {
        time_us: clock::now_us(),
        end: point.position,
        problems: problems.count,
        first_problems: problems.first_lines,
        ..outcome
    })
}

impl Verifier<'_> {
    /// The signed entry is read again, since it says which holds are in force.
    async fn go_on_from(&mut self, db: &mut Db, earlier: &Verification) -> sqlx::Result<()> {
        let hash = earlier.signed_hash.as_ref().and_then(|hash| hex::decode(hash).ok());
        self.point = Point { position: earlier.signed_to - 1, hash: hash.unwrap_or_default() };
        self.outcome.after = self.point.position;
        self.outcome.whole_us = Some(earlier.whole_read_us());
        self.outcome
            .acceptances
            .extend(earlier.acceptances.iter().filter(|id| **id < earlier.signed_to));

        self.identities.recall(db, self.point.position).await
    }

    /// Tells whether there is more.
    async fn page(&mut self, db: &mut Db) -> sqlx::Result<bool> {
        let (head, start) = (Head::read(db).await?, self.point.position);
        let pieces = links::page(db, start).await?;
        pieces.iter().for_each(|piece| self.piece(piece));
        self.records(db, start, &pieces).await?;
        self.problems.watcher.progress(self.point.position, head.last_record);
        let more = sql!(
            "SELECT EXISTS (SELECT 1 FROM batches WHERE first_record > ?)
                 OR EXISTS (SELECT 1 FROM bridges WHERE last_record > ?)",
            self.point.position,
            self.point.position,
        );
        if self.point.position > start && db.value(more).await? {
            return Ok(true);
        }
        self.end(db, &head).await?;
        Ok(false)
    }

    fn piece(&mut self, piece: &Piece) {
        let (start, end, position) = (piece.start(), piece.end(), self.point.position);
        let first = start.position + 1;
        if start.position > position {
            self.problems.records(position + 1, start.position, "removed, with their batch");
        }
        match piece {
            Piece::Bridge(bridge) => {
                if let Err(distrust) = bridge.check(self.trusted) {
                    self.distrust(first, end.position, "removed behind a bridge that", distrust);
                } else if start.position == position && start != self.point {
                    self.problems.records(first, end.position, "the chain before was rewritten");
                }
            }
            Piece::Batch(batch) => {
                let fault = if start.position < position {
                    Some("their batch overlaps another")
                } else if start.position == position && !piece.follows(&self.point, self.trusted) {
                    Some("their batch was changed or moved, or the chain before it rewritten")
                } else {
                    (batch.received_us < self.received_us).then_some("received out of order")
                };
                fault.into_iter().for_each(|it| self.problems.records(first, end.position, it));
                self.received_us = batch.received_us;
            }
        }
        if end.position > position {
            self.point = end;
        }
    }

    /// A key that is not trusted is named once, however much it has signed.
    fn distrust(&mut self, first: i64, last: i64, what: &str, distrust: Distrust) {
        let advice = match &distrust {
            Distrust::Stranger(key) if !self.strangers.insert(key.clone()) => return,
            Distrust::Stranger(_) => {
                "; if it is yours, give --public-key, or the collector's --config and --data-dir"
            }
            Distrust::Invalid => "",
        };
        self.problems.records(first, last, &format!("{what} {distrust}{advice}"));
    }

    /// All in the snapshot that saw the chain's last piece.
    async fn end(&mut self, db: &mut Db, head: &Head) -> sqlx::Result<()> {
        let end = self.point.position;
        if head.last_record > end {
            self.problems.records(end + 1, head.last_record, "removed from the end of the log");
        } else if Point::of_head(head) != self.point || head.received_us < self.received_us {
            let line = format!("the chain's head was changed: it does not match record {end}");
            self.problems.other(line);
        }
        self.outside_batches(db, i64::MIN, 0).await?;
        self.outside_batches(db, end.saturating_add(1), i64::MAX).await?;
        if db.value(sql!("SELECT EXISTS (SELECT 1 FROM batches WHERE first_record < 1)")).await? {
            self.problems.other("a batch was added before the start of the log".to_owned());
        }
        // Without the key, whatever rests on signatures would be reported for no fault of its own.
        if self.strangers.is_empty() {
            if holds::digest(&holds::all(db).await?) != self.in_force.holds {
                let line = "the table of holds is not the one that was last signed";
                self.problems.other(line.to_owned());
            }
            self.identities.check(db, &mut self.problems).await?;
        }
        Ok(())
    }
}

impl Verification {
    pub async fn last(db: &mut Db) -> sqlx::Result<Option<Self>> {
        Ok(settings::get(db, SETTING).await?.and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// One from an earlier release read the whole log, and noted only its end.
    pub fn whole_read_us(&self) -> i64 {
        self.whole_us.unwrap_or(self.time_us)
    }

    /// After a problem only the whole log will do, or the next result would hide it.
    pub fn can_be_continued(&self) -> bool {
        self.problems == 0 && self.signed_hash.is_some() && self.signed_to > 1
    }

    pub async fn save(&self, store: &Store, run_id: Option<i64>) -> sqlx::Result<()> {
        let mut db = log::begin_change(store).await?;
        tables::end_run(&mut db, run_id, self).await?;

        // The command line may meanwhile have found a problem in what this one left out.
        let last = Self::last(&mut db).await?;
        if self.after == 0 || last.is_none_or(|last| last.problems == 0) {
            let json = serde_json::to_string(self).expect("a verification serialises");
            settings::set(&mut db, SETTING, &json).await?;
        }
        db.commit().await
    }
}
