//! Calls over time. Everyone's come from the stored totals, whose cost does not grow with the log.
//! One person's come from that person's rows.

use super::{Buckets, Series};
use crate::base::clock::{DAY_US, HOUR_US, SECOND_US};
use crate::identity::Scope;
use crate::query::filter::{Field, Target};
use crate::sql;
use crate::store::{Db, Sql};

#[derive(sqlx::FromRow)]
pub struct CallCount {
    pub time_us: i64,
    pub outcome: String,
    pub decided_by: String,
    /// Retention has removed the rows.
    pub retired: bool,
    pub calls: i64,
}

/// The buckets must be whole hours, but the stretch may start and end anywhere.
pub async fn count_calls(
    db: &mut Db,
    scope: Scope,
    buckets: &Buckets,
    only_blocks: bool,
) -> sqlx::Result<Vec<CallCount>> {
    let Buckets { from_us, until_us, step_us } = *buckets;
    let spans_us: &[i64] = match scope {
        Scope::Everyone if step_us % DAY_US == 0 => &[DAY_US, HOUR_US],
        Scope::Everyone => &[HOUR_US],
        Scope::Person(_) => &[],
    };
    db.all(sql!(
        "SELECT MIN(time_us) AS time_us, outcome, decided_by, retired,
                CAST(SUM(calls) AS BIGINT) AS calls
         FROM (?) counted WHERE ? GROUP BY time_us / ?, outcome, decided_by, retired",
        counted_calls(scope, from_us, until_us, spans_us),
        sql!(if only_blocks { "outcome = 'blocked'" } else { "TRUE" }),
        step_us,
    ))
    .await
}

/// The totals of the longest spans that fit, those of shorter ones at either end, and then rows.
fn counted_calls(scope: Scope, from_us: i64, until_us: i64, spans_us: &[i64]) -> Sql {
    let Some((span_us, shorter)) = spans_us.split_first() else {
        return sql!(
            "SELECT c.time_us, c.outcome, c.decided_by, FALSE AS retired, 1 AS calls
             FROM tool_calls c WHERE c.time_us >= ? AND c.time_us < ? AND ?",
            from_us,
            until_us,
            Target::Calls.within(scope),
        );
    };
    let first_us = (from_us + span_us - 1) / span_us * span_us;
    let last_us = until_us / span_us * span_us;
    if first_us >= last_us {
        return counted_calls(scope, from_us, until_us, shorter);
    }
    sql!(
        "? UNION ALL SELECT start_us, outcome, decided_by, retired, calls FROM call_totals
                     WHERE span_s = ? AND start_us >= ? AND start_us < ? UNION ALL ?",
        counted_calls(scope, from_us, first_us, shorter),
        span_us / SECOND_US,
        first_us,
        last_us,
        counted_calls(scope, last_us, until_us, shorter),
    )
}

/// One series for each word of the field, out of times, words and amounts.
pub fn series<'a>(
    field: Field,
    buckets: &Buckets,
    amounts: impl IntoIterator<Item = (i64, &'a str, i64)>,
) -> Vec<Series> {
    let words = field.words().unwrap_or_default().to_vec();
    let mut all: Vec<Series> = words.iter().map(|word| Series::empty(word, buckets)).collect();
    for (time_us, word, amount) in amounts {
        let series = all.iter_mut().find(|series| series.name == word);
        if let Some((series, index)) = series.zip(buckets.index(time_us)) {
            series.values[index] += amount;
        }
    }
    all
}
