//! Delivery. Each channel has a worker of its own, so that a dead one delays no other.

use std::sync::Arc;
use std::time::Duration;

use prometheus::IntCounterVec;

use super::channels::{ChannelKind, Sender, TIMEOUT};
use super::delivery::{self, DeliveryState, Outcome};
use super::history::Alert;
use super::{Alerts, Message, On, addresses, tables};
use crate::base::clock::{self, MINUTE_US, SECOND_US};
use crate::sql;
use crate::store::Db;
use crate::worker::{Job, Schedule, Step};

/// A message that a collector has taken is left to it for this long.
const LEASE_US: i64 = TIMEOUT.as_micros() as i64 + 5 * SECOND_US;
const POLL: Duration = Duration::from_millis(250);
/// Slack takes one message a second.
const SLACK_INTERVAL: Duration = Duration::from_secs(1);

pub(super) fn start(alerts: &Arc<Alerts>, sender: Sender, attempts: IntCounterVec) {
    for state in DeliveryState::ALL.iter().filter(|state| **state != DeliveryState::Pending) {
        attempts.with_label_values(&[&sender.channel.name, state.as_str()]);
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
        let (store, channel) = (&self.alerts.store, &self.sender.channel);
        let Some((alert_id, attempt)) = self.take_next().await? else { return Ok(Step::Idle) };
        let Some(outcome) = self.deliver(alert_id, attempt).await? else { return Ok(Step::More) };

        let mut db = store.write().await?;
        tables::save_outcome(&mut db, alert_id, &channel.name, &outcome).await?;
        db.commit().await?;

        let state = outcome.state.as_str();
        self.attempts.with_label_values(&[&channel.name, state]).inc();
        if let Some(error) = outcome.error.filter(|_| outcome.state != DeliveryState::Skipped) {
            tracing::warn!(
                channel = channel.name,
                alert_id,
                state,
                error,
                "cannot deliver an alert"
            );
        }

        if channel.kind == ChannelKind::Slack {
            let pause = tokio::time::sleep(SLACK_INTERVAL);
            self.alerts.workers.shutdown().run_until_cancelled(pause).await;
        }
        // A rest after each failure keeps a long queue from hammering a server that is down.
        Ok(if outcome.state == DeliveryState::Retrying { Step::Idle } else { Step::More })
    }
}

impl Outbox {
    /// The alert whose turn it is, and which attempt this is.
    async fn take_next(&self) -> sqlx::Result<Option<(i64, i64)>> {
        let (store, channel) = (&self.alerts.store, &self.sender.channel.name);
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
        let due: Option<(i64, i64)> = store.read().await?.optional(first_due).await?;
        let Some((alert_id, due_us)) = due else { return Ok(None) };

        let mut db = store.write_each().await?;
        tables::lease(&mut db, alert_id, channel, due_us, clock::now_us() + LEASE_US).await
    }

    /// Nothing comes back if the alert has gone meanwhile.
    async fn deliver(&self, alert_id: i64, attempt: i64) -> sqlx::Result<Option<Outcome>> {
        let channel = &self.sender.channel;
        let mut db = self.alerts.store.read().await?;
        let Some(alert) = Alert::by_id(&mut db, alert_id).await? else { return Ok(None) };
        let answered = is_answered(&mut db, &alert, attempt).await?;
        let to = match channel.personal {
            true => addresses::of(&mut db, channel, &alert.context).await?,
            false => None,
        };
        drop(db);

        // A clock that jumps ahead does not make an alert too old to send.
        let jump_us = self.alerts.timekeeper.glance().jump_us().max(0);
        let deadline_us = delivery::deadline_us(alert.kind, alert.raised_us) + jump_us;

        Ok(Some(if answered {
            Outcome::unsent(DeliveryState::Skipped, "the wait was over before it could be sent")
        } else if channel.personal && to.is_none() {
            let why = format!("the person has no {}", channel.address_label());
            Outcome::unsent(DeliveryState::Skipped, why)
        } else if clock::now_us() > deadline_us {
            Outcome::unsent(DeliveryState::Failed, "it waited too long to be sent")
        } else {
            let message = Message::new(alert, &self.alerts.public_url, channel.details);
            let sent = self.sender.send(&message, to.as_deref()).await;
            Outcome::of(sent, attempt, clock::now_us(), deadline_us)
        }))
    }
}

/// Whether the alert tells of a wait that ended while its message was held up.
async fn is_answered(db: &mut Db, alert: &Alert, attempt: i64) -> sqlx::Result<bool> {
    let held_up = attempt > 1 || clock::now_us() - alert.raised_us > MINUTE_US;
    let waits = sql!(
        "SELECT EXISTS (SELECT 1 FROM session_summaries WHERE session_id = ? AND state = 'waiting')",
        alert.occurrence.session_id,
    );
    Ok(alert.kind == On::Waiting && held_up && !db.value::<bool>(waits).await?)
}
