//! The tokens of a session by hour and model, which is all that pages read.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use hooktrail_core::wire::UsageBasis;

use super::requests::{Columns, Report};
use crate::base::clock::HOUR_US;
use crate::base::ids::SessionId;
use crate::log::Kind;
use crate::store::{Db, Insert, Sql};
use crate::{row, sql};

/// Requests that read more than one of these are kept apart, since vendors charge more for them.
pub const CONTEXT_SIZES: [i64; 5] = [128_000, 200_000, 256_000, 272_000, 512_000];

#[derive(Clone, PartialEq, Eq, Hash, sqlx::FromRow)]
struct Key {
    session_id: SessionId,
    thread: i64,
    hour: i64,
    context: i64,
    is_telemetry: bool,
    model: String,
}

#[derive(sqlx::FromRow)]
struct Total {
    id: i64,
    #[sqlx(flatten)]
    key: Key,
    time_us: i64,
    record_id: i64,
    requests: i64,
    #[sqlx(flatten)]
    tokens: Columns,
    counted: bool,
}

/// All totals of some threads.
pub(super) struct Totals {
    by_id: BTreeMap<i64, Total>,
    ids: HashMap<Key, i64>,
    changed: BTreeSet<i64>,
}

impl Totals {
    pub async fn load(db: &mut Db, threads: Vec<i64>) -> sqlx::Result<Self> {
        let query = sql!(
            "SELECT *, time_us / ? AS hour FROM usage_totals WHERE thread ?",
            HOUR_US,
            Sql::in_ints(threads),
        );
        let all: Vec<Total> = db.all(query).await?;
        Ok(Self {
            ids: all.iter().map(|total| (total.key.clone(), total.id)).collect(),
            by_id: all.into_iter().map(|total| (total.id, total)).collect(),
            changed: BTreeSet::new(),
        })
    }

    /// The id of the total that a new request belongs in.
    pub fn place_of(&mut self, report: &Report) -> i64 {
        let read = report.request.tokens.context();
        let passed = CONTEXT_SIZES.into_iter().rfind(|size| read > *size);
        let key = Key {
            session_id: report.session_id,
            thread: report.usage.thread.unwrap_or_default(),
            hour: report.time_us / HOUR_US,
            context: passed.filter(|_| report.usage.basis != UsageBasis::Sum).unwrap_or(0),
            is_telemetry: report.entry.kind == Kind::Otlp,
            model: report.usage.model.clone(),
        };

        let id = *self.ids.entry(key.clone()).or_insert(report.number);
        let total = self.by_id.entry(id).or_insert(Total {
            id,
            key,
            time_us: 0,
            record_id: 0,
            requests: 0,
            tokens: Columns::default(),
            counted: true,
        });
        total.time_us = total.time_us.max(report.time_us);
        total.record_id = total.record_id.max(report.entry.id);
        id
    }

    /// `sign` is 1 to add a request, and -1 to take it out.
    pub fn count(&mut self, id: i64, tokens: Columns, sign: i64) {
        if let Some(total) = self.by_id.get_mut(&id) {
            total.requests += sign;
            total.tokens.count(tokens, sign);
            self.changed.insert(id);
        }
    }

    /// Telemetry also has the requests that no transcript has, but it may have been on for only a
    /// part of a session. Neither source invents any, so the one with more is nearer the truth.
    fn choose_sources(&mut self) {
        let mut lead_of_telemetry: HashMap<i64, i64> = HashMap::new();
        for Total { key, tokens, .. } in self.by_id.values() {
            let sign = if key.is_telemetry { 1 } else { -1 };
            *lead_of_telemetry.entry(key.thread).or_default() += sign * tokens.total();
        }

        for total in self.by_id.values_mut() {
            let counted = total.key.is_telemetry == (lead_of_telemetry[&total.key.thread] > 0);
            if std::mem::replace(&mut total.counted, counted) != counted {
                self.changed.insert(total.id);
            }
        }
    }

    pub async fn save(mut self, db: &mut Db) -> sqlx::Result<()> {
        self.choose_sources();
        if self.changed.is_empty() {
            return Ok(());
        }
        let ids = Sql::in_ints(self.changed.iter().copied());
        db.run(sql!("DELETE FROM usage_totals WHERE id ?", ids)).await?;

        let mut insert = Insert::into(
            "usage_totals (id, session_id, thread, time_us, record_id, context, requests, input,
                           output, cache_read, cache_write, cache_write_1h, is_telemetry, counted,
                           model)",
        );
        let changed = self.changed.iter().map(|id| &self.by_id[id]);
        for total in changed.filter(|total| total.requests > 0) {
            insert.push(row![
                total.id,
                total.key.session_id,
                total.key.thread,
                total.time_us,
                total.record_id,
                total.key.context,
                total.requests,
                total.tokens.input,
                total.tokens.output,
                total.tokens.cache_read,
                total.tokens.cache_write,
                total.tokens.cache_write_1h,
                total.key.is_telemetry,
                total.counted,
                &total.key.model,
            ]);
        }
        insert.run(db).await
    }
}
