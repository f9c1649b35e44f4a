//! Brings back the timers, retries and pauses that were set while the clock was ahead. They would
//! otherwise wait until it reached that time again.

use std::time::Duration;

use crate::alerts::delivery::BACKOFF;
use crate::alerts::rule::GRACE_US;
use crate::alerts::{Alerts, Rule};
use crate::base::clock::{self, MINUTE_US};
use crate::sql;
use crate::store::{Sql, Store};
use crate::worker::{Schedule, Step};
use std::sync::Arc;

const EVERY: Duration = Duration::from_secs(5);
/// Longer than a lease, and than the clocks of collectors on one database differ.
const SKEW_US: i64 = MINUTE_US;

pub fn start(alerts: &Arc<Alerts>) {
    if alerts.rules.is_empty() && alerts.channels.is_empty() {
        return;
    }

    let shared = alerts.clone();
    let job = move || {
        let alerts = shared.clone();
        async move {
            timers(&alerts.store, &alerts.rules).await?;
            deliveries(&alerts.store).await?;
            Ok(Step::Idle)
        }
    };
    alerts.workers.spawn("alert timers", Schedule::every(EVERY), job);
}

/// No timer is set further ahead than its rule waits.
async fn timers(store: &Store, rules: &[Rule]) -> sqlx::Result<()> {
    for rule in rules {
        let latest_us = clock::now_us() + rule.after_us().max(GRACE_US);
        let too_late = sql!("rule = ? AND due_us > ?", &rule.name.0, latest_us + SKEW_US);
        update(store, "alert_hits", sql!("UPDATE alert_hits SET due_us = ?", latest_us), too_late)
            .await?;
    }
    Ok(())
}

async fn deliveries(store: &Store) -> sqlx::Result<()> {
    let now_us = clock::now_us();
    let future_us = now_us + SKEW_US;

    // A receiver asks for a pause in its answer to an attempt.
    let asked_in_future = sql!(
        "until_us > ? AND EXISTS (SELECT 1 FROM alert_deliveries d
                                  WHERE d.channel = alert_pauses.channel AND d.tried_us > ?)",
        now_us,
        future_us,
    );
    update(
        store,
        "alert_pauses",
        sql!("UPDATE alert_pauses SET until_us = ?", now_us),
        asked_in_future,
    )
    .await?;

    let set_in_future = sql!(
        "next_us > ? AND (tried_us IS NULL OR tried_us > ? OR next_us > ? AND NOT EXISTS
           (SELECT 1 FROM alert_pauses p WHERE p.channel = alert_deliveries.channel AND until_us > ?))",
        future_us,
        future_us,
        now_us + 2 * BACKOFF.longest.as_micros() as i64,
        now_us,
    );
    update(
        store,
        "alert_deliveries",
        sql!("UPDATE alert_deliveries SET next_us = ?", now_us),
        set_in_future,
    )
    .await?;

    // Otherwise they would end every later pause too.
    let tried_in_future = sql!("tried_us > ?", future_us);
    update(
        store,
        "alert_deliveries",
        sql!("UPDATE alert_deliveries SET tried_us = ?", now_us),
        tried_in_future,
    )
    .await
}

/// It looks first, so that the writers are left alone while the clock is right.
async fn update(store: &Store, table: &'static str, change: Sql, rows: Sql) -> sqlx::Result<()> {
    let any = sql!("SELECT EXISTS (SELECT 1 FROM ? WHERE ?)", sql!(table), rows.clone());
    let found: bool = store.read().await?.value(any).await?;

    if found {
        store.write_each().await?.run(sql!("? WHERE ?", change, rows)).await?;
    }
    Ok(())
}
