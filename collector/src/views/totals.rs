//! Hourly and daily totals, which keep pages fast and outlive the rows that they count.

use std::collections::{BTreeMap, BTreeSet};

use super::{Call, Run, Tally};
use crate::base::clock::SECOND_US;
use crate::store::{Db, Insert, Sql};
use crate::{row, sql};

pub const HOUR_S: i64 = 3_600;
pub const DAY_S: i64 = 86_400;

/// Span, start, agent, two more names, and whether it is retired.
type Key = (i64, i64, String, String, String, bool);

/// What to add to the stored totals.
#[derive(Default)]
pub(super) struct Totals {
    calls: BTreeMap<Key, i64>,
    hooks: BTreeMap<Key, Tally>,
}

#[derive(Clone, Copy)]
pub(super) enum Count {
    Add,
    Remove,
    /// The row has gone from the log; its count stays, also through a rebuild.
    AddRetired,
}

impl Count {
    fn sign(self) -> i64 {
        if matches!(self, Self::Remove) { -1 } else { 1 }
    }

    fn keys(self, time_us: i64, names: [&str; 3]) -> [Key; 2] {
        [HOUR_S, DAY_S].map(|span_s| {
            let [agent, first, second] = names.map(str::to_owned);
            let start_us = time_us - time_us.rem_euclid(span_s * SECOND_US);
            (span_s, start_us, agent, first, second, matches!(self, Self::AddRetired))
        })
    }
}

impl Totals {
    pub fn call(&mut self, count: Count, agent: &str, call: &Call) {
        for key in
            count.keys(call.time_us, [agent, call.outcome.as_str(), call.decided_by.as_str()])
        {
            *self.calls.entry(key).or_default() += count.sign();
        }
    }

    pub fn run(&mut self, count: Count, agent: &str, run: &Run) {
        let hook = run.hook.as_deref().unwrap_or_default();
        for key in count.keys(run.time_us, [agent, &run.event, hook]) {
            self.hooks.entry(key).or_default().count(run, count.sign());
        }
    }

    pub async fn save(self, db: &mut Db) -> sqlx::Result<()> {
        let mut calls = Insert::into(
            "call_totals (span_s, start_us, agent, outcome, decided_by, retired, calls)",
        )
        .on_conflict(
            "ON CONFLICT (span_s, start_us, agent, outcome, decided_by, retired)
             DO UPDATE SET calls = call_totals.calls + excluded.calls",
        );
        for ((span_s, start_us, agent, outcome, decided_by, retired), count) in self.calls {
            calls.push(row![span_s, start_us, agent, outcome, decided_by, retired, count]);
        }
        calls.run(db).await?;
        save_hooks(db, self.hooks).await
    }
}

async fn save_hooks(db: &mut Db, mut hooks: BTreeMap<Key, Tally>) -> sqlx::Result<()> {
    if hooks.is_empty() {
        return Ok(());
    }
    let periods: BTreeSet<(i64, i64)> = hooks.keys().map(|key| (key.0, key.1)).collect();
    let names: BTreeSet<&String> = hooks.keys().map(|key| &key.4).collect();
    let query = sql!(
        "SELECT span_s, start_us, agent, event, hook, retired, tally FROM ? CROSS JOIN hook_totals
         WHERE span_s = wanted.a AND start_us = wanted.b AND hook ?",
        Sql::pairs(periods),
        Sql::in_texts(names),
    );
    let stored: Vec<(i64, i64, String, String, String, bool, String)> = db.all(query).await?;
    for (span_s, start_us, agent, event, hook, retired, tally) in stored {
        let entry = hooks.entry((span_s, start_us, agent, event, hook, retired));
        entry.and_modify(|added| added.merge(&Tally::from_column(&tally)));
    }
    let mut upsert =
        Insert::into("hook_totals (span_s, start_us, agent, event, hook, retired, tally)")
            .on_conflict(
                "ON CONFLICT (span_s, start_us, agent, event, hook, retired)
             DO UPDATE SET tally = excluded.tally",
            );
    for ((span_s, start_us, agent, event, hook, retired), tally) in hooks {
        let tally = serde_json::to_string(&tally).expect("a tally serialises");
        upsert.push(row![span_s, start_us, agent, event, hook, retired, tally]);
    }
    upsert.run(db).await
}
