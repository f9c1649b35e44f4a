//! The Test buttons: a sample goes out at once, past the queue, and what became of it is kept.

use serde_json::json;

use super::delivery::{BACKOFF, DeliveryState};
use super::tables::channels;
use super::{Alerts, Channel, Message, Sender};
use crate::base::Error;
use crate::base::clock::{self, MINUTE_US};
use crate::identity::Caller;
use crate::log::{self, Audit, AuditAction};
use crate::outbound::Retry;
use crate::sql;
use crate::store::Db;

/// A test counts against the limit for this long, and is shown for as long.
const WINDOW_MINUTES: i64 = 10;
const WINDOW_US: i64 = WINDOW_MINUTES * MINUTE_US;
/// For one token or account, on one channel.
const MAX_IN_WINDOW: i64 = 5;

#[derive(sqlx::FromRow)]
pub(super) struct ChannelTest {
    pub tested_us: i64,
    #[sqlx(try_from = "String")]
    pub state: DeliveryState,
    pub error: Option<String>,
}

impl ChannelTest {
    /// The caller's own, if it is recent.
    pub async fn latest(db: &mut Db, caller: &Caller, channel: &str) -> sqlx::Result<Option<Self>> {
        db.optional(sql!(
            "SELECT tested_us, state, error FROM alert_tests
             WHERE token_id = ? AND channel = ? AND tested_us > ? ORDER BY tested_us DESC LIMIT 1",
            caller.token_id,
            channel,
            clock::now_us() - WINDOW_US,
        ))
        .await
    }
}

/// `to` is an address on a personal channel. That the channel fails is a result, and no error.
pub(super) async fn run(
    alerts: &Alerts,
    caller: &Caller,
    channel: &Channel,
    to: Option<&str>,
) -> Result<(), Error> {
    let message = Message::sample(&alerts.public_url);
    admit(alerts, caller, channel, &message).await?;

    let failure = Sender::new(channel.clone()).send(&message, to).await.err();
    let error = failure.as_ref().map(|failure| failure.message.as_str());
    // One person's mistyped address must not show the channel as failing to everybody.
    let may_be_the_address =
        to.is_some() && failure.as_ref().is_some_and(|failure| failure.retry == Retry::Never);

    let mut db = alerts.store.write().await?;
    channels::end_test(&mut db, &message.message_id, error).await?;
    if !may_be_the_address {
        channels::note_attempt(&mut db, &channel.name, error).await?;
    }
    // A server that takes messages again has no need of its pause, which could last for a day.
    if failure.is_none() {
        channels::retry_now(&mut db, &channel.name).await?;
    }
    if let Some(pause) = failure.as_ref().and_then(|failure| BACKOFF.asked(failure.retry)) {
        channels::pause(&mut db, &channel.name, clock::now_us() + pause.as_micros() as i64).await?;
    }
    Ok(db.commit().await?)
}

/// The chain's lock keeps tests that are made at once from passing the limit together.
async fn admit(
    alerts: &Alerts,
    caller: &Caller,
    channel: &Channel,
    message: &Message,
) -> Result<(), Error> {
    let mut db = log::begin_change(&alerts.store).await?;
    channels::forget_tests(&mut db, WINDOW_US).await?;

    let earlier = "SELECT COUNT(*) FROM alert_tests WHERE token_id = ? AND channel = ?";
    if db.value::<i64>(sql!(earlier, caller.token_id, &channel.name)).await? >= MAX_IN_WINDOW {
        return Err(Error::Throttled(format!(
            "nothing was sent: you may test a channel {MAX_IN_WINDOW} times in {WINDOW_MINUTES} minutes"
        )));
    }
    channels::begin_test(&mut db, &message.message_id, caller.token_id, &channel.name).await?;

    let (action, details) = (AuditAction::AlertChannelTested, json!({"channel": channel.name}));
    Audit { action, actor: &caller.name, details }.append(&mut db).await?;
    Ok(db.commit().await?)
}
