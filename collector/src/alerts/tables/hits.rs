//! What rules have noticed, and the alerts that it raises. The column `tally` is a group's digest.

use crate::alerts::rule::GRACE_US;
use crate::alerts::triggers::{Hit, Occurrence};
use crate::alerts::{Rule, judge};
use crate::base::{clock, random};
use crate::store::{Db, Insert, Sql};
use crate::triage::State;
use crate::{row, sql};

/// New hits, each with the time at which it is to be judged.
pub struct Timers(pub Insert);

impl Timers {
    pub fn new() -> Self {
        let insert = Insert::into(
            "alert_hits (rule, hit_key, noticed_us, due_us, item, time_us, record_id, session_id,
                         subject, device_id, cause, name, amount)",
        );
        Self(insert.on_conflict("ON CONFLICT DO NOTHING"))
    }

    pub fn set(&mut self, rule: &Rule, hit: &Hit) {
        let now_us = clock::now_us();
        let due_us = (hit.occurrence.time_us + rule.after_us()).max(now_us + GRACE_US);
        let timer = row![&rule.name.0, &hit.hit_key, now_us, due_us, hit.item];
        self.0.push(timer.into_iter().chain(hit.occurrence.columns()));
    }
}

/// Returns the ids of those hits. One that has been judged is due at no time.
pub async fn set_due(db: &mut Db, due_us: Option<i64>, which: Sql) -> sqlx::Result<Vec<i64>> {
    db.column(sql!("UPDATE alert_hits SET due_us = ? WHERE ? RETURNING id", due_us, which)).await
}

/// Towards a group's threshold, or towards none.
pub async fn count_towards(db: &mut Db, group: Option<&str>, which: Sql) -> sqlx::Result<()> {
    db.run(sql!("UPDATE alert_hits SET tally = ? WHERE ?", group, which)).await.map(drop)
}

pub async fn remove(db: &mut Db, which: Sql) -> sqlx::Result<()> {
    db.run(sql!("DELETE FROM alert_hits WHERE ?", which)).await.map(drop)
}

pub async fn count_repeat(db: &mut Db, alert_id: Option<i64>) -> sqlx::Result<()> {
    db.run(sql!("UPDATE alerts SET repeats = repeats + 1 WHERE id = ?", alert_id)).await.map(drop)
}

/// Returns the new alert's id.
pub async fn raise(
    db: &mut Db,
    rule: &Rule,
    occurrence: &Occurrence,
    state: State,
    group: &str,
    hits: i64,
) -> sqlx::Result<i64> {
    let own = row![
        format!("msg_{}", hex::encode(random::bytes::<16>())),
        &rule.name.0,
        rule.on.as_str(),
        judge::severity(rule, occurrence).as_str(),
        state.as_str(),
        clock::now_us(),
        group,
        hits,
    ];
    let values = own.into_iter().chain(occurrence.columns()).map(Sql::from);
    let insert =
        "INSERT INTO alerts (message_id, rule, kind, severity, state, raised_us, tally, hits,
                    time_us, record_id, session_id, subject, device_id, cause, name, amount)
                  VALUES (?) RETURNING id";
    db.value(sql!(insert, Sql::join(values, ", "))).await
}
