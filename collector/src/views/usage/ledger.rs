//! Decides whether a reported request is new, and changes the totals to suit.

use std::collections::{BTreeMap, BTreeSet};

use super::requests::{Columns, Counted, Report};
use super::totals::Totals;
use crate::store::{Db, Insert, Sql};
use crate::{row, sql};

/// The requests and totals that one round's reports can change.
pub(super) struct Ledger {
    /// By id. An id has several attempts only behind a gateway that uses it again.
    requests: BTreeMap<i64, Vec<Counted>>,
    /// The ids that had rows before.
    stored: BTreeSet<i64>,
    totals: Totals,
}

impl Ledger {
    pub async fn load(db: &mut Db, reports: &[Report<'_>]) -> sqlx::Result<Self> {
        let ids = Sql::in_ints(reports.iter().map(|report| report.request.id));
        let known: Vec<Counted> =
            db.all(sql!("SELECT * FROM usage_requests WHERE id ?", ids)).await?;

        let mut threads = Vec::from_iter(reports.iter().filter_map(|report| report.usage.thread));
        if !known.is_empty() {
            let ids = Sql::in_ints(known.iter().map(|counted| counted.total_id));
            let others = sql!("SELECT thread FROM usage_totals WHERE id ?", ids);
            threads.extend(db.column::<i64>(others).await?);
        }

        let mut requests: BTreeMap<i64, Vec<Counted>> = BTreeMap::new();
        for counted in known {
            requests.entry(counted.id).or_default().push(counted);
        }
        let stored = requests.keys().copied().collect();
        Ok(Self { requests, stored, totals: Totals::load(db, threads).await? })
    }

    pub fn enter(&mut self, report: &Report) {
        let (id, attempt) = (report.request.id, i64::from(report.request.attempt));
        let tokens = Columns::from(report.request.tokens);
        let in_subagent = report.entry.facts.subagent.is_some();
        let known = self.requests.entry(id).or_default();

        // A side conversation replays its parent's answers, with their ids, as requests of its own.
        match known.first().map(|counted| counted.in_subagent) {
            Some(false) if in_subagent => return,
            Some(true) if !in_subagent => {
                for replayed in known.drain(..) {
                    self.totals.count(replayed.total_id, replayed.tokens, -1);
                }
            }
            _ => {}
        }

        match known.iter_mut().find(|counted| counted.attempt == attempt) {
            None => {
                let total_id = self.totals.place_of(report);
                self.totals.count(total_id, tokens, 1);
                known.push(Counted { id, attempt, total_id, tokens, in_subagent });
            }
            Some(counted) if counted.tokens.total() < tokens.total() => {
                self.totals.count(counted.total_id, counted.tokens, -1);
                self.totals.count(counted.total_id, tokens, 1);
                counted.tokens = tokens;
            }
            Some(_) => {}
        }
    }

    pub async fn save(self, db: &mut Db) -> sqlx::Result<()> {
        if !self.stored.is_empty() {
            db.run(sql!("DELETE FROM usage_requests WHERE id ?", Sql::in_ints(self.stored)))
                .await?;
        }

        let mut insert = Insert::into(
            "usage_requests (id, attempt, total_id, input, output, cache_read, cache_write,
                             cache_write_1h, in_subagent)",
        );
        for counted in self.requests.into_values().flatten() {
            insert.push(row![
                counted.id,
                counted.attempt,
                counted.total_id,
                counted.tokens.input,
                counted.tokens.output,
                counted.tokens.cache_read,
                counted.tokens.cache_write,
                counted.tokens.cache_write_1h,
                counted.in_subagent,
            ]);
        }
        insert.run(db).await?;
        self.totals.save(db).await
    }
}
