//! Delivery. Each channel has a worker of its own, so that a dead one delays no other.

use std::time::Duration;

use prometheus::IntCounterVec;

use super::Alerts;
use super::channels::{ChannelKind, Sender, TIMEOUT};
use super::history::Alert;
use super::{Message, On, addresses};
use crate::base::clock::{self, DAY_US, HOUR_US, MINUTE_US, SECOND_US};
use crate::outbound::{Backoff, Failure, Retry};
use crate::sql;
use crate::store::Db;
use crate::worker::{Job, Schedule, Step};
use std::sync::Arc;

/// A message that a collector has taken is left to it for this long.
const LEASE_US: i64 = TIMEOUT.as_micros() as i64 + 5 * SECOND_US;
pub(super) const BACKOFF: Backoff = Backoff {
    first: Duration::from_secs(2),
    longest: Duration::from_mins(15),
    longest_asked: Duration::from_hours(24),
};
pub(super) const GIVE_UP_US: i64 = 3 * DAY_US;
const GIVE_UP_PERISHABLE_US: i64 = HOUR_US;
const POLL: Duration = Duration::from_millis(250);
/// Slack takes one message a second.
const SLACK_PACE: Duration = Duration::from_secs(1);

pub(super) async fn enqueue(db: &mut Db, alert_id: i64, channels: &[String]) -> sqlx::Result<()> {
    for channel in channels {
        db.run(sql!(
            "INSERT INTO alert_deliveries (alert_id, channel, state, next_us)
             VALUES (?, ?, 'pending', ?) ON CONFLICT DO NOTHING",
            alert_id,
            channel,
            clock::now_us(),
        ))
        .await?;
    }
    Ok(())
}

pub(super) fn start(alerts: &Arc<Alerts>, sender: Sender, attempts: IntCounterVec) {
    for state in ["delivered", "retrying", "failed", "skipped"] {
        attempts.with_label_values(&[&sender.channel.name, state]);
    }
    let name = format!("channel {}", sender.channel.name);
    alerts.workers.spawn(
        name,
        Schedule::every(POLL),
        Outbox { alerts: alerts.clone(), sender, attempts },
    );
}

struct Outbox {
    alerts: Arc<Alerts>,
    sender: Sender,
    attempts: IntCounterVec,
}

impl Job for Outbox {
    async fn step(&mut self) -> anyhow::Result<Step> {
        let more = deliver_next(&self.alerts, &self.sender, &self.attempts).await?;
        Ok(if more { Step::More } else { Step::Idle })
    }
}

async fn deliver_next(
    alerts: &Alerts,
    sender: &Sender,
    attempts: &IntCounterVec,
) -> anyhow::Result<bool> {
    let channel = &sender.channel;
    let Some((alert_id, attempt)) = take_next(alerts, &channel.name).await? else {
        return Ok(false);
    };
    let mut db = alerts.store.read().await?;
    let Some(alert) = Alert::by_id(&mut db, alert_id).await? else { return Ok(true) };
    let to = match channel.personal {
        true => addresses::of(&mut db, channel, &alert.context).await?,
        false => None,
    };
    let held_up = attempt > 1 || clock::now_us() - alert.raised_us > MINUTE_US;
    let waits = sql!(
        "SELECT EXISTS (SELECT 1 FROM session_summaries WHERE session_id = ? AND state = 'waiting')",
        alert.occurrence.session_id,
    );
    let answered = alert.kind == On::Waiting && held_up && !db.value::<bool>(waits).await?;
    drop(db);
    let lifetime_us = if alert.kind.is_perishable() { GIVE_UP_PERISHABLE_US } else { GIVE_UP_US };
    // A clock that jumps ahead does not make an alert too old to send.
    let deadline_us = alert.raised_us + lifetime_us + alerts.timekeeper.glance().jump_us().max(0);
    let skipped = answered || channel.personal && to.is_none();
    let outcome = if answered {
        Err(Failure::permanent("the wait was over before it could be sent"))
    } else if skipped {
        Err(Failure::permanent(format!("the person has no {}", channel.address_label())))
    } else if clock::now_us() > deadline_us {
        Err(Failure::permanent("it waited too long to be sent"))
    } else {
        sender.send(&Message::new(alert, &alerts.public_url, channel.details), to.as_deref()).await
    };

    let now_us = clock::now_us();
    let (retry, error) = outcome.err().map(|failure| (failure.retry, failure.message)).unzip();
    let retry = retry.unwrap_or(Retry::Never);
    let after = |pause: Duration| now_us + pause.as_micros() as i64;
    let next_us = (retry != Retry::Never).then(|| after(BACKOFF.pause(attempt - 1, retry)));
    let next_us = next_us.filter(|next_us| *next_us <= deadline_us);
    let state = match (&error, next_us) {
        (None, _) => "delivered",
        (_, Some(_)) => "retrying",
        _ if skipped => "skipped",
        _ => "failed",
    };
    let mut db = alerts.store.write().await?;
    db.run(sql!(
        "UPDATE alert_deliveries SET state = ?, next_us = ?, tried_us = ?, error = ?
         WHERE alert_id = ? AND channel = ?",
        state,
        next_us,
        now_us,
        error.as_ref(),
        alert_id,
        &channel.name,
    ))
    .await?;
    if let Some(pause) = BACKOFF.asked(retry) {
        db.run(sql!(
            "INSERT INTO alert_pauses (channel, until_us) VALUES (?, ?)
             ON CONFLICT (channel) DO UPDATE SET until_us = excluded.until_us",
            &channel.name,
            after(pause),
        ))
        .await?;
    }
    db.commit().await?;
    attempts.with_label_values(&[&channel.name, state]).inc();
    if let Some(error) = error.filter(|_| !skipped) {
        tracing::warn!(channel = channel.name, alert_id, state, error, "cannot deliver an alert");
    }
    if channel.kind == ChannelKind::Slack {
        alerts.workers.shutdown().run_until_cancelled(tokio::time::sleep(SLACK_PACE)).await;
    }
    // A rest after each failure keeps a long queue from hammering a server that is down.
    Ok(state != "retrying")
}

/// The alert whose turn it is, and which attempt this is.
async fn take_next(alerts: &Alerts, channel: &str) -> sqlx::Result<Option<(i64, i64)>> {
    let now_us = clock::now_us();
    let first_due = sql!(
        "SELECT alert_id, next_us FROM alert_deliveries WHERE channel = ? AND next_us <= ?
           AND NOT EXISTS (SELECT 1 FROM alert_pauses WHERE channel = ? AND until_us > ?)
         ORDER BY next_us LIMIT 1",
        channel,
        now_us,
        channel,
        now_us,
    );
    let due: Option<(i64, i64)> = alerts.store.read().await?.optional(first_due).await?;
    let Some((alert_id, next_us)) = due else { return Ok(None) };
    let lease = sql!(
        "UPDATE alert_deliveries SET next_us = ?, attempts = attempts + 1
         WHERE alert_id = ? AND channel = ? AND next_us = ? RETURNING alert_id, attempts",
        clock::now_us() + LEASE_US,
        alert_id,
        channel,
        next_us,
    );
    alerts.store.write_each().await?.optional(lease).await
}
