//! Replaces runs of batches of which nothing is left by one signed bridge each, so that the chain
//! does not grow for ever. Checkpoints and removal entries in a run go too, once nothing needs them.

use std::collections::HashMap;
use std::time::Instant;

use super::holds;
use super::remove::{Remover, pause};
use crate::base::Error;
use crate::base::clock::DAY_US;
use crate::log::{self, cursor};
use crate::proof::links::{self, Batch, Bridge, Piece, Point};
use crate::proof::{self, Action, Removal, Removed, Seal, Tip};
use crate::sql;
use crate::store::{Change, Db, Sql};

/// A batch's row makes sending it again harmless, so it stays this long unless room is needed.
pub(super) const RESEND_WINDOW_US: i64 = 7 * DAY_US;

/// Pieces of the chain that can become one bridge.
struct Run {
    from: Point,
    to: Point,
    batches: u64,
    bridges: u64,
}

/// Prunes batches that were received before `before_us`.
pub(super) async fn prune(remover: &mut Remover<'_>, before_us: i64) -> Result<(), Error> {
    let signer = remover.signer;
    let (mut position, mut in_run) = (0, false);
    loop {
        let (mut db, tip) = signer.snapshot().await?;
        if !in_run {
            let next = sql!(
                "SELECT first_record, received_us FROM batches
                 WHERE leaves IS NULL AND first_record > ? ORDER BY first_record LIMIT 1",
                position
            );
            match db.optional::<(i64, i64)>(next).await? {
                Some((first, received_us)) if received_us < before_us => position = first - 1,
                _ => return Ok(()),
            }
        }
        // From one record earlier, to take in a bridge that ends there.
        let from = Bridge::over(&mut db, position).await?.map_or(position, |_| position - 1);
        let pieces = links::page(&mut db, from).await?;
        let Some(end) = pieces.last().map(|it| it.end().position).filter(|end| *end > position)
        else {
            return Ok(());
        };
        let mut finder = Finder { remover, db, tip, before_us };
        let runs = finder.runs(&pieces).await?;
        let holds = finder.tip.in_force().holds;
        drop(finder);
        (position, in_run) = (end, runs.last().is_some_and(|run| run.to.position == end));
        if !runs.is_empty() {
            let started = Instant::now();
            replace(remover, &runs, &holds).await?;
            pause(started).await;
        }
    }
}

struct Finder<'a, 'b> {
    remover: &'a mut Remover<'b>,
    db: Db,
    tip: Tip,
    before_us: i64,
}

impl Finder<'_, '_> {
    async fn runs(&mut self, pieces: &[Piece]) -> Result<Vec<Run>, Error> {
        let trusted = &self.remover.signer.trusted;
        let emptied = pieces.iter().filter_map(|piece| match piece {
            Piece::Batch(batch) if batch.leaves.is_empty() => Some(batch),
            _ => None,
        });
        let mut removed = Removed::default();
        if let Some((first, last)) = emptied.clone().next().zip(emptied.clone().next_back()) {
            let (first, last) = (first.first_record, last.last_record());
            removed = Removed::between(&mut self.db, trusted, first, last).await?;
        }
        let (entries, mut runs) = (self.unheld_entries(pieces).await?, Vec::<Run>::new());
        for piece in pieces {
            let open =
                runs.last().filter(|run| run.to == piece.start()).map(|run| run.from.position);
            let goes = match piece {
                Piece::Bridge(bridge) => bridge.check(trusted).is_ok(),
                Piece::Batch(batch) if batch.received_us >= self.before_us => false,
                Piece::Batch(batch) => {
                    let spent = match (open, entries.get(&batch.first_record)) {
                        (Some(from), Some(action)) => self.is_spent(batch, action, from).await?,
                        _ => removed.records.covers(batch.first_record, batch.last_record()),
                    };
                    let chain_check = &mut self.remover.chain_check;
                    spent && chain_check.batch(&mut self.db, trusted, &self.tip, batch).await?
                }
            };
            if goes && open.is_none() {
                runs.push(Run { from: piece.start(), to: piece.start(), batches: 0, bridges: 0 });
            }
            if let Some(run) = runs.last_mut().filter(|_| goes) {
                run.to = piece.end();
                run.batches += u64::from(matches!(piece, Piece::Batch(_)));
                run.bridges += u64::from(matches!(piece, Piece::Bridge(_)));
            }
        }
        runs.retain(|run| run.batches > 0);
        Ok(runs)
    }

    /// The signed entries among these pieces, but for the newest of each kind and any that is held.
    async fn unheld_entries(&mut self, pieces: &[Piece]) -> Result<HashMap<i64, String>, Error> {
        let holds = holds::signed(&mut self.db, &self.tip.in_force()).await?;
        let query = sql!(
            "SELECT r.id, e.action FROM signed_entries e JOIN records r ON r.id = e.record_id
               JOIN batches b ON b.first_record = r.id LEFT JOIN sessions s ON s.id = r.session_id
             WHERE e.record_id ? AND NOT ? AND EXISTS
               (SELECT 1 FROM signed_entries WHERE record_id > r.id AND action = e.action)",
            Sql::in_ints(pieces.iter().map(|piece| piece.end().position)),
            holds::condition(&holds),
        );
        Ok(self.db.all(query).await?.into_iter().collect())
    }

    /// Whether all that the entry tells of is behind bridges, or in the run that starts at `from`.
    async fn is_spent(&mut self, batch: &Batch, action: &str, from: i64) -> sqlx::Result<bool> {
        let (id, trusted) = (batch.first_record, &self.remover.signer.trusted);
        if action == Action::Checkpoint.as_str() {
            let seal = Seal::read(&mut self.db, trusted, id).await?;
            return Ok(seal.is_ok_and(|seal| seal.action == Action::Checkpoint));
        }
        let Some(removal) = Removal::read(&mut self.db, trusted, id).await? else {
            return Ok(false);
        };
        let mut bridge: Option<Bridge> = None;
        for (first, last) in removal.runs().filter(|run| run.0 <= from) {
            let spans = |it: &Bridge| it.first_record <= first && last.min(from) <= it.last_record;
            if !bridge.as_ref().is_some_and(spans) {
                bridge =
                    Bridge::over(&mut self.db, first).await?.filter(|it| it.check(trusted).is_ok());
            }
            if !bridge.as_ref().is_some_and(spans) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Does nothing if another collector got there first, or a hold has come meanwhile.
async fn replace(remover: &Remover<'_>, runs: &[Run], holds: &str) -> Result<(), Error> {
    let followed = remover.signer.follow().await?;
    let mut db = remover.signer.store.write().await?;
    let horizon = cursor::VIEWS.lock(&mut db).await?;
    let mut signing = remover.signer.begin(db, followed).await?;
    if signing.in_force.holds != holds {
        return Ok(());
    }
    for run in runs.iter().filter(|run| run.to.position <= horizon) {
        let bridge = signing.bridge(&run.from, &run.to);
        let Bridge { first_record, last_record, .. } = bridge;
        let db = &mut signing.db;
        remover.schema.apply(db, Change::Bridge { first_record, last_record }).await?;

        if log::tables::remove_batches(db, first_record, last_record).await? != run.batches
            || proof::tables::add_bridge(db, bridge).await? != run.bridges
        {
            return Ok(());
        }
    }
    Ok(signing.commit().await?)
}
