//! Delivery. Each channel has a worker of its own, so that a dead one delays no other.

use std::sync::Arc;
use std::time::Duration;

use prometheus::IntCounterVec;

use super::channels::{ChannelKind, Sender, TIMEOUT};
use super::delivery::{self, DeliveryState, Outcome};
use super::history::Alert;
use super::{Alerts, Message, addresses, muting, tables};
use crate::base::clock::{self, SECOND_US};
use crate::sql;
use crate::store::Sql;
use crate::worker::{Job, Schedule, Step};

/// A message that a collector has taken is left to it for this long.
const LEASE_US: i64 = TIMEOUT.as_micros() as i64 + 5 * SECOND_US;
const POLL: Duration = Duration::from_millis(250);
/// Slack takes one message a second.
const SLACK_INTERVAL_US: i64 = SECOND_US;
const MUTED_AT_ONCE: usize = 500;

pub(super) fn start(alerts: &Arc<Alerts>, sender: Sender, attempts: IntCounterVec) {
    for state in DeliveryState::ALL.iter().filter(|state| **state != DeliveryState::Pending) {
        attempts.with_label_values(&[&sender.channel.name, state.as_str()]);
    }
    let name = format!("channel {}", sender.channel.name);
    alerts.workers.spawn(
        name,
        Schedule::every(POLL),
        Outbox { alerts: alerts.clone(), sender, attempts, mutes_seen: Vec::new() },
    );
}

struct Outbox {
    alerts: Arc<Alerts>,
    sender: Sender,
    attempts: IntCounterVec,
    /// When each of the mutes was set that the queue has been cleared of.
    mutes_seen: Vec<i64>,
}

impl Job for Outbox {
    async fn step(&mut self) -> anyhow::Result<Step> {
        self.drop_muted().await?;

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

        // A rest after each failure keeps a long queue from hammering a server that is down.
        Ok(if outcome.state == DeliveryState::Retrying { Step::Idle } else { Step::More })
    }
}

impl Outbox {
    /// A new mute clears the queue at once, or a paused channel would send it all after the mute.
    async fn drop_muted(&mut self) -> sqlx::Result<()> {
        let (store, channel) = (&self.alerts.store, &self.sender.channel.name);
        let mutes = muting::times_set(&mut store.read().await?).await?;
        if mutes.iter().all(|set_us| self.mutes_seen.contains(set_us)) {
            return Ok(());
        }

        let queued =
            "SELECT alert_id FROM alert_deliveries WHERE channel = ? AND next_us IS NOT NULL";
        let queued: Vec<i64> = store.read().await?.column(sql!(queued, channel)).await?;
        for ids in queued.chunks(MUTED_AT_ONCE) {
            let mut db = store.read().await?;
            let some = sql!("x.id ?", Sql::in_ints(ids.iter().copied()));
            let alerts = Alert::select(&mut db, some).await?;
            let muted = muting::muted_among(&mut db, &self.alerts.rules, &alerts).await?;
            drop(db);
            if muted.is_empty() {
                continue;
            }

            let mut db = store.write().await?;
            let dropped = tables::drop_muted(&mut db, channel, &muted).await?;
            db.commit().await?;
            let labels = [channel.as_str(), DeliveryState::Muted.as_str()];
            self.attempts.with_label_values(&labels).inc_by(dropped);
        }
        self.mutes_seen = mutes;
        Ok(())
    }

    /// The alert whose turn it is, and which attempt this is.
    async fn take_next(&self) -> sqlx::Result<Option<(i64, i64)>> {
        let (store, channel) = (&self.alerts.store, &self.sender.channel.name);
        let now_us = clock::now_us();
        let first_due = sql!(
            "SELECT alert_id, next_us FROM alert_deliveries WHERE channel = ? AND next_us <= ?
               AND ? ORDER BY next_us LIMIT 1",
            channel,
            now_us,
            self.may_send(now_us),
        );
        let due: Option<(i64, i64)> = store.read().await?.optional(first_due).await?;
        let Some((alert_id, due_us)) = due else { return Ok(None) };

        // The look above may have been held up, and would take a message sent meanwhile for one
        // that a wrong clock has dated.
        let mut db = store.write_each().await?;
        let now_us = clock::now_us();
        let (until_us, may_send) = (now_us + LEASE_US, self.may_send(now_us));
        tables::lease(&mut db, alert_id, channel, due_us, until_us, may_send).await
    }

    /// The condition that a message may go now.
    fn may_send(&self, now_us: i64) -> Sql {
        sql!(
            "NOT EXISTS (SELECT 1 FROM alert_pauses p WHERE p.channel = ? AND p.until_us > ?) AND ?",
            &self.sender.channel.name,
            now_us,
            self.keeps_pace(now_us),
        )
    }

    /// The pace is that of all collectors together.
    fn keeps_pace(&self, now_us: i64) -> Sql {
        let channel = &self.sender.channel;
        if channel.kind != ChannelKind::Slack {
            return sql!("TRUE");
        }

        // Bounded above too, so that a clock that was ahead holds nothing up.
        sql!(
            "NOT EXISTS (SELECT 1 FROM alert_channels c
                         WHERE c.channel = ? AND c.tried_us BETWEEN ? AND ?)
             AND NOT EXISTS (SELECT 1 FROM alert_deliveries d
                             WHERE d.channel = ? AND d.next_us > ? AND d.is_being_sent)",
            &channel.name,
            now_us - SLACK_INTERVAL_US,
            now_us + SLACK_INTERVAL_US,
            &channel.name,
            now_us,
        )
    }

    /// Nothing comes back if the alert has gone meanwhile.
    async fn deliver(&self, alert_id: i64, attempt: i64) -> sqlx::Result<Option<Outcome>> {
        let channel = &self.sender.channel;
        let mut db = self.alerts.store.read().await?;
        let Some(alert) = Alert::by_id(&mut db, alert_id).await? else { return Ok(None) };
        // It may have been judged just before the mute, and queued just after.
        let alone = std::slice::from_ref(&alert);
        if !muting::muted_among(&mut db, &self.alerts.rules, alone).await?.is_empty() {
            return Ok(Some(Outcome::MUTED));
        }

        let answered = alert.is_answered(&mut db, attempt).await?;
        let (person_id, name) = (alert.context.person_id, alert.context.user.as_deref());
        let to = match channel.personal {
            true => addresses::of(&mut db, channel, person_id, name).await?,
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
            Outcome::expired(self.last_error(alert_id).await?)
        } else {
            let message = Message::new(alert, &self.alerts.public_url, channel.details);
            let sent = self.sender.send(&message, to.as_deref()).await;
            Outcome::of(sent, attempt, clock::now_us(), deadline_us)
        }))
    }

    async fn last_error(&self, alert_id: i64) -> sqlx::Result<Option<String>> {
        let query = sql!(
            "SELECT error FROM alert_deliveries
             WHERE alert_id = ? AND channel = ? AND error IS NOT NULL",
            alert_id,
            &self.sender.channel.name,
        );
        let mut db = self.alerts.store.read().await?;
        Ok(db.column::<String>(query).await?.pop())
    }
}
