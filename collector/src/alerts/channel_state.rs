//! How a channel is doing.

use hooktrail_core::words;
use schemars::JsonSchema;
use serde::Serialize;

use super::Channel;
use super::channels::ChannelKind;
use crate::base::clock;
use crate::query::{Time, as_time};
use crate::sql;
use crate::store::Db;

words! {
    pub enum Condition {
        /// Nothing has been sent through it yet.
        Untried = "untried",
        Ok = "ok",
        /// From a failed attempt until one succeeds, and while it is paused.
        Failing = "failing",
    }
}

/// An alert channel, and how it is doing.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "AlertChannel")]
pub struct ChannelState {
    pub name: String,
    pub kind: ChannelKind,
    pub personal: bool,
    pub state: Condition,
    /// Why it is failing.
    pub error: Option<String>,
    #[serde(rename = "last_attempt", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub tried_us: Option<i64>,
    /// The receiver has asked that nothing be sent until then.
    #[serde(rename = "paused_until", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub paused_until_us: Option<i64>,
    /// Messages that are still to go.
    pub waiting: i64,
    /// When the oldest of them was raised.
    #[serde(skip)]
    pub oldest_us: Option<i64>,
    #[serde(rename = "next_attempt", serialize_with = "as_time")]
    #[schemars(with = "Option<Time>")]
    pub next_us: Option<i64>,
}

#[derive(sqlx::FromRow)]
struct Attempt {
    tried_us: i64,
    error: Option<String>,
}

#[derive(sqlx::FromRow)]
struct Queued {
    waiting: i64,
    oldest_us: Option<i64>,
    next_us: Option<i64>,
    paused_until_us: Option<i64>,
}

impl ChannelState {
    pub async fn read(db: &mut Db, channel: &Channel) -> sqlx::Result<Self> {
        let name = &channel.name;
        let latest = sql!("SELECT tried_us, error FROM alert_channels WHERE channel = ?", name);
        let latest: Option<Attempt> = db.optional(latest).await?;

        let queued = sql!(
            "SELECT waiting, next_us, (SELECT raised_us FROM alerts WHERE id = oldest) AS oldest_us,
               (SELECT until_us FROM alert_pauses WHERE channel = ? AND until_us > ?)
                 AS paused_until_us
             FROM (SELECT COUNT(*) AS waiting, MIN(alert_id + 0) AS oldest, MIN(next_us) AS next_us
                   FROM alert_deliveries WHERE channel = ? AND next_us IS NOT NULL) AS queued",
            name,
            clock::now_us(),
            name,
        );
        let Queued { waiting, oldest_us, next_us, paused_until_us } = db.one(queued).await?;

        // A message that was under way when the pause began may have been taken after it.
        let tried_us = latest.as_ref().map(|attempt| attempt.tried_us);
        let pause = paused_until_us.map(|_| "the server asked for a pause".to_owned());
        let error = latest.and_then(|attempt| attempt.error).or(pause);

        Ok(Self {
            name: name.clone(),
            kind: channel.kind,
            personal: channel.personal,
            state: match (&error, tried_us) {
                (Some(_), _) => Condition::Failing,
                (None, Some(_)) => Condition::Ok,
                (None, None) => Condition::Untried,
            },
            tried_us,
            error,
            paused_until_us,
            waiting,
            oldest_us,
            next_us: next_us.map(|next_us| next_us.max(paused_until_us.unwrap_or(0))),
        })
    }

    /// Whether "Retry now" would change anything.
    pub fn is_held_up(&self) -> bool {
        self.paused_until_us.is_some() || (self.waiting > 0 && self.state == Condition::Failing)
    }
}
