//! Hourly and daily totals, which keep pages fast and outlive the rows that they count.

use std::collections::{BTreeMap, BTreeSet};

use super::{Call, Outcome, Run, Tally};
use crate::base::clock::SECOND_US;
use crate::log::DecidedBy;
use crate::store::{Db, Insert, Sql};
use crate::{row, sql};

pub const HOUR_S: i64 = 3_600;
pub const DAY_S: i64 = 86_400;

/// What the keys of both tables of totals begin with.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, sqlx::FromRow)]
struct Bucket {
    span_s: i64,
    start_us: i64,
    agent: String,
    retired: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CallKey {
    bucket: Bucket,
    outcome: Outcome,
    decided_by: DecidedBy,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, sqlx::FromRow)]
struct HookKey {
    #[sqlx(flatten)]
    bucket: Bucket,
    event: String,
    hook: String,
}

#[derive(sqlx::FromRow)]
struct HookTotal {
    #[sqlx(flatten)]
    key: HookKey,
    tally: String,
}

/// What to add to the stored totals.
#[derive(Default)]
pub(super) struct Totals {
    calls: BTreeMap<CallKey, i64>,
    hooks: BTreeMap<HookKey, Tally>,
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

    fn buckets(self, time_us: i64, agent: &str) -> [Bucket; 2] {
        [HOUR_S, DAY_S].map(|span_s| Bucket {
            span_s,
            start_us: time_us - time_us.rem_euclid(span_s * SECOND_US),
            agent: agent.to_owned(),
            retired: matches!(self, Self::AddRetired),
        })
    }
}

impl Totals {
    pub fn call(&mut self, count: Count, agent: &str, call: &Call) {
        for bucket in count.buckets(call.time_us, agent) {
            let key = CallKey { bucket, outcome: call.outcome, decided_by: call.decided_by };
            *self.calls.entry(key).or_default() += count.sign();
        }
    }

    pub fn run(&mut self, count: Count, agent: &str, run: &Run) {
        for bucket in count.buckets(run.time_us, agent) {
            let hook = run.hook.clone().unwrap_or_default();
            let key = HookKey { bucket, event: run.event.clone(), hook };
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
        for (key, count) in self.calls {
            let Bucket { span_s, start_us, agent, retired } = key.bucket;
            let (outcome, decided_by) = (key.outcome.as_str(), key.decided_by.as_str());
            calls.push(row![span_s, start_us, agent, outcome, decided_by, retired, count]);
        }
        calls.run(db).await?;
        save_hooks(db, self.hooks).await
    }
}

async fn save_hooks(db: &mut Db, mut hooks: BTreeMap<HookKey, Tally>) -> sqlx::Result<()> {
    if hooks.is_empty() {
        return Ok(());
    }
    let periods: BTreeSet<(i64, i64)> =
        hooks.keys().map(|key| (key.bucket.span_s, key.bucket.start_us)).collect();
    let names: BTreeSet<&String> = hooks.keys().map(|key| &key.hook).collect();
    let query = sql!(
        "SELECT span_s, start_us, agent, event, hook, retired, tally FROM ? CROSS JOIN hook_totals
         WHERE span_s = wanted.a AND start_us = wanted.b AND hook ?",
        Sql::pairs(periods),
        Sql::in_texts(names),
    );
    for HookTotal { key, tally } in db.all(query).await? {
        hooks.entry(key).and_modify(|added| added.merge(&Tally::from_column(&tally)));
    }

    let mut upsert =
        Insert::into("hook_totals (span_s, start_us, agent, event, hook, retired, tally)")
            .on_conflict(
                "ON CONFLICT (span_s, start_us, agent, event, hook, retired)
             DO UPDATE SET tally = excluded.tally",
            );
    for (HookKey { bucket, event, hook }, tally) in hooks {
        let Bucket { span_s, start_us, agent, retired } = bucket;
        let tally = serde_json::to_string(&tally).expect("a tally serialises");
        upsert.push(row![span_s, start_us, agent, event, hook, retired, tally]);
    }
    upsert.run(db).await
}
